"""Runs an operator on real tensors, and works out its results for fake ones."""

import contextlib
import functools
import operator
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from opgraft import _core

# As an ONNX node lists them, except that a shape input is a list of integers.
Inputs = Sequence[torch.Tensor | list[Any] | None]
Lent = tuple[int, tuple[int, ...], int]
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
    "broadcast": lambda left, right: torch.broadcast_shapes((left,), (right,))[0],  # type: ignore[no-untyped-call]
}

# A captured CUDA graph goes on using its kernels' state, so these stay when the cache drops them.
_captured: set["Kernel"] = set()


def _overlap(one: torch.Tensor, other: torch.Tensor) -> bool:
    return one.data_ptr() < other.data_ptr() + other.nbytes and other.data_ptr() < one.data_ptr() + one.nbytes


def _dense(inputs: Inputs, updated: Sequence[int]) -> list[Any]:
    """Each contiguous, and apart from any other that the kernel writes to."""
    dense: list[Any] = [each.contiguous() if isinstance(each, torch.Tensor) else each for each in inputs]
    for written in updated:
        for position, each in enumerate(dense):
            if position != written and isinstance(each, torch.Tensor) and _overlap(each, dense[written]):
                dense[position] = each.clone()
    return dense


class Kernel:
    """An operator with its attributes bound."""

    def __init__(self, op: _core.Operator, attributes: Attributes) -> None:
        self._op = op
        self._name = op.name
        self.instance = _core.Instance(op, dict(attributes), warnings.warn)
        self._counted = [i for i in range(self.instance.output_count) if op.output_role(i) == "counted"]
        # State such as a cuBLAS handle belongs to one device, and serves one stream at a time.
        self._contexts: dict[tuple[torch.device, int], _core.Context] = {}

    def run(self, inputs: Inputs, updated: Sequence[int] = ()) -> list[torch.Tensor]:
        """The inputs at the positions in `updated` take the place of the first outputs, and those are not returned."""
        device = self._device_of(inputs)
        cuda = device.type == "cuda"
        targets: list[Any] = [inputs[position] for position in updated]
        dense = _dense(inputs, updated)
        lent = self._lend(dense)
        shapes = [None if each is None else shape for each, (_, shape, _) in zip(inputs, lent, strict=True)]
        outputs = [dense[position] for position in updated]
        outputs += self._allocate(inputs, self.instance.output_shapes(shapes), device, len(updated))
        with torch.cuda.device(device) if cuda else contextlib.nullcontext():
            stream = torch.cuda.current_stream(device).cuda_stream if cuda else 0
            context = self.context(device, stream, capturing=cuda and torch.cuda.is_current_stream_capturing())
            # PyTorch's allocator reuses this memory only behind the kernel, on the same stream.
            workspace = torch.empty(self.instance.workspace_size(cuda, shapes), dtype=torch.uint8, device=device)
            context.run(lent, self._lend(outputs), workspace.data_ptr(), stream)
            if self._counted:
                cut = self._op.cut_shapes(self._lend(outputs), cuda, stream)
                for position in self._counted:
                    # A view would keep all the padding alive.
                    outputs[position] = outputs[position][: cut[position][0]].clone()
        for target, result in zip(targets, outputs, strict=False):
            if result is not target:
                target.copy_(result)
        return outputs[len(updated) :]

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

    def fake(self, inputs: Inputs, updated: Sequence[int] = ()) -> list[torch.Tensor]:
        extents: list[Any] = [None if each is None else self._extents(i, each) for i, each in enumerate(inputs)]
        known = [None if shape is None else [n if isinstance(n, int) else -1 for n in shape] for shape in extents]
        shapes = self.instance.symbolic_shapes(
            known, lambda index, axis: extents[index][axis], lambda name, left, right: _ARITHMETIC[name](left, right)
        )
        if self._counted:
            count = torch.library.get_ctx().new_dynamic_size()
            torch._check(count <= shapes[self._counted[0]][0])  # type: ignore[no-untyped-call]
            for position in self._counted:
                shapes[position][0] = count
        return self._allocate(inputs, shapes, self._device_of(inputs), len(updated))

    def _allocate(
        self, inputs: Inputs, shapes: Sequence[Sequence[Any]], device: torch.device, first: int
    ) -> list[torch.Tensor]:
        types = self.instance.output_types([self._type_of(each) for each in inputs])
        return [torch.empty(shapes[i], dtype=_TYPES[types[i]], device=device) for i in range(first, len(types))]

    def _extents(self, position: int, given: torch.Tensor | list[Any]) -> tuple[Any, ...]:
        """For a shape input, those of the empty tensor that carries its values to the operator."""
        if isinstance(given, torch.Tensor):
            return tuple(given.shape)
        carrier = self._op.carrier(position, [value if isinstance(value, int) else 0 for value in given])
        return (carrier[0], *given)

    def _lend(self, tensors: Inputs) -> list[Lent]:
        def lend(position: int, given: torch.Tensor | list[Any]) -> Lent:
            address = given.data_ptr() if isinstance(given, torch.Tensor) else 0
            return self._type_of(given), self._extents(position, given), address

        return [(0, (), 0) if each is None else lend(position, each) for position, each in enumerate(tensors)]

    def _type_of(self, tensor: torch.Tensor | list[Any] | None) -> int:
        if isinstance(tensor, list):
            return _TYPE_NUMBERS[torch.int64]
        if tensor is not None and tensor.dtype not in _TYPE_NUMBERS:
            raise _core.Error(f"{self._name}: {tensor.dtype} is not supported")
        return 0 if tensor is None else _TYPE_NUMBERS[tensor.dtype]

    def _device_of(self, inputs: Inputs) -> torch.device:
        devices = {tensor.device for tensor in inputs if isinstance(tensor, torch.Tensor)}
        if len(devices) != 1:
            found = " and ".join(sorted(map(str, devices))) or "none"
            raise _core.Error(f"{self._name}: expected inputs on one device, got {found}")
        return devices.pop()


kernel_for = functools.lru_cache(maxsize=1024)(Kernel)
