"""What release 0.1.0 made, and programs that were written for it, still work.

Its manual's examples run in test_docs.py and test_serve.py; its plugin states and engine label are in the C++ tests.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import opgraft
import pytest
from detections import assert_same_objects, detect_json
from first_release import extract, needs_history
from serving import get, needs_triton, serve
from support import BUILD, DEMO, ROOT, cli
from test_tensorrt_registries import PROLOGUE, installed, python

FIXTURES = ROOT / "tests/fixtures/first_release"
MODEL = FIXTURES / "shapes.onnx"
DETECTIONS = json.loads((FIXTURES / "detections.json").read_text())[0]["detections"]
X = np.arange(12, dtype=np.float32).reshape(1, 2, 2, 3)
ZOOMED = X.repeat(3, axis=2).repeat(3, axis=3)

# That release's own kit and CMake functions, without its provisioning.
PROJECT = """
cmake_minimum_required(VERSION 3.26)
project(opgraft VERSION 0.1.0 LANGUAGES CXX)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Toolchain)
include(OpgraftAddLibrary)
include(Targets)
add_library(onnxruntime_headers INTERFACE IMPORTED)
target_include_directories(onnxruntime_headers INTERFACE ${DEPS}/include/onnxruntime/core/session)
add_subdirectory(src)
opgraft_add_library(nearest_zoom examples/new_operator/nearest_zoom.cu)
"""


def run(*command):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    source = extract(tmp_path_factory.mktemp("kit"), "cmake", "include", "src", "examples")
    (source / "CMakeLists.txt").write_text(PROJECT)
    deps = re.search(r"^OPGRAFT_DEPS_DIR:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)[1]
    cmake = shutil.which("cmake", path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
    run(cmake, "-S", source, "-B", source / "build", f"-DDEPS={deps}", "-DOPGRAFT_CUDA=OFF", "-DCMAKE_BUILD_TYPE=None")
    run(cmake, "--build", source / "build")
    return source / "build/lib/libnearest_zoom.so"


@pytest.fixture
def zoom(tmp_path):
    text = """<ir_version: 8, opset_import: ["": 17, "acme": 1]> m (float[N, 2, 2, 3] x) => (float[N, 2, 6, 9] y) {
        y = acme.NearestZoom<scale = 3, plugin_namespace = "acme", plugin_version = "1">(x)
    }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "zoom.onnx")
    return tmp_path / "zoom.onnx"


@pytest.mark.parametrize("flags", [[], ["--nms", "efficient"], ["--batch", 2]], ids=["as it is", "other NMS", "batch"])
def test_a_converted_model_finds_what_it_found(flags):
    (found,) = detect_json(MODEL, [DEMO / "scene.png"], *flags)
    assert [each["name"] for each in found] == [each["name"] for each in DETECTIONS]
    # Convolutions round differently from one processor to another.
    assert_same_objects(found, DETECTIONS, score_tolerance=1e-5, min_iou=0.9999)


def test_a_converted_model_keeps_its_thresholds_and_is_lowered(tmp_path):
    cli("convert", MODEL, "-o", tmp_path / "again.onnx", "--max-det", 7)
    cli("lower", tmp_path / "again.onnx", "--tensorrt", "8.5", "-o", tmp_path / "lowered.onnx")
    (node,) = (node for node in onnx.load(tmp_path / "lowered.onnx").graph.node if node.op_type == "Detect")
    given = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    wanted = {"score_threshold": 0.4, "iou_threshold": 0.6, "max_detections": 7}
    assert {name: given[name] for name in wanted} == pytest.approx(wanted)


