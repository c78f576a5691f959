"""The NMS operators against outputs recorded from NVIDIA's own kernels."""

import numpy as np
import onnxruntime
import pytest
from recorded_cases import recorded
from support import DATA, OPS_LIBRARY

pytestmark = pytest.mark.data

CASES = sorted(path.name for path in (DATA / "ops").glob("*_nms_*"))
# These go through an exponential. Everywhere else, values are copied or computed exactly.
INEXACT = {"efficient_nms_anchors", "efficient_nms_logits"}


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
