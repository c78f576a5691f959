"""Runs an operator on real tensors, and works out its results for fake ones."""

import contextlib
import functools
import operator
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from opgraft import _core

Inputs = Sequence[torch.Tensor | None]
Attributes = tuple[tuple[str, tuple[Any, ...]], ...]

# ONNX's numbers. No kernel takes the last two, but an input that is ignored may have any type.
_TYPE_NUMBERS = {
    torch.float32: 1,
    torch.uint8: 2,
    torch.int8: 3,
    torch.int32: 6,
    torch.int64: 7,
    torch.bool: 9,
    torch.float16: 10,
    torch.bfloat16: 16,
    torch.int16: 5,
    torch.float64: 11,
}
_TYPES = {number: dtype for dtype, number in _TYPE_NUMBERS.items()}

_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "floor_divide": operator.floordiv,
    "ceil_divide": lambda left, right: (left + right - 1) // right,
    "min": torch.sym_min,
    "max": torch.sym_max,
}

# A captured CUDA graph goes on using its kernels' state, so these stay when the cache drops them.
_captured: set["Kernel"] = set()


class Kernel:
    """An operator with its attributes bound."""

    def __init__(self, op: _core.Operator, attributes: Attributes) -> None:
        self._name = op.name
        self.instance = _core.Instance(op, dict(attributes), warnings.warn)
        # State such as a cuBLAS handle belongs to one device, and serves one stream at a time.
        self._contexts: dict[tuple[torch.device, int], _core.Context] = {}

    def run(self, inputs: Inputs) -> list[torch.Tensor]:
        device = self._device_of(inputs)
        cuda = device.type == "cuda"
        inputs = [None if tensor is None else tensor.contiguous() for tensor in inputs]
        shapes = [None if tensor is None else tuple(tensor.shape) for tensor in inputs]
        outputs = self._allocate(inputs, self.instance.output_shapes(shapes), device)
        with torch.cuda.device(device) if cuda else contextlib.nullcontext():
            stream = torch.cuda.current_stream(device).cuda_stream if cuda else 0
            context = self.context(device, stream, capturing=cuda and torch.cuda.is_current_stream_capturing())
            # PyTorch's allocator reuses this memory only behind the kernel, on the same stream.
            workspace = torch.empty(self.instance.workspace_size(cuda, shapes), dtype=torch.uint8, device=device)
            context.run(self._lend(inputs), self._lend(outputs), workspace.data_ptr(), stream)
        return outputs

    def context(self, device: torch.device, stream: int, *, capturing: bool) -> _core.Context:
        key = device, stream
        if capturing:
            _captured.add(self)
            # A capture has a stream of its own and forbids allocating, so it takes over the warm-up call's state.
            warm = [other for other in self._contexts if other[0] == device]
            if warm and key not in warm:
                self._contexts[key] = self._contexts.pop(warm[-1])
        if key not in self._contexts:
            self._contexts[key] = _core.Context(self.instance, device.type == "cuda")
        return self._contexts[key]

    def fake(self, inputs: Inputs) -> list[torch.Tensor]:
        extents: list[Any] = [None if tensor is None else tensor.shape for tensor in inputs]
        known = [None if shape is None else [n if isinstance(n, int) else -1 for n in shape] for shape in extents]
        shapes = self.instance.symbolic_shapes(
            known, lambda index, axis: extents[index][axis], lambda name, left, right: _ARITHMETIC[name](left, right)
        )
        return self._allocate(inputs, shapes, self._device_of(inputs))

    def _allocate(self, inputs: Inputs, shapes: Sequence[Sequence[Any]], device: torch.device) -> list[torch.Tensor]:
        types = self.instance.output_types([self._type_of(tensor) for tensor in inputs])
        return [torch.empty(shape, dtype=_TYPES[t], device=device) for shape, t in zip(shapes, types, strict=True)]

    def _lend(self, tensors: Inputs) -> list[tuple[int, tuple[int, ...], int]]:
        return [(0, (), 0) if t is None else (self._type_of(t), tuple(t.shape), t.data_ptr()) for t in tensors]

    def _type_of(self, tensor: torch.Tensor | None) -> int:
        if tensor is not None and tensor.dtype not in _TYPE_NUMBERS:
            raise _core.Error(f"{self._name}: {tensor.dtype} is not supported")
        return 0 if tensor is None else _TYPE_NUMBERS[tensor.dtype]

    def _device_of(self, inputs: Inputs) -> torch.device:
        devices = {tensor.device for tensor in inputs if tensor is not None}
        if len(devices) != 1:
            found = " and ".join(sorted(map(str, devices))) or "none"
            raise _core.Error(f"{self._name}: expected inputs on one device, got {found}")
        return devices.pop()


kernel_for = functools.lru_cache(maxsize=1024)(Kernel)
