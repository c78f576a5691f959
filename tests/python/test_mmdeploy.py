"""Exports with MMDeploy's and NVIDIA's plugin nodes, unedited: in ONNX Runtime, lowered, and in an engine."""

import numpy as np
import onnx
import onnxruntime
import opgraft
import pytest
import torch
from mmdeploy_export import TwoStage, export
from support import cli

KERNELS = {"TRTBatchedNMS", "TRTBatchedRotatedNMS", "MMCVRoiAlign", "MMCVMultiLevelRoiAlign"}
KERNELS |= {"MMCVMultiLevelRotatedRoiAlign"}
REWRITTEN = {"TRTInstanceNormalization", "GridPriorsTRT", "ScaledDotProductAttentionTRT", "grid_sampler"}

# TAO's SSD, and the scatters as plugin nodes.
NVIDIA = """<ir_version: 7, opset_import: ["": 12, "TRT": 1, "mmdeploy": 1]>
g (float[B, 8, 1, 1] loc, float[B, 4, 1, 1] conf) => (float NMS, float NMS_1, float added, float put)
<float[1, 2, 8, 1] anchors = {0, 0, 0.5, 0.5, 0.5, 0.25, 1, 0.75, 0.1, 0.1, 0.2, 0.2, 0.1, 0.1, 0.2, 0.2},
 int64[1, 2, 1, 1] places = {-1, 3}, float[1, 2, 1, 1] ones = {1, 1},
 int64[1, 4] place = {0, 2, 0, 0}, float[1] nine = {9}>
{
    priors = BatchTilePlugin_TRT(loc, anchors)
    NMS, NMS_1 = NMSDynamic_TRT<shareLocation = 1, varianceEncodedInTarget = 0, backgroundLabelId = 0,
        confidenceThreshold = 0.3, nmsThreshold = 0.5, topK = 6, codeType = 1, keepTopK = 3, numClasses = 2,
        inputOrder = [1, 2, 0], confSigmoid = 0, isNormalized = 1, scoreBits = 8>(priors, loc, conf)
    added = TRT.ScatterElements<axis = 1, reduction = "add", plugin_version = "1">(conf, places, ones)
    put = mmdeploy.ScatterND(conf, place, nine)
}"""


def run(model, feeds):
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(opgraft.library_path())
    return onnxruntime.InferenceSession(model, options).run(None, feeds)


def assert_agree(actual, expected, tolerance=1e-4):
    for name, one, other in zip(TwoStage.OUTPUTS, actual, expected, strict=True):
        np.testing.assert_allclose(one, other, rtol=tolerance, atol=tolerance, err_msg=name, strict=True)


@pytest.fixture(scope="module", params=["static", "dynamic"])
def exported(request, tmp_path_factory):
    """The file, an input that it was not traced with, and PyTorch's outputs for that."""
    model, path = TwoStage().eval(), tmp_path_factory.mktemp("mmdeploy") / "end2end.onnx"
    dynamic = request.param == "dynamic"
    export(model, torch.randn(1, 3, 32, 32), path, dynamic)
    image = torch.randn((2, 3, 36, 28) if dynamic else (1, 3, 32, 32))
    with torch.no_grad():
        return path, image.numpy(), [output.numpy() for output in model(image)]


def test_the_export_runs_unedited(exported, tmp_path):
    path, image, expected = exported
    assert {node.op_type for node in onnx.load(path).graph.node if node.domain} >= KERNELS | REWRITTEN
    assert_agree(run(path, {"input": image}), expected)
    np.save(tmp_path / "image.npy", image)
    cli("run", path, "--input", f"input={tmp_path / 'image.npy'}", "--output", tmp_path)
    assert_agree([np.load(tmp_path / f"{name}.npy") for name in TwoStage.OUTPUTS], expected)


@pytest.mark.parametrize("release", ["8.5", "10.3", "11.0"])
def test_lowered_it_needs_only_opgraft(exported, release, tmp_path):
    path, image, expected = exported
    cli("lower", path, "--tensorrt", release, "-o", tmp_path / "lowered.onnx")
    lowered = onnx.load(tmp_path / "lowered.onnx")
    onnx.checker.check_model(lowered, full_check=True)
    assert {node.domain for node in lowered.graph.node} == {"", "opgraft"}
    assert {node.op_type for node in lowered.graph.node} & (KERNELS | REWRITTEN) == KERNELS
    assert_agree(run(tmp_path / "lowered.onnx", {"input": image}), expected)

    cli("lower", path, "--tensorrt", release, "--fp16", "-o", tmp_path / "half.onnx")
    zoomed = run(tmp_path / "half.onnx", {"input": image})[-1]
    np.testing.assert_allclose(zoomed, expected[-1], atol=0.1)


@pytest.mark.gpu
def test_its_engine_gives_pytorchs_answer(exported, tmp_path):
    path, image, expected = exported
    shapes = [] if len(image) == 1 else ["--shape", "input=1x3x24x24:2x3x32x32:2x3x48x48"]
    cli("build", path, "-o", tmp_path / "end2end.engine", *shapes)
    outputs = opgraft.Engine(tmp_path / "end2end.engine").run({"input": image})
    assert_agree([outputs[name] for name in TwoStage.OUTPUTS], expected, 1e-2)  # TensorRT multiplies in TF32.


@pytest.mark.parametrize("release", [None, "8.5", "10.3", "11.0", pytest.param("engine", marks=pytest.mark.gpu)])
def test_nvidias_nodes(release, tmp_path):
    path, model = tmp_path / "ssd.onnx", onnx.parser.parse_model(NVIDIA)
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    onnx.save(model, path)
    feeds = {
        "loc": np.zeros((2, 8, 1, 1), "f"),
        "conf": np.float32([1, 0.5, 1, 0.75, 1, 0.5, 1, 0]).reshape(2, 4, 1, 1),
    }
    if release == "engine":
        cli("build", path, "-o", tmp_path / "ssd.engine", "--shape", "loc=2x8x1x1", "--shape", "conf=2x4x1x1")
        outputs = opgraft.Engine(tmp_path / "ssd.engine").run(feeds)
        detections, count, added, put = (outputs[output.name] for output in model.graph.output)
    else:
        if release:
            cli("lower", path, "--tensorrt", release, "-o", path := tmp_path / "lowered.onnx")
        detections, count, added, put = run(path, feeds)
    assert count.view(np.int32).ravel().tolist() == [2, 1]
    assert detections[0, 0, :2].tolist() == [[0, 1, 0.75, 0.5, 0.25, 1, 0.75], [0, 1, 0.5, 0, 0, 0.5, 0.5]]
    assert detections[1, 0, 1].tolist() == [1, -1, 0, 0, 0, 0, 0]
    assert (added[0].ravel().tolist(), put[0].ravel().tolist()) == ([1, 0.5, 1, 2.75], [1, 0.5, 9, 0.75])


def test_a_standard_node_that_asks_for_nvidias_scatter_is_lowered(tmp_path):
    text = """<ir_version: 7, opset_import: ["": 13]> g (float[3] x, int64[2] i) => (float[3] y) <float[2] u = {1, 2}> {
        y = ScatterElements<reduction = "add", plugin_version = "2", plugin_namespace = "">(x, i, u) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "m.onnx")
    cli("lower", tmp_path / "m.onnx", "--tensorrt", "10.3", "-o", tmp_path / "lowered.onnx")
    (y,) = run(tmp_path / "lowered.onnx", {"x": np.ones(3, "f"), "i": np.int64([-1, 2])})
    assert y.tolist() == [1, 1, 4]
