"""opgraft's operators in TensorRT's own Python API."""

import importlib
import importlib.util
import os

from opgraft import _core

__all__ = ["register"]

# NVIDIA's packages, most capable first. A `_bindings` one may be installed without the package that wraps it.
_PACKAGES = ("tensorrt", "tensorrt_bindings", "tensorrt_lean", "tensorrt_lean_bindings")


def register(*plugins: str | os.PathLike[str]) -> None:
    """Adds the built-in operators, and those of the `plugins` libraries, to TensorRT's plugin registry.

    Call it before parsing a model or deserializing an engine. It imports TensorRT if nothing has, and calling it again
    is harmless. An operator in `plugins` hides a built-in one of the same name.
    """
    if not _core.has_loaded_tensorrt():
        package = next(filter(importlib.util.find_spec, _PACKAGES), None)
        if package is None:
            raise _core.Error("TensorRT is not installed: run `pip install tensorrt`")
        version = importlib.import_module(package).__version__
        if not _core.has_loaded_tensorrt():
            raise _core.Error(f"TensorRT {version} is not supported: opgraft works with 8.5, 8.6, 10 and 11")
    _core.register_with_tensorrt(plugins)
