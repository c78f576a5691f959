"""opgraft.onnxruntime.session, in the stock onnxruntime package."""

import numpy as np
import onnx
import onnxruntime
import opgraft
import pytest
from recorded_cases import recorded
from support import BUILD, DATA

CASES = sorted(path.name for path in (DATA / "ops").glob("*"))
# Arithmetic that rounds. Everywhere else, values are copied or computed exactly.
INEXACT = ("deformable_pool_", "efficient_nms_anchors", "efficient_nms_logits")

TWO_LIBRARIES = """
<ir_version: 8, opset_import: ["": 17, "opgraft": 1]>
two (float[N] x) => (float[N] y) {
    a = TestAdd<alpha = 1.0>(x, x)
    b = Affine<gain = 3.0>(a, x)
    y = opgraft.Test_Add_TRT<alpha = 0.5>(b, x)
}
"""


def cuda_session(model, **keywords):
    """Every node must run on the GPU."""
    if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        pytest.skip("needs onnxruntime-gpu")
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return opgraft.onnxruntime.session(model, providers=["CUDAExecutionProvider"], options=options, **keywords)


OPENERS = [
    pytest.param(opgraft.onnxruntime.session, id="cpu"),
    pytest.param(cuda_session, id="cuda", marks=pytest.mark.gpu),
]


@pytest.mark.data
@pytest.mark.parametrize("open_session", OPENERS)
def test_the_recorded_cases(open_session):
    assert len(CASES) == 39
    for case in CASES:
        session = open_session(DATA / "ops" / case / "model.onnx")
        outputs = session.run(None, recorded(case, "input", session.get_inputs()))
        for actual, expected in zip(outputs, recorded(case, "output", session.get_outputs()).values(), strict=True):
            tolerance = 1e-5 if case.startswith(INEXACT) else 0
            np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, err_msg=case, strict=True)


@pytest.mark.parametrize("open_session", OPENERS)
@pytest.mark.parametrize("form", ["path", "str", "bytes", "proto", "model"])
def test_two_libraries_share_a_domain_in_any_form_of_model(open_session, form, tmp_path):
    proto, path = onnx.parser.parse_model(TWO_LIBRARIES), tmp_path / "model.onnx"
    onnx.save(proto, path)
    forms = {
        "path": path,
        "str": str(path),
        "bytes": path.read_bytes(),
        "proto": proto,
        "model": opgraft.Model.load(path),
    }
    plugins = [BUILD / "tests/libsample_ops.so", opgraft.library_path()]
    x = np.arange(4, dtype=np.float32)
    (y,) = open_session(forms[form], plugins=plugins).run(None, {"x": x})
    np.testing.assert_array_equal(y, 3 * (2 * x + 1) + x + 0.5 + x)


def test_a_missing_library_is_named(tmp_path):
    with pytest.raises(opgraft.Error, match=r"libabsent\.so"):
        opgraft.onnxruntime.session(b"", plugins=[tmp_path / "libabsent.so"])
