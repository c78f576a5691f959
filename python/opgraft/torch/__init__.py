"""opgraft's operators as PyTorch operators."""

import functools
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from opgraft import _core
from opgraft.torch._export import register_symbolic, translation
from opgraft.torch._operator import Backward, Call, TorchOperator, inputs_with_role
from opgraft.torch._shape_inputs import either_form

__all__ = ["Backward", "Call", "Library", "load"]


class Library:
    """One library's operators as attributes, as in `ops.MYSELU(x)`. Iterating gives their names."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._operators: dict[str, TorchOperator] = {}
        declared = _core.operators(path)
        versions = Counter((op.domain, op.name) for op in declared)
        for op in declared:
            name = op.name if versions[op.domain, op.name] == 1 else f"{op.name}_v{op.version}"
            operator = TorchOperator(op, name, path)
            self._operators[operator.name] = operator
            setattr(self, operator.name, operator.overload)
            if operator.shape_inputs:
                traced = TorchOperator(op, f"{name}_for_tracer", path, for_tracer=True)
                register_symbolic(traced)
                setattr(self, operator.name, either_form(operator, traced))
            else:
                register_symbolic(operator)
            updated = inputs_with_role(op, "in_place")
            if updated and (op.domain, f"{name}_") not in versions:
                twin = TorchOperator(op, f"{name}_", path, updated=updated)
                setattr(self, twin.name, twin.overload)

    @property
    def translation_table(self) -> dict[Callable[..., Any], Callable[..., Any]]:
        """The `custom_translation_table` for `torch.onnx.export`. Join those of several libraries with `|`."""
        return {operator.overload: translation(operator) for operator in self._operators.values()}

    def __iter__(self) -> Iterator[str]:
        return iter(self._operators)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        known = ", ".join(vars(self).get("_operators", ()))
        raise AttributeError(f"the library has no operator '{name}'; it has {known}")

    def __reduce__(self) -> tuple[Any, ...]:
        return load, (self._path,)


_library_at = functools.cache(Library)


def load(library: str | os.PathLike[str] | None = None, *, backward: Mapping[str, Backward] | None = None) -> Library:
    """Registers each operator of `library`, or each built-in one, as `torch.ops.<domain>.<name>`.

    One that updates an input also has a `<name>_`, which does so in place.

    Inputs are positional and attributes are keywords. `backward` maps an operator's name to its gradient formula: a
    function of the Call and one gradient per output, which returns one gradient per input.
    """
    loaded = _library_at(Path(_core.library_path() if library is None else library).resolve())
    for name, formula in (backward or {}).items():
        if name not in loaded._operators:
            raise _core.Error(f"there is no operator '{name}' to give a backward; the library has {', '.join(loaded)}")
        loaded._operators[name].set_backward(formula)
    return loaded
