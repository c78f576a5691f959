"""opgraft quantize: where the pairs stand, what they cost in accuracy, and that TensorRT takes them."""

import json
import os
import runpy
import subprocess
import sys

import numpy as np
import onnx
import opgraft
import pytest
import torch
from converted import attributes, feed, session
from detections import assert_same_objects, detect_json
from onnx import numpy_helper
from PIL import Image
from support import DEMO, cli, refusal
from test_lowering_table import RTX
from torch import nn
from toy_detectors import HEIGHT, WIDTH, DistanceToy, export

SHAPES = DEMO / "shapes.cfg"


class Layers(DistanceToy):
    """YOLOv8's kinds of layer, with 12 convolutions before the heads. `wide` reads a channel that dwarfs its others."""

    def __init__(self):
        super().__init__(least_score=0.5)
        sizes = {"stem": (3, 8, 4, 4), "down": (8, 8, 3, 2), "parts": (8, 16, 1, 1), "inner": (8, 8, 3, 1)}
        sizes |= {"branch": (8, 8, 3, 1), "joined": (24, 8, 1, 1), "middle": (8, 8, 3, 2), "coarse": (8, 8, 3, 2)}
        sizes |= {"pooled": (16, 8, 1, 1), "raised": (16, 8, 1, 1), "loud": (8, 8, 1, 1), "wide": (8, 8, 1, 1)}
        self.body = nn.ModuleDict(
            {name: nn.Conv2d(i, o, k, s, (k - 1) // 2, bias=name != "inner") for name, (i, o, k, s) in sizes.items()}
        )
        for layer in self.body.values():
            nn.init.kaiming_normal_(layer.weight)
        self.body["middle"].weight.data[0] = 0
        self.body["loud"].bias.data[0] = 30
        self.body["wide"].weight.data[:, 0] = 0

    def convolve(self, x):
        def layer(name, *inputs):
            return nn.functional.silu(self.body[name](torch.cat(inputs, 1) if len(inputs) > 1 else inputs[0]))

        left, right = layer("parts", layer("down", layer("stem", x))).split(8, 1)
        fine = layer("joined", left, right, right + layer("branch", layer("inner", right)))
        middle = layer("middle", fine)
        coarse = layer("coarse", middle)
        coarse = layer("pooled", coarse, nn.functional.max_pool2d(coarse, 3, 1, 1))
        middle = layer("raised", nn.functional.interpolate(coarse, scale_factor=2.0), middle)
        features = [layer("wide", layer("loud", fine)), middle, coarse]
        return [[convolution(f) for convolution in head] for f, head in zip(features, self.heads, strict=True)]


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder, scene = tmp_path_factory.mktemp("photos"), runpy.run_path(str(DEMO / "scenes.py"))["scene"]
    for seed in range(16):
        scene(seed, 120)[0].save(folder / f"{seed:02}.png")
    return folder


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return export(Layers(), tmp_path_factory.mktemp("toy") / "toy.onnx", opset=11)


@pytest.fixture(scope="module")
def quantized(toy, photos):
    result = cli("quantize", toy, photos, "-o", output := toy.with_name("int8.onnx"), "--threads", 1)
    assert "11 of 18 convolutions in INT8; 6 heads and 1 others stay in float" in result.stderr
    return output


def float_layers(path):
    """The names of the convolutions that are not INT8. The others must have the form that TensorRT 8.5 takes."""
    model = onnx.load(path)
    onnx.checker.check_model(model)
    writers = {output: node for node in model.graph.node for output in node.output}
    constants = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
    names = []
    for node in (node for node in model.graph.node if node.op_type == "Conv"):
        if node.input[1] in constants:
            names.append(node.name)
            continue
        for name in node.input[:2]:
            rounded = writers[name]
            levels = writers[rounded.input[0]]
            assert (levels.op_type, rounded.op_type) == ("QuantizeLinear", "DequantizeLinear")
            assert levels.input[1:] == rounded.input[1:]
            scale, zero = (constants[parameter] for parameter in levels.input[1:])
            assert (scale.dtype, zero.dtype, zero.any()) == (np.float32, np.int8, False) and (scale > 0).all()
        largest = np.abs(constants[levels.input[0]]).reshape(len(scale), -1).max(1)
        assert (largest / scale)[largest > 0] == pytest.approx(127)
    return names


def heads_of(path, photos):
    """Each of Detect's inputs, on mirror images of the photos."""
    model = onnx.load(path)
    del model.graph.output[:]
    model.graph.output.extend(onnx.helper.make_empty_tensor_value_info(name) for name in model.graph.node[-1].input)
    runner = session(model.SerializeToString())
    pictures = (np.array(Image.open(photo).resize((WIDTH, HEIGHT)))[:, ::-1] for photo in sorted(photos.iterdir()))
    results = [feed(runner, picture.transpose(2, 0, 1)[None] / 255).values() for picture in pictures]
    return [np.concatenate(parts) for parts in zip(*results, strict=True)]


def test_all_but_the_heads_and_the_noisiest_layer_are_int8(quantized):
    assert [name for name in float_layers(quantized) if "/heads" not in name] == ["/wide/Conv"]
    assert attributes(quantized)["layout"] == "split_heads"


@pytest.mark.parametrize(("kernel", "spared"), [(3, False), (6, True)])
def test_a_large_first_kernel_is_spared_where_no_layer_is_noisy(photos, tmp_path, kernel, spared):
    toy = Layers()
    toy.body["loud"].bias.data[0] = 0
    toy.body["stem"] = nn.Conv2d(3, 8, kernel, 4, 1)
    cli("quantize", export(toy, tmp_path / "toy.onnx"), photos, "-o", tmp_path / "int8.onnx")
    assert ("/stem/Conv" in float_layers(tmp_path / "int8.onnx")) == spared


def test_the_bias_of_a_nearly_dead_channel_fits_32_bits(photos, tmp_path):
    toy = Layers()
    toy.body["down"].weight.data[0] *= 1e-7
    toy.body["down"].bias.data[0] = 1
    cli("quantize", export(toy, tmp_path / "toy.onnx"), photos, "-o", tmp_path / "int8.onnx")
    graph = onnx.load(tmp_path / "int8.onnx").graph
    constants = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    scale_of = {node.output[0]: constants[node.input[1]] for node in graph.node if node.op_type == "DequantizeLinear"}
    ((data, weights, bias),) = (node.input for node in graph.node if node.name == "/down/Conv")
    assert constants[bias][0] == pytest.approx(1, abs=0.01)
    assert np.abs(constants[bias] / (scale_of[data] * scale_of[weights])).max() < 2**31


def test_tensors_that_are_moved_keep_their_scale(quantized):
    model = onnx.load(quantized)
    constants = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
    nodes = model.graph.node
    scale_of = {node.input[0]: constants[node.input[1]] for node in nodes if node.op_type == "QuantizeLinear"}
    scale_of |= {node.output[0]: constants[node.input[1]] for node in nodes if node.op_type == "DequantizeLinear"}
    moving = [node for node in nodes if node.op_type in ("Concat", "Split", "MaxPool", "Resize")]
    assert len(moving) == 6
    for node in moving:
        data = node.input if node.op_type == "Concat" else node.input[:1]
        assert len({scale_of[name].item() for name in [*data, *node.output]}) == 1
    (shortcut,) = (node for node in nodes if node.op_type == "Add")
    assert [name.endswith("_rounded") for name in shortcut.input] == [True, False]


def test_the_heads_are_close_and_unbiased(toy, photos, tmp_path):
    opgraft.convert(toy).save(tmp_path / "float.onnx")
    opgraft.quantize(toy, photos, fit="stretch", threads=1).save(tmp_path / "int8.onnx")
    for exact, rounded in zip(*(heads_of(tmp_path / f"{n}.onnx", photos) for n in ("float", "int8")), strict=True):
        assert 0 < (rounded - exact).std() < 0.03 * exact.std()
        assert np.abs((rounded - exact).mean((0, 2, 3))).max() < 0.01 * exact.std()


def test_calibration_sees_what_the_network_will(toy, photos):
    def input_range(**preprocessing):
        model = onnx.load_from_string(opgraft.quantize(toy, photos, threads=1, **preprocessing).to_bytes())
        return 127 * next(numpy_helper.to_array(each) for each in model.graph.initializer if "images" in each.name)

    assert input_range() == pytest.approx(1, rel=0.05)
    assert input_range(mean=[55], deviation=[10]) == pytest.approx(20, rel=0.05)


@pytest.mark.parametrize("options", [{}, {"fp16": True}, {"batch": 3}, {"batch": "dynamic", "nms": "onnx"}])
def test_a_trained_detector_finds_the_same_objects(photos, tmp_path, options):
    model = opgraft.quantize(opgraft.convert(SHAPES, **options), sorted(photos.iterdir()), threads=1)
    model.save(path := tmp_path / "int8.onnx")
    assert len(float_layers(path)) <= 3 and "Cast" not in [node.op_type for node in model.nodes[:20]]
    found, expected = (detect_json(each, [DEMO / "scene.png"], "--score", 0.5)[0] for each in (path, SHAPES))
    assert_same_objects(found, expected, threshold=0.5)


def test_an_export_in_half_precision_keeps_its_input(photos, tmp_path):
    half = opgraft.Model.load(export(Layers(), tmp_path / "toy.onnx"))
    half.to_fp16(convert_io=True)
    model = opgraft.quantize(half, photos, threads=1)
    model.save(tmp_path / "int8.onnx")
    assert model.inputs[0].dtype == "float16" and len(float_layers(tmp_path / "int8.onnx")) == 7
    assert opgraft.Detector(tmp_path / "int8.onnx")(DEMO / "scene.png")


@pytest.mark.parametrize("release", ["8.5", "8.6", "10.3", "10.16", "11.1"])
@pytest.mark.parametrize("fp16", [False, True])
def test_lowering_keeps_every_pair(quantized, tmp_path, release, fp16):
    model = opgraft.Model.load(quantized)
    verdicts = model.lower(release, fp16=fp16).nodes
    assert {node.verdict for node in verdicts if node.op_type.endswith("Linear")} == {"native"}
    model.save(tmp_path / "lowered.onnx")
    assert sum(node.op_type == "QuantizeLinear" for node in model.nodes) == sum(
        node.op_type == "QuantizeLinear" for node in verdicts
    )
    if not fp16:
        assert len(float_layers(tmp_path / "lowered.onnx")) == 7


@pytest.mark.skipif(not RTX.is_dir(), reason=f"needs TensorRT-RTX in {RTX}")
def test_nvidias_builder_takes_the_pairs(quantized, tmp_path):
    # That builder aborts on any plugin, so the model ends at its heads.
    model, case = opgraft.Model.load(quantized), tmp_path / "cases/int8"
    model.extract(outputs=model.nodes[-1].inputs)
    case.mkdir(parents=True)
    model.save(case / "model.onnx")
    np.save(case / "input.images.npy", np.zeros((1, 3, HEIGHT, WIDTH), np.float32))
    environment = os.environ | {"PYTHONPATH": f"{RTX}{os.pathsep}{os.environ['PYTHONPATH']}"}
    subprocess.run([sys.executable, sys.modules["test_lowering_table"].__file__, tmp_path], env=environment, check=True)
    assert json.loads((tmp_path / "problems.json").read_text()) == {"int8": ""}


def test_bad_photos_and_models_are_refused(toy, quantized, photos, tmp_path):
    files, output = sorted(photos.iterdir()), ["-o", tmp_path / "out.onnx"]
    Image.new("RGB", (9, 9), "navy").save(tmp_path / "blank.png")
    (tmp_path / "cut.png").write_bytes(files[0].read_bytes()[:200])
    assert refusal("quantize", toy, *files[1:], *output).endswith("but got 15")
    assert "15 besides copies and blank" in refusal(
        "quantize", toy, *files[1:], files[1], tmp_path / "blank.png", *output
    )
    assert "cut.png" in refusal("quantize", toy, photos, tmp_path / "cut.png", *output)
    assert "absent" in refusal("quantize", toy, photos, tmp_path / "absent", *output)
    assert "quantised already" in refusal("quantize", quantized, photos, *output)
    assert "not finite" in refusal("quantize", toy, photos, "--mean", "3e38", "--std", 2, *output)
    assert "toy.onnx" in refusal("quantize", toy, photos, "-o", toy)
    assert not (tmp_path / "out.onnx").exists()
    with pytest.raises(opgraft.Error, match="`fp16` does not apply"):
        opgraft.quantize(toy, photos, fp16=True)


@pytest.mark.gpu
def test_an_engine_agrees_in_int8(photos, tmp_path):
    opgraft.quantize(SHAPES, photos).save(model := tmp_path / "int8.onnx")
    report = opgraft.build(model, engine := tmp_path / "int8.engine")
    assert (report.outcome, report.precision) == ("agrees", "int8")
    assert_same_objects(*(detect_json(each, [DEMO / "scene.png"])[0] for each in (engine, model)))
