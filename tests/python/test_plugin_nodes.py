"""A plugin node that departs from its operator's declaration is refused, wherever it goes."""

import json

import numpy as np
import onnx
import opgraft
import pytest
from support import OPS_LIBRARY, cli, refusal

HEADER = '<ir_version: 8, opset_import: ["": 17, "local": 1]> m (float[1, 2, 8, 8] x, float[1, 5] rois) => '
POOL = "DeformablePoolPluginDynamic<spatial_scal = 0.25>(x, rois)"
OUTPUT = "(float[1, 2, 7, 7] y)"
NMS = """BatchedNMSDynamic_TRT<shareLocation = 1, backgroundLabelId = -1, numClasses = 2, topK = 9, keepTopK = 5,
    scoreThreshold = 0.5, iouThreshold = 0.5, isNormalized = 0, clipBoxes = 0>(x, rois)"""
MISSPELT = "DeformablePoolPluginDynamic has no attribute 'spatial_scal'; it has out_size, spatial_scale,"
MISTAKES = {
    "attribute": (f"{OUTPUT} {{ y = {POOL} }}", MISSPELT),
    "subgraph": (
        f"""{OUTPUT} <bool yes = {{1}}> {{
            y = If(yes) <then_branch = a () => (t) {{ t = {POOL} }}, else_branch = b () => (e) {{ e = Neg(x) }}>
        }}""",
        MISSPELT,
    ),
    "function": (
        f"""{OUTPUT} {{ y = local.pool(x, rois) }}
        <domain: "local", opset_import: ["": 17]> pool (x, rois) => (y) {{ y = {POOL} }}""",
        MISSPELT,
    ),
    "few_outputs": (f"(int32[1, 1] n) {{ n, boxes = {NMS} }}", "has 4 outputs, not 2"),
    "many_outputs": (f"{OUTPUT} {{ y, z = MYSELU(x) }}", "has 1 output, not 2"),
}


@pytest.fixture(params=MISTAKES)
def mistake(request, tmp_path):
    graph, cause = MISTAKES[request.param]
    onnx.save(onnx.parser.parse_model(HEADER + graph), tmp_path / "m.onnx")
    return tmp_path / "m.onnx", cause


def test_commands_refuse_it(mistake, tmp_path):
    model, cause = mistake
    assert cause in refusal("run", model)
    assert cause in refusal("convert", model, "-o", tmp_path / "out.onnx")
    assert cause in refusal("triton", model, "-o", tmp_path / "models")
    assert cause in refusal("check", OPS_LIBRARY, "--model", model, "--no-gpu")


def test_inspect_finds_it(mistake):
    model, cause = mistake
    (unsupported,) = json.loads(cli("inspect", model, "--json").stdout)["unsupported"]
    assert cause in unsupported["reason"]


def test_a_python_session_refuses_it(mistake):
    path, cause = mistake
    for model in (path, path.read_bytes(), onnx.load(path), opgraft.Model.load(path)):
        with pytest.raises(opgraft.Error, match=cause):
            opgraft.onnxruntime.session(model)


def test_the_tutorials_own_attributes_are_declared():
    graph = '(float[1, 2, 8, 8] y) { y = MYSELU<attr1 = "text", attr2 = [1, 2, 3], attr3 = 222.0>(x) }'
    session = opgraft.onnxruntime.session(onnx.parser.parse_model(HEADER + graph))
    (y,) = session.run(None, {"x": np.ones((1, 2, 8, 8), np.float32), "rois": np.zeros((1, 5), np.float32)})
    np.testing.assert_allclose(y, 1 / (1 + np.exp(-1)), rtol=1e-6)
