"""Calls an operator that has shape inputs, given as lists or as tensors.

torch.compile and torch.export follow a list of symbolic integers, but TorchScript's tracer follows only tensors. The
operator is therefore registered in both forms.
"""

from collections.abc import Callable
from typing import Any

import torch
from opgraft.torch._operator import TorchOperator


def _as_tensor(values: Any) -> Any:
    if isinstance(values, torch.Tensor):
        return values
    return torch.stack([each if isinstance(each, torch.Tensor) else torch.full((), each) for each in values])


def _as_list(values: Any) -> Any:
    return values.tolist() if isinstance(values, torch.Tensor) else values


def either_form(with_lists: TorchOperator, with_tensors: TorchOperator) -> Callable[..., Any]:
    positions, eager, traced = with_lists.shape_inputs, with_lists.overload, with_tensors.overload

    def call(*arguments: Any, **keywords: Any) -> Any:
        is_tracing = torch.jit.is_tracing()  # type: ignore[attr-defined,no-untyped-call]
        overload, convert = (traced, _as_tensor) if is_tracing else (eager, _as_list)
        return overload(*(convert(each) if i in positions else each for i, each in enumerate(arguments)), **keywords)

    return call
