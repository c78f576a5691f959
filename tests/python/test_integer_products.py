"""Products of 8-bit integers are exact on every processor. Without VNNI, ONNX Runtime's own saturate."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator
from support import cli

NODES = {
    "MatMulInteger": "MatMulInteger(a, b)",
    "QLinearMatMul": "QLinearMatMul(a, s, za, b, s, zb, t, za)",
    "ConvInteger": "ConvInteger(a, b, za, zb)",
    "QLinearConv": "QLinearConv(a, s, za, b, s, zb, t, za)",
}


@pytest.mark.parametrize("place", ["weights", "input", "branch"])
@pytest.mark.parametrize(("left", "right"), [("uint8", "int8"), ("int8", "uint8"), ("int8", "int8")])
@pytest.mark.parametrize("op_type", NODES)
def test_run_gives_onnxs_own_answer(op_type, left, right, place, tmp_path):
    random = np.random.default_rng(0)
    shapes = [(1, 16, 4, 4), (8, 16, 3, 3)] if "Conv" in op_type else [(4, 64), (64, 16)]
    a, b = (random.integers(256, size=shape).astype(dtype) for shape, dtype in zip(shapes, [left, right], strict=True))
    inputs = {"a": a} if place == "weights" else {"a": a, "b": b}
    result = f"{'int32' if 'Integer' in op_type else left}[{','.join('?' * a.ndim)}]"
    node = NODES[op_type]
    if place == "branch":
        node = f"""If<then_branch = p () => ({result} u) {{ u = {node} }},
                      else_branch = q () => ({result} v) {{ v = {node} }}>(go)"""
    declared = ", ".join(f"{array.dtype}{list(array.shape)} {name}" for name, array in inputs.items())
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["": 17]> g ({declared}) => ({result} y)
        <float s = {{0.015625}}, float t = {{1}}, {left} za = {{3}}, {right} zb = {{5}}, bool go = {{1}}>
        {{ y = {node} }}""")
    if place == "weights":
        model.graph.initializer.append(numpy_helper.from_array(b, "b"))
    onnx.save(model, tmp_path / "model.onnx")
    for name, array in inputs.items():
        np.save(tmp_path / f"{name}.npy", array)

    feeds = [f"--input={name}={tmp_path / name}.npy" for name in inputs]
    cli("run", tmp_path / "model.onnx", *feeds, "--output", tmp_path / "out")
    (expected,) = ReferenceEvaluator(model).run(None, inputs)
    found = np.load(tmp_path / "out/y.npy")
    assert found.dtype == expected.dtype
    # ONNX's evaluator rounds a tie after it has added the zero point.
    np.testing.assert_allclose(found.astype(int), expected, rtol=0, atol=0 if "Integer" in op_type else 1)
