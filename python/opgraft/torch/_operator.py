"""One operator's registration with PyTorch's dispatcher."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from opgraft import _core
from opgraft.torch._kernel import Kernel, kernel_for


@dataclass(frozen=True)
class Call:
    """A forward call, as a gradient formula sees it."""

    inputs: tuple[torch.Tensor | None, ...]
    """One per declared input, None where it was left out; a variadic input is spread at the end.

    A shape input is an int64 tensor on the CPU.
    """
    outputs: tuple[torch.Tensor, ...]
    attributes: Mapping[str, Any]
    """Every attribute, defaults included."""


Backward = Callable[..., torch.Tensor | Sequence[torch.Tensor | None] | None]

_owners: dict[str, Path] = {}


def _identifier(text: str) -> str:
    return re.sub(r"\W|^(?=\d)", "_", text, flags=re.ASCII)


def _tuple_of(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


def inputs_with_role(op: _core.Operator, role: str) -> list[int]:
    return [position for position in range(len(op.inputs)) if op.input_role(position) == role]


class TorchOperator:
    def __init__(
        self, op: _core.Operator, name: str, library: Path, *, updated: Sequence[int] = (), for_tracer: bool = False
    ) -> None:
        """A call overwrites the inputs in `updated`, and returns the rest. `for_tracer`, shape inputs are tensors."""
        self.op = op
        self.shape_inputs = inputs_with_role(op, "shape")
        self._updated = updated
        self._for_tracer = for_tracer
        self.name = _identifier(name)
        self.qualified_name = f"{_identifier(op.domain)}::{self.name}"
        if _owners.setdefault(self.qualified_name, library) != library:
            raise _core.Error(f"{library}: {self.qualified_name} was loaded from {_owners[self.qualified_name]} before")
        self.attributes = {_identifier(attribute.name): attribute for attribute in op.attributes}
        # Attributes decide how many optional outputs there are, which only a list can express.
        self.returns_list = any(port.kind != "required" for port in op.outputs)

        def require_exportable() -> None:
            # The TorchScript exporter would drop the call without a word.
            if updated and torch.onnx.is_in_onnx_export():
                raise _core.Error(f"{self.name}: ONNX has no updates in place; export {self.name[:-1]} and its result")

        def run(*arguments: Any, **keywords: Any) -> Any:
            require_exportable()
            return self._pack(self.kernel(keywords).run(self.flatten(arguments), updated))

        def fake(*arguments: Any, **keywords: Any) -> Any:
            require_exportable()
            return self._pack(self.kernel(keywords).fake(self.flatten(arguments), updated))

        mutated = [_identifier(op.inputs[position].name) for position in updated]
        self._definition = torch.library.custom_op(
            self.qualified_name, run, mutates_args=mutated, device_types=("cpu", "cuda"), schema=self._schema()
        )
        self._definition.register_fake(fake)
        self.overload = getattr(getattr(torch.ops, _identifier(op.domain)), self.name).default

    def given(self, keywords: Mapping[str, Any]) -> list[tuple[_core.Attribute, tuple[Any, ...]]]:
        """The attributes that a call sets, each with its elements. None leaves one at the operator's default."""
        return [(self.attributes[name], _tuple_of(value)) for name, value in keywords.items() if value is not None]

    def kernel(self, keywords: Mapping[str, Any]) -> Kernel:
        return kernel_for(self.op, tuple((attribute.name, elements) for attribute, elements in self.given(keywords)))

    def flatten(self, arguments: Sequence[Any]) -> list[Any]:
        """The inputs as an ONNX node lists them: a variadic one spread out, and no absent ones at the end."""
        inputs = self._spread(arguments, torch.Tensor.tolist if self._for_tracer else list)
        while inputs and inputs[-1] is None:
            inputs.pop()
        return inputs

    def set_backward(self, formula: Backward) -> None:
        def save(ctx: Any, inputs: Sequence[Any], output: Any, keyword_only_inputs: Any = None) -> None:
            values = self.kernel(keyword_only_inputs or {}).instance.attributes
            ctx.attributes = {
                a.name: values[a.name][0] if a.kind == "scalar" else values[a.name] for a in self.attributes.values()
            }
            tensors = self._spread(inputs, lambda values: torch.tensor(values, dtype=torch.int64, device="cpu"))
            ctx.input_count = len(tensors)
            ctx.save_for_backward(*tensors, *_tuple_of(output))

        def backward(ctx: Any, *gradients: Any) -> tuple[Any, ...]:
            saved, count = ctx.saved_tensors, ctx.input_count
            call = Call(saved[:count], saved[count:], ctx.attributes)
            results = _tuple_of(formula(call, *(gradients[0] if self.returns_list else gradients)))
            results += (None,) * (count - len(results))
            ports = self.op.inputs
            if ports[-1].kind == "variadic":
                return (*results[: len(ports) - 1], list(results[len(ports) - 1 :]))
            return tuple(results)

        self._definition.register_autograd(backward, setup_context=save)

    def _spread(self, arguments: Sequence[Any], from_values: Callable[[Any], Any]) -> list[Any]:
        inputs: list[Any] = []
        for position, argument in enumerate(arguments):
            inputs += [from_values(argument)] if position in self.shape_inputs else _tuple_of(argument)
        return inputs

    def _pack(self, outputs: list[torch.Tensor]) -> Any:
        if self.returns_list:
            return outputs
        if not outputs:
            return None
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _schema(self) -> str:
        parameters: list[str] = []
        may_omit = True
        for position, port in reversed(list(enumerate(self.op.inputs))):
            optional = port.kind in ("optional", "ignored")
            may_omit = may_omit and optional
            kind = "Tensor[]" if port.kind == "variadic" else "Tensor?" if optional else "Tensor"
            if position in self.shape_inputs and not self._for_tracer:
                kind = "SymInt[]"
            if position in self._updated:
                kind = f"Tensor(a{position}!)"
            parameters.insert(0, f"{kind} {_identifier(port.name)}{'=None' if may_omit else ''}")
        if self.attributes:
            parameters.append("*")
        for name, attribute in self.attributes.items():
            kind = attribute.type if attribute.kind == "scalar" else f"{attribute.type}[]"
            parameters.append(f"{kind} {name}" if attribute.required else f"{kind}? {name}=None")
        returned = self.op.outputs[len(self._updated) :]
        returns = "Tensor[]" if self.returns_list else f"({', '.join('Tensor' for _ in returned)})"
        return f"({', '.join(parameters)}) -> {returns}"
