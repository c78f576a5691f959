"""Gets a model into TensorRT right and fast, whatever operators it has.

`opgraft.onnxruntime`, `opgraft.ray`, `opgraft.tensorrt` and `opgraft.torch` are imported when first used, so that
importing opgraft loads none of those frameworks.
"""

import importlib
import os
from types import ModuleType
from typing import TYPE_CHECKING

from opgraft._checking import CheckFinding, CheckReport, CheckResult, CheckSubject, check
from opgraft._core import (
    ComparisonReport,
    Departure,
    Detection,
    DetectionStream,
    Detector,
    EditReport,
    Engine,
    Error,
    FrameDetections,
    LoweringReport,
    Model,
    Node,
    NodeVerdict,
    OutputComparison,
    ShapeRange,
    ValueInfo,
    __version__,
    build,
    compare,
    convert,
    install_prefix,
    library_path,
    quantize,
)
from opgraft._inspection import EngineFacts, LibraryFacts, ModelFacts, inspect
from opgraft._supervision import to_supervision, to_supervision_keypoints

__all__ = [
    "CheckFinding",
    "CheckReport",
    "CheckResult",
    "CheckSubject",
    "ComparisonReport",
    "Departure",
    "Detection",
    "DetectionStream",
    "Detector",
    "EditReport",
    "Engine",
    "EngineFacts",
    "Error",
    "FrameDetections",
    "LibraryFacts",
    "LoweringReport",
    "Model",
    "ModelFacts",
    "Node",
    "NodeVerdict",
    "OutputComparison",
    "ShapeRange",
    "ValueInfo",
    "__version__",
    "build",
    "check",
    "compare",
    "convert",
    "inspect",
    "install_prefix",
    "library_path",
    "quantize",
    "to_supervision",
    "to_supervision_keypoints",
]

# ONNX Runtime reads this when it is loaded, by opgraft or by the program that imports it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from opgraft import onnxruntime as onnxruntime
    from opgraft import ray as ray
    from opgraft import tensorrt as tensorrt
    from opgraft import torch as torch
else:

    def __getattr__(name: str) -> ModuleType:
        if name in ("onnxruntime", "ray", "tensorrt", "torch"):
            return importlib.import_module(f"opgraft.{name}")
        raise AttributeError(f"module 'opgraft' has no attribute '{name}'")
