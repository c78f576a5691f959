"""Converted Darknet networks against a plain reference and OpenCV, on invented weights."""

import json
import random
import re
import resource
import shutil
import subprocess
import sys

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from darknet_reference import ACTIVATIONS, Darknet
from support import DATA, DEMO, OPGRAFT, cli, refusal

NET = "[net] width=16 height=12 channels=3"
STEM = "[convolutional] filters=8 size=3 pad=1 batch_normalize=1 activation=leaky"
HEAD = "[convolutional] filters=14 activation=linear [yolo] anchors=3,4,5,2,7,7 num=3 mask=0,2 classes=2"

BODIES = {
    "default_activation": "[convolutional] filters=4",
    "padding_in_pixels": "[convolutional] filters=4 size=3 padding=2 activation=relu",
    "dilation": "[convolutional] filters=4 size=3 pad=1 dilation=2 [convolutional] filters=4 dilation=3 padding=1",
    "two_strides": "[convolutional] filters=4 size=3 pad=1 stride_x=2 stride_y=3",
    "groups": "[convolutional] filters=16 size=3 groups=4 batch_normalize=1",
    "flipped": "[convolutional] filters=5 size=3 flipped=1",
    "shared_weights": f"{STEM} {STEM} share_index=1",
    "lone_batch_norm": "[batchnorm]",
    "maxpool_2_by_1": "[maxpool] size=2 stride=1",
    "maxpool_uneven": "[maxpool] size=4 stride=3 [maxpool] stride=2 [maxpool] size=2 padding=0",
    "local_avgpool": "[local_avgpool] size=3 stride=2",
    "route_groups": "[convolutional] filters=4 [route] layers=-1,0 groups=2 group_id=1",
    "shortcut_narrower": "[convolutional] filters=3 [shortcut] from=-2 activation=leaky",
    "shortcut_wider": "[convolutional] filters=11 [shortcut] from=0 alpha=0.5 beta=2",
    "shortcut_list": f"{STEM} [dropout] {STEM} [shortcut] from=-2,-4",
    "squeeze_and_excite": "[avgpool] [convolutional] filters=8 [scale_channels] from=-3",
    "scale_wh": "[convolutional] [scale_channels] from=-2 scale_wh=1",
    "sam": "[convolutional] filters=8 [sam] from=-2",
    "upsample": "[upsample] stride=3 scale=0.5 [upsample]",
    "reorg": "[reorg] stride=2",
    "reorg3d": "[reorg3d] stride=2",
    "two_heads": f"{HEAD} scale_x_y=1.2 [route] layers=0 [maxpool] stride=2",
    **{name: f"[upsample] stride=1 scale=4 [shortcut] from=0 activation={name}" for name in ACTIVATIONS},
}
HEADS = {
    "no_mask": "[convolutional] filters=21 activation=linear [yolo] anchors=3,4,5,2,7,7,9,9 num=3 classes=2",
    "one_class": "[convolutional] filters=6 activation=linear [yolo] anchors=3,4 classes=1",
    "new_coords": "[convolutional] filters=7 [yolo] anchors=3,4 classes=2 new_coords=1 scale_x_y=2",
    "new_coords_after_a_route": "[convolutional] filters=7 [route] layers=-1 [yolo] anchors=3,4 classes=2 new_coords=1",
    "region": "[convolutional] filters=16 stride=2 activation=linear "
    "[region] anchors=1,2,3,1 num=2 classes=3 softmax=1",
}
OFFICIAL = """yolov2 yolov2-tiny yolov3 yolov3-spp yolov3-tiny yolov3-tiny-prn enet-coco yolov4 yolov4-tiny yolov4-csp
yolov4-csp-swish yolov4-p5 yolov7 yolov7-tiny"""


def write_model(folder, cfg, **options):
    reference = Darknet(cfg, **options)
    (folder / "net.cfg").write_text(cfg)
    reference.write_weights(folder / "net.weights")
    return reference


def decode(folder, picture, *flags):
    cli("convert", folder / "net.cfg", "-o", folder / "net.onnx", "--nms", "none", *flags)
    boxes, scores = onnxruntime.InferenceSession(folder / "net.onnx").run(["boxes", "scores"], {"input": picture})
    return boxes[0, :, 0], scores[0]


def rows(heads):
    return np.concatenate([head.reshape(-1, head.shape[-1]) for head in heads])


