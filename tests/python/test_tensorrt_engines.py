"""Real engines. Each command is a process of its own, so every engine here is saved and then loaded afresh."""

import base64
import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from detections import PHOTOS, assert_same_objects, detect_json
from recorded_cases import recorded
from serving import get, needs_triton, serve
from support import BUILD, DATA, DEMO, OPGRAFT, cli, refusal

pytestmark = pytest.mark.gpu

# Arithmetic that rounds. Everywhere else, values are copied or computed exactly.
INEXACT = ("deformable_pool_", "efficient_nms_anchors", "efficient_nms_logits")

SCENE = DEMO / "scene.png"
COUNTER = """<ir_version: 8, opset_import: ["": 17, "probe": 1]>
             g (float[1] x) => (int32[2] y) { y = probe.Counter <start = 6> (x) }"""


@pytest.fixture(scope="module", autouse=True)
def tensorrt_is_installed(tmp_path_factory):
    # TensorRT is looked for before the plugin, and the missing plugin ends the command before a builder starts.
    model = tmp_path_factory.mktemp("probe") / "model.onnx"
    onnx.save(onnx.parser.parse_model(COUNTER), model)
    command = [OPGRAFT, "build", model, "-o", model.with_suffix(".engine"), "--plugin", model.with_suffix(".so")]
    message = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    if "pip install tensorrt" in message:
        pytest.skip(message)


@pytest.fixture
def timing_cache(tmp_path):
    """A copy of recorded timings, if there are any: without them a detector takes minutes to build."""
    path = tmp_path / "timings"
    if recorded := os.environ.get("TIMING_CACHE"):
        shutil.copyfile(recorded, path)
    return path


@pytest.mark.data
@pytest.mark.parametrize(("dtype", "count"), [("float32", 35), ("float16", 4)])
def test_the_recorded_cases(tmp_path, dtype, count):
    """The cases sit side by side in one engine, since starting the builder takes longer than building them."""
    whole = onnx.GraphProto(name="cases")
    arguments, expected = [], {}
    for case in sorted(path.name for path in (DATA / "ops").iterdir()):
        graph = onnx.compose.add_prefix_graph(onnx.load(DATA / "ops" / case / "model.onnx").graph, f"{case}_")
        inputs = recorded(case, "input", graph.input)
        if next(iter(inputs.values())).dtype != dtype:
            continue
        for part in ("node", "input", "output"):
            getattr(whole, part).extend(getattr(graph, part))
        for name, array in inputs.items():
            np.save(tmp_path / f"{name}.npy", array)
            arguments += ["--input", f"{name}={tmp_path / name}.npy"]
        expected |= recorded(case, "output", graph.output)
    assert len(whole.node) == count
    opsets = [onnx.helper.make_opsetid("", 11), onnx.helper.make_opsetid("TRT", 1)]
    onnx.save(onnx.helper.make_model(whole, opset_imports=opsets, ir_version=7), tmp_path / "cases.onnx")

    cli("build", tmp_path / "cases.onnx", "-o", tmp_path / "cases.engine")
    cli("run", tmp_path / "cases.engine", *arguments, "--output", tmp_path / "out")
    for name, array in expected.items():
        tolerance = 1e-5 if name.startswith(INEXACT) else 0
        actual = np.load(tmp_path / "out" / f"{name}.npy")
        np.testing.assert_allclose(actual, array, rtol=0, atol=tolerance, err_msg=name, strict=True)


def assert_engine_detects_as_the_cpu(source, images, folder, convert=(), build=()):
    model, engine = folder / "model.onnx", folder / "model.engine"
    cli("convert", source, "-o", model, *convert)
    assert f"trtexec --loadEngine={engine}" in cli("build", model, "-o", engine, *build).stdout
    on_cpu, on_gpu = detect_json(model, images), detect_json(engine, images)
    assert all(on_cpu)
    for found, expected in zip(on_gpu, on_cpu, strict=True):
        assert_same_objects(found, expected)
        assert found[0]["name"] in {detection["name"] for detection in expected}
    return engine


