"""A row of the benchmark: some work, who does it, and how the result is judged."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from common.timing import Work


@dataclass(frozen=True)
class Peer:
    work: Work
    target: float | None = None
    """The least speed-up over it that opgraft aims for."""
    error: float | None = None
    """Its own, where the reference is not this peer."""


@dataclass(frozen=True)
class Comparison:
    title: str
    ours: Work
    peers: Mapping[str, Peer]
    error: float
    tolerance: float
    least_bytes: int | None = None
    """Each input read once and each output written once, for the share of the memory's bandwidth."""


HALF_TOLERANCE = 2e-3


def relative_error(actual: torch.Tensor, expected: torch.Tensor) -> float:
    """The largest difference, as a share of the largest expected value. NaN passes no tolerance."""
    return float((actual.to(expected.dtype) - expected).abs().max() / expected.abs().max())


def bytes_of(*tensors: torch.Tensor) -> int:
    return sum(tensor.nbytes for tensor in tensors)


def extents(*shape: int) -> str:
    return "\N{MULTIPLICATION SIGN}".join(map(str, shape))


def unwritten(*shape: int, dtype: torch.dtype = torch.float16) -> torch.Tensor:
    """An output in which an element that is left out shows."""
    return torch.full(shape, torch.nan if dtype.is_floating_point else -1, dtype=dtype)
