"""NVIDIA's own Python bindings load the operator library and create its plugins. No GPU is needed."""

import ast
import os
import subprocess
import sys

import pytest
from support import BUILD, OPS_LIBRARY

PROLOGUE = """
import ctypes, sys
import numpy as np
import tensorrt_lean_libs
import tensorrt_lean_bindings as trt
library = sys.argv[1]
registry = trt.get_plugin_registry()
"""

CREATE_DETECT = """
creator = registry.get_creator("Detect", "1", "opgraft")
classes = np.array([80], np.int32)
fields = [trt.PluginField("layout", b"rows", trt.PluginFieldType.CHAR),
          trt.PluginField("num_classes", classes, trt.PluginFieldType.INT32)]
plugin = creator.create_plugin("detect", trt.PluginFieldCollection(fields), trt.TensorRTPhase.BUILD)
core = plugin.get_capability_interface(trt.PluginCapabilityType.CORE)
refused = creator.create_plugin("detect", trt.PluginFieldCollection(fields[:1]), trt.TensorRTPhase.BUILD)
print([trt.__version__, type(creator).__name__, core.plugin_name, core.plugin_namespace, refused,
       "iou_threshold" in [field.name for field in creator.field_names]])
"""


def installed(release):
    folder = BUILD / "tensorrt" / release
    if not folder.is_dir():
        pytest.skip(f"needs TensorRT {release} in {folder}")
    return folder


def python(script, *arguments, **environment):
    command = [sys.executable, "-c", script, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, check=False)
    assert result.returncode == 0, result.stderr
    return result


@pytest.mark.parametrize("release", ["10.16", "11.4"])
@pytest.mark.parametrize("load", ["ctypes.CDLL(library)", "assert registry.load_library(library)"])
def test_the_bindings_create_detect(release, load):
    result = python(PROLOGUE + load + CREATE_DETECT, OPS_LIBRARY, PYTHONPATH=str(installed(release)))
    version, *facts = ast.literal_eval(result.stdout.splitlines()[-1])
    assert version.startswith(release)
    assert facts == ["IPluginCreatorV3One", "Detect", "opgraft", None, True]
    assert "'num_classes' is required" in result.stdout + result.stderr


@pytest.mark.parametrize("release", ["10.16", "11.4"])
def test_loading_reports_no_error_to_the_host(release):
    script = """
errors = []
class Recorder(trt.IErrorRecorder):
    def report_error(self, code, description):
        errors.append(description)
        return False
registry.error_recorder = recorder = Recorder()
ctypes.CDLL(library)
print(len(errors), end=" ")
registry.get_creator("Absent", "1", "")
print(len(errors) > 0)
registry.error_recorder = None
"""
    assert python(PROLOGUE + script, OPS_LIBRARY, PYTHONPATH=str(installed(release))).stdout == "0 True\n"


def test_a_preloaded_library_registers_before_its_host_starts():
    folder = installed("8.5") / "tensorrt"
    script = """
import ctypes
tensorrt = ctypes.CDLL("libnvinfer.so.8")
tensorrt.getPluginRegistry.restype = ctypes.POINTER(ctypes.POINTER(ctypes.c_void_p))
registry, count = tensorrt.getPluginRegistry(), ctypes.c_int32()
ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)(registry[0][1])(registry, ctypes.byref(count))
print(count.value)
"""
    assert int(python(script, LD_LIBRARY_PATH=str(folder)).stdout) == 0
    assert int(python(script, LD_LIBRARY_PATH=str(folder), LD_PRELOAD=str(OPS_LIBRARY)).stdout) > 10