@pytest.fixture(scope="module")
def demo_engine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    return assert_engine_detects_as_the_cpu(DEMO / "shapes.cfg", [SCENE], folder, ["--batch", "dynamic"])


def test_the_demo_detector_with_a_dynamic_batch(demo_engine):
    (expected,) = detect_json(DEMO / "shapes.cfg", [SCENE])
    batch = detect_json(demo_engine, [SCENE] * 3)
    assert len(batch) == 3
    for found in batch:
        assert_same_objects(found, expected)


def test_the_demo_detector_with_nvidias_efficient_nms(tmp_path):
    flags = ["--nms", "efficient"], ["--stock-plugins"]
    assert_engine_detects_as_the_cpu(DEMO / "shapes.cfg", [SCENE], tmp_path, *flags)


@needs_triton
def test_a_served_engine_answers_concurrent_requests(demo_engine):
    (expected,) = detect_json(demo_engine, [SCENE])
    data = [base64.b64encode(SCENE.read_bytes()).decode()]
    body = {"inputs": [{"name": "image", "datatype": "BYTES", "shape": [1, 1], "data": data}]}

    def ask(_):
        reply = json.loads(get(server.port, "/v2/models/model/infer", body))
        outputs = {output["name"]: output["data"] for output in reply["outputs"]}
        boxes = np.reshape(outputs["boxes"], (-1, 4)).tolist()
        rows = zip(outputs["classes"], outputs["scores"], boxes, strict=True)
        return [{"class": number, "score": score, "box": box} for number, score, box in rows]

    with serve(demo_engine, "--instances", 2, "--queue-delay", 2000) as server, ThreadPoolExecutor(8) as pool:
        for found in pool.map(ask, range(200)):
            assert_same_objects(found, expected)


@pytest.mark.data
@pytest.mark.parametrize(
    ("source", "convert", "build"),
    [
        ("onnx/yolov5n_fp16.onnx", [], ["--fp16"]),
        ("darknet/yolo-lite-voc-nobn.cfg", ["--names", DATA / "darknet/voc.names", "--score", "0.1"], []),
        ("onnx/yolov8n_fp32.onnx", [], []),
        ("onnx/yolov5n_fp16.onnx", ["--nms", "batched"], ["--stock-plugins"]),
    ],
    ids=["yolov5n", "darknet", "yolov8n", "stock_batched_nms"],
)
def test_a_real_detector(tmp_path, timing_cache, source, convert, build):
    images = [DATA / "images" / photo for photo in PHOTOS]
    build = [*build, "--timing-cache", timing_cache]
    engine = assert_engine_detects_as_the_cpu(DATA / source, images, tmp_path, convert, build)
    # Our plugins' saved state starts with these letters.
    assert (b"OPGR" in engine.read_bytes()) != ("--stock-plugins" in build)


def test_an_engine_that_cannot_load_says_why(tmp_path):
    onnx.save(onnx.parser.parse_model(COUNTER), tmp_path / "model.onnx")
    np.save(tmp_path / "x.npy", np.zeros(1, np.float32))
    engine, plugin = tmp_path / "model.engine", ["--plugin", BUILD / "tests/libtensorrt_probes.so"]
    assert "--plugin" in refusal("build", tmp_path / "model.onnx", "-o", engine)
    assert not engine.exists()

    assert f"--plugins={plugin[1]}" in cli("build", tmp_path / "model.onnx", "-o", engine, *plugin).stdout
    run = ["run", engine, "--input", f"x={tmp_path / 'x.npy'}", "--output", tmp_path]
    cli(*run, *plugin)
    assert np.load(tmp_path / "y.npy")[0] == 7
    line = refusal(*run)
    assert "--plugin" in line
    assert "Counter" in line

    engine.write_bytes(engine.read_bytes()[:-100])
    assert str(engine) in refusal(*run, *plugin)


def test_selftest():
    report = cli("selftest").stdout
    assert "FAILED" not in report
    for name in ("Detect", "EfficientNMS_TRT", "DeformablePoolPluginDynamic", "MYSELU"):
        assert [line.split()[1:] for line in report.splitlines() if line.startswith(name + " ")] == [["ok", "ok"]]