@needs_history
def test_its_cpp_programs_build_and_run(tmp_path):
    sources = [
        "tests/consumer/count_objects.cpp",
        "examples/collapse/collapse.cpp",
        "examples/myselu/build_and_infer.cpp",
    ]
    extract(tmp_path, *sources)
    link = [f"-L{BUILD}/lib", "-lopgraft", f"-Wl,-rpath,{BUILD}/lib"]
    for source in map(tmp_path.joinpath, sources):
        run(
            os.environ.get("CXX", "g++"), "-std=c++20", f"-I{ROOT}/include", source, *link, "-o", tmp_path / source.stem
        )
    assert run(tmp_path / "count_objects", MODEL, DEMO / "scene.png").split()[0] == str(len(DETECTIONS))


@needs_history
class TestAnOperatorLibrary:
    def test_is_inspected_and_checked(self, library):
        (operator,) = json.loads(cli("inspect", library, "--json").stdout)["operators"]
        assert (operator["name"], operator["devices"]) == ("NearestZoom", ["cpu"])
        assert re.search(r"\b[1-9]\d* passed, 0 failed", cli("check", library).stdout)

    def test_runs_in_onnx_runtime(self, library, zoom, tmp_path):
        np.save(tmp_path / "x.npy", X)
        cli("run", zoom, "--plugin", library, "--input", f"x={tmp_path}/x.npy", "--output", tmp_path / "out")
        np.testing.assert_array_equal(np.load(tmp_path / "out/y.npy"), ZOOMED)
        np.testing.assert_array_equal(
            opgraft.onnxruntime.session(zoom, plugins=[library]).run(None, {"x": X})[0], ZOOMED
        )

    def test_runs_in_pytorch(self, library):
        import torch

        zoomed = opgraft.torch.load(library).NearestZoom(torch.from_numpy(X), scale=3)
        np.testing.assert_array_equal(zoomed.numpy(), ZOOMED)

    def test_gives_shapes_to_edits(self, library, zoom, tmp_path):
        edit = ["--op", "NearestZoom", "--attr", "scale=2", "--plugin", library]
        cli("graph", "append", zoom, "-o", tmp_path / "twice.onnx", *edit)
        assert list(opgraft.Model.load(tmp_path / "twice.onnx").outputs[0].shape)[1:] == [2, 12, 18]

    @needs_triton
    def test_is_served(self, library, zoom):
        request = {"inputs": [{"name": "x", "datatype": "FP32", "shape": X.shape, "data": X.ravel().tolist()}]}
        with serve(zoom, "--plugin", library, "--tensors") as server:
            (y,) = json.loads(get(server.port, "/v2/models/zoom/infer", request))["outputs"]
        np.testing.assert_array_equal(np.reshape(y["data"], y["shape"]), ZOOMED)

    @pytest.mark.parametrize("release", ["10.16", "11.4"])
    def test_shares_tensorrts_registry_with_todays_operators(self, library, release):
        script = """
import opgraft
ctypes.CDLL(opgraft.library_path())
ctypes.CDLL(library)
creator = registry.get_creator("NearestZoom", "1", "acme")
plugin = creator.create_plugin("zoom", trt.PluginFieldCollection([]), trt.TensorRTPhase.BUILD)
core = plugin.get_capability_interface(trt.PluginCapabilityType.CORE)
print(core.plugin_name, registry.get_creator("Detect", "1", "opgraft").name)
"""
        path = os.pathsep.join([str(installed(release)), os.environ["PYTHONPATH"]])
        assert python(PROLOGUE + script, library, PYTHONPATH=path).stdout == "NearestZoom Detect\n"

    def test_registers_with_tensorrt_8(self, library):
        script = """
import ctypes, sys
tensorrt = ctypes.CDLL("libnvinfer.so.8")
ctypes.CDLL(sys.argv[1])
tensorrt.getPluginRegistry.restype = ctypes.POINTER(ctypes.POINTER(ctypes.c_void_p))
registry, count = tensorrt.getPluginRegistry(), ctypes.c_int32()
ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)(registry[0][1])(registry, ctypes.byref(count))
print(count.value)
"""
        assert int(python(script, library, LD_LIBRARY_PATH=str(installed("8.5") / "tensorrt")).stdout) > 0