def assert_matches_reference(folder, layers, seed=0):
    reference = write_model(folder, "\n".join(f"{NET} {STEM} {layers}".split()), seed=seed)
    boxes, scores = decode(folder, reference.picture)
    np.testing.assert_allclose(scores, rows(reference.scores), atol=1e-5)
    np.testing.assert_allclose(boxes, rows(reference.boxes), rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("name", BODIES)
def test_layer(tmp_path, name):
    assert_matches_reference(tmp_path, f"{BODIES[name]} {HEAD}")


@pytest.mark.parametrize("name", HEADS)
def test_head(tmp_path, name):
    assert_matches_reference(tmp_path, HEADS[name])


@pytest.mark.parametrize("seed", range(12))
def test_random_stacks_of_layers(tmp_path, seed):
    rng = random.Random(seed)
    layers = []
    for _ in range(6):
        size, activation = rng.choice([1, 3, 5]), rng.choice(list(ACTIVATIONS))
        layers.append(
            rng.choice(
                [
                    f"[convolutional] filters={rng.randint(1, 9)} size={size} pad=1 activation={activation}",
                    f"[maxpool] size={rng.randint(1, 5)} stride=1",
                    f"[shortcut] from={rng.randint(0, len(layers))} activation={activation}",
                    f"[route] layers=-1,{rng.randint(0, len(layers))}",
                    "[batchnorm]",
                ]
            )
        )
    assert_matches_reference(tmp_path, " ".join([*layers, HEAD]), seed)


@pytest.mark.data
@pytest.mark.parametrize("name", OFFICIAL.split())
def test_official_cfg_matches_opencv(tmp_path, name):
    width, height = 256, 192
    cfg = (DATA / f"cfg/{name}.cfg").read_text()
    cfg = cfg.replace("[net]", f"[net]\nwidth={width}\nheight={height}", 1)
    cfg = re.sub(r"^(width|height) ?= ?(?!256|192).*|^thresh ?=.*", "", cfg, flags=re.MULTILINE)
    cfg = re.sub(r"^\[(yolo|region)\]", r"\g<0>\nthresh=0", cfg, flags=re.MULTILINE)
    reference = write_model(tmp_path, cfg, epsilon=1e-6)
    boxes, scores = decode(tmp_path, reference.picture, "--bn-epsilon", "1e-6")
    scale = np.float32([width, height] * 2)

    typical = scores.mean()  # a softmax over 80 classes makes every score small
    assert scores.std() > 0.2 * typical and np.mean((scores > 1e-4) & (scores < 0.98)) > 0.99, "saturated"
    other_picture = np.ascontiguousarray(reference.picture[..., ::-1])
    other_scores = onnxruntime.InferenceSession(tmp_path / "net.onnx").run(["scores"], {"input": other_picture})[0]
    assert np.abs(other_scores - scores).mean() > 0.02 * typical, "independent of the input"
    np.testing.assert_allclose(scores, rows(reference.scores), atol=2e-3 * typical)
    np.testing.assert_allclose(boxes / scale, rows(reference.boxes) / scale, atol=2e-3)

    net = cv2.dnn.readNetFromDarknet(str(tmp_path / "net.cfg"), str(tmp_path / "net.weights"))
    net.setInput(reference.picture)
    heads = zip(net.forward(net.getUnconnectedOutLayersNames()), reference.boxes, strict=True)
    found = rows([head.reshape(*own.shape[1:3], len(own), -1).transpose(2, 0, 1, 3) for head, own in heads])
    corners = np.hstack([found[:, :2] - found[:, 2:4] / 2, found[:, :2] + found[:, 2:4] / 2])
    np.testing.assert_allclose(boxes / scale, corners, atol=2e-3)
    # OpenCV's [region] runs an NMS of its own, which zeroes the scores that it suppresses.
    kept = found[:, 5:] > 0 if "[region]" in cfg else np.full(scores.shape, True)
    assert kept.mean() > 0.1
    np.testing.assert_allclose(scores[kept], found[:, 5:][kept], atol=2e-3 * typical)
    shutil.rmtree(tmp_path)  # half a gigabyte for the largest


@pytest.mark.data
@pytest.mark.parametrize(
    ("name", "feature"),
    [
        ("Gaussian_yolov3_BDD", "[gaussian_yolo]"),
        ("yolo9000", "`tree`"),
        ("yolov3-tiny_xnor", "`xnor`"),
        ("darknet19", "classifier"),
    ],
)
def test_unsupported_official_cfg_is_refused_by_feature(tmp_path, name, feature):
    assert feature in refusal("convert", DATA / f"cfg/{name}.cfg", "-o", tmp_path / "out.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.data
def test_converting_yolov3_takes_under_three_times_its_weights(tmp_path):
    size = 248_007_048
    with (tmp_path / "net.weights").open("wb") as file:
        file.write(np.int32([0, 2, 0]).tobytes())
        file.truncate(size)
    # Peak memory survives exec, so the command is started from a process that is small.
    measure = "import resource as r, subprocess, sys; subprocess.check_call(sys.argv[1:]); print(r.getrusage(-1)[2])"
    convert = ["convert", DATA / "cfg/yolov3.cfg", "--weights", tmp_path / "net.weights", "-o", tmp_path / "net.onnx"]
    peak_kib = int(subprocess.check_output([sys.executable, "-c", measure, OPGRAFT, *convert]).split()[-1])
    assert size < peak_kib * 1024 < 3 * size
    shutil.rmtree(tmp_path)


def test_the_graph_has_no_batch_norm_or_upsample_and_its_input_is_named_input(tmp_path):
    cli("convert", DEMO / "shapes.cfg", "-o", tmp_path / "out.onnx")
    graph = onnx.load(tmp_path / "out.onnx").graph
    assert [value.name for value in graph.input] == ["input"]
    assert {node.op_type for node in graph.node} == {"Conv", "LeakyRelu", "Add", "Resize", "Concat", "Detect"}


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("=", "\t= ").replace("\n", " # a, b=c\n\n").encode(),
        lambda text: text.replace("\n\n", "\n").strip().encode(),
    ],
    ids=["crlf", "bom", "utf16", "tabs_and_comments", "no_blank_lines"],
)
def test_a_cfg_as_people_save_it_gives_the_same_model(tmp_path, retype):
    folder = tmp_path / "мои модели"
    folder.mkdir()
    (folder / "NET.CFG").write_bytes(retype((DEMO / "shapes.cfg").read_text()))
    shutil.copy(DEMO / "shapes.weights", folder / "NET.WEIGHTS")
    cli("convert", folder / "NET.CFG", "--names", DEMO / "shapes.names", "-o", tmp_path / "retyped.onnx")
    cli("convert", DEMO / "shapes.cfg", "-o", tmp_path / "clean.onnx")
    assert (tmp_path / "retyped.onnx").read_bytes() == (tmp_path / "clean.onnx").read_bytes()


