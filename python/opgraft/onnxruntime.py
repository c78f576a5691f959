"""opgraft's operators in the stock onnxruntime package."""

import os
from collections.abc import Sequence
from typing import Any, Protocol

import onnxruntime
from opgraft import _core

__all__ = ["session"]


class _Message(Protocol):
    def SerializeToString(self) -> bytes: ...


def _check_plugin_nodes(model: str | os.PathLike[str] | bytes, plugins: Sequence[str | os.PathLike[str]]) -> None:
    try:
        parsed = _core.Model.from_bytes(model) if isinstance(model, bytes) else _core.Model.load(model)
    except _core.Error:
        return  # ONNX Runtime has a format of its own too, and says what is wrong with any other file.
    _core.require_plugin_nodes_as_declared(parsed, plugins)


def session(
    model: str | os.PathLike[str] | bytes | _core.Model | _Message,
    *,
    plugins: Sequence[str | os.PathLike[str]] = (),
    providers: Sequence[str | tuple[str, dict[Any, Any]]] = ("CPUExecutionProvider",),
    options: onnxruntime.SessionOptions | None = None,
) -> onnxruntime.InferenceSession:
    """An InferenceSession that knows the built-in operators and those of `plugins`.

    `model` is a path, a serialized model, an opgraft.Model or an onnx.ModelProto. The libraries are added to `options`.
    """
    if options is None:
        options = onnxruntime.SessionOptions()
    for library in _core.libraries(plugins):
        options.register_custom_ops_library(str(library))
    if isinstance(model, _core.Model):
        model = model.to_bytes()
    elif not isinstance(model, str | os.PathLike | bytes):
        model = model.SerializeToString()
    _check_plugin_nodes(model, plugins)
    return onnxruntime.InferenceSession(model, options, providers=list(providers))
