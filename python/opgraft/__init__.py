"""Gets a model into TensorRT right and fast, whatever operators it has.

`opgraft.onnxruntime`, `opgraft.tensorrt` and `opgraft.torch` are imported when first used, so that importing opgraft
loads none of those frameworks.
"""

import importlib
import os
from types import ModuleType
from typing import TYPE_CHECKING

from opgraft._core import (
    ComparisonReport,
    Detection,
    Detector,
    EditReport,
    Error,
    LoweringReport,
    Model,
    Node,
    NodeVerdict,
    ValueInfo,
    __version__,
    compare,
    convert,
    install_prefix,
    library_path,
)

__all__ = [
    "ComparisonReport",
    "Detection",
    "Detector",
    "EditReport",
    "Error",
    "LoweringReport",
    "Model",
    "Node",
    "NodeVerdict",
    "ValueInfo",
    "__version__",
    "compare",
    "convert",
    "install_prefix",
    "library_path",
]

# ONNX Runtime reads this when it is loaded, by opgraft or by the program that imports it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from opgraft import onnxruntime as onnxruntime
    from opgraft import tensorrt as tensorrt
    from opgraft import torch as torch
else:

    def __getattr__(name: str) -> ModuleType:
        if name in ("onnxruntime", "tensorrt", "torch"):
            return importlib.import_module(f"opgraft.{name}")
        raise AttributeError(f"module 'opgraft' has no attribute '{name}'")