@pytest.mark.parametrize(("change", "ending"), [(-2000, "it ends in layer 18"), (4, "4 are left after layer 19")])
def test_weights_of_the_wrong_length_are_refused(tmp_path, change, ending):
    weights = (DEMO / "shapes.weights").read_bytes()
    size = len(weights) + change
    (tmp_path / "bad.weights").write_bytes((weights + bytes(4))[:size])
    line = refusal("convert", DEMO / "shapes.cfg", "--weights", tmp_path / "bad.weights", "-o", tmp_path / "out.onnx")
    assert f"has {size} bytes, but the cfg needs {len(weights)}: {ending}" in line
    assert [path.name for path in tmp_path.iterdir()] == ["bad.weights"]


@pytest.mark.parametrize(
    ("layers", "cause"),
    [("[dropout] " * 10_001, "more than 10000 layers"), ("[convolutional] filters=999999 " * 2, "above the limit")],
    ids=["layers", "kernel"],
)
def test_an_absurd_cfg_is_refused_within_two_gigabytes(tmp_path, layers, cause):
    (tmp_path / "net.cfg").write_text("\n".join(f"{NET} {layers}".split()))

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    assert cause in refusal("convert", tmp_path / "net.cfg", "-o", tmp_path / "out.onnx", preexec_fn=cap)


def test_the_demo_model_finds_the_shapes_of_scenes_it_never_saw(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(DEMO)
    from scenes import scene

    truth = []
    for seed in range(20):
        picture, shapes = scene(seed, 400)
        picture.save(tmp_path / f"{seed:02}.png")
        truth.append(shapes)
    results = json.loads(cli("detect", DEMO / "shapes.cfg", tmp_path, "--json", "-").stdout)

    def is_found(shape, detections):
        slack = 0.2 * (shape.box[2] - shape.box[0])
        return any(
            d["class"] == shape.label and np.abs(np.subtract(d["box"], shape.box)).max() < slack for d in detections
        )

    found = sum(is_found(shape, r["detections"]) for shapes, r in zip(truth, results, strict=True) for shape in shapes)
    assert found >= 0.95 * sum(map(len, truth))
    assert found >= 0.9 * sum(len(result["detections"]) for result in results)
