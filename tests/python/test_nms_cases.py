"""The NMS operators against outputs recorded from NVIDIA's own kernels."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from support import DATA, OPS_LIBRARY, cli

pytestmark = pytest.mark.data

CASES = sorted(path.name for path in (DATA / "ops").glob("*_nms_*"))
# These go through an exponential. Everywhere else, values are copied or computed exactly.
INEXACT = {"efficient_nms_anchors", "efficient_nms_logits"}


def recorded(case, kind, values):
    folder = DATA / "ops" / case / "test_data_set_0"
    return {
        value.name: numpy_helper.to_array(onnx.load_tensor(folder / f"{kind}_{i}.pb")) for i, value in enumerate(values)
    }


def assert_recorded(case, actual, expected):
    assert actual.dtype == expected.dtype
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5 if case in INEXACT else 0, err_msg=case)


def test_every_case_is_there():
    assert len(CASES) == 36


@pytest.mark.parametrize("case", CASES)
def test_in_stock_onnxruntime(case):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.register_custom_ops_library(str(OPS_LIBRARY))
    session = onnxruntime.InferenceSession(DATA / "ops" / case / "model.onnx", options, ["CPUExecutionProvider"])
    outputs = session.run(None, recorded(case, "input", session.get_inputs()))
    for actual, expected in zip(outputs, recorded(case, "output", session.get_outputs()).values(), strict=True):
        assert_recorded(case, actual, expected)


@pytest.mark.gpu
@pytest.mark.parametrize("element_type", [onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16])
def test_in_a_tensorrt_engine(tmp_path, element_type):
    """The cases sit side by side in one engine, since starting the builder takes far longer than building them."""
    whole = onnx.GraphProto(name="cases")
    arguments, expected = [], []
    for case in CASES:
        graph = onnx.compose.add_prefix_graph(onnx.load(DATA / "ops" / case / "model.onnx").graph, f"{case}_")
        if graph.input[0].type.tensor_type.elem_type != element_type:
            continue
        for part in ("node", "input", "output"):
            getattr(whole, part).extend(getattr(graph, part))
        for name, array in recorded(case, "input", graph.input).items():
            np.save(tmp_path / f"{name}.npy", array)
            arguments += ["--input", f"{name}={tmp_path / name}.npy"]
        expected += [(case, *output) for output in recorded(case, "output", graph.output).items()]
    opsets = [onnx.helper.make_opsetid("", 11), onnx.helper.make_opsetid("TRT", 1)]
    onnx.save(onnx.helper.make_model(whole, opset_imports=opsets, ir_version=7), tmp_path / "cases.onnx")

    precision = ["--fp16"] if element_type == onnx.TensorProto.FLOAT16 else []
    cli("build", tmp_path / "cases.onnx", "-o", tmp_path / "cases.engine", *precision)
    cli("run", tmp_path / "cases.engine", *arguments, "--output", tmp_path / "out")
    assert expected
    for case, name, array in expected:
        assert_recorded(case, np.load(tmp_path / "out" / f"{name}.npy"), array)
