"""Sort, TopK and the scatters, beside PyTorch's."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import torch
from common.jobs import operator_job

from operators.comparison import HALF_TOLERANCE, Comparison, Peer, extents, relative_error, unwritten


def sort_of(rows: int, length: int, k: int) -> Comparison:
    """The error is the share of values and indices that differ from a stable sort's."""
    x = torch.randn(rows, length)
    outputs = [unwritten(rows, k, dtype=dtype) for dtype in (torch.float32, torch.int32)]
    ours = operator_job("Sort", {"axis": 1, "k": k}, [x], outputs)
    ours()
    expected = x.sort(descending=True, stable=True)
    error = max(float((a != b[:, :k]).float().mean()) for a, b in zip(outputs, expected, strict=True))
    theirs = partial(x.sort, descending=True) if k == length else partial(x.topk, k)
    title = f"{'Sort' if k == length else f'Top {k} of'} {extents(rows, length)}, fp32"
    return Comparison(title, ours, {"PyTorch": Peer(theirs, 1)}, error, 0)


def sort() -> Iterator[Comparison]:
    for rows, length in ((8, 100_000), (7, 77_773), (80, 100_000)):
        yield sort_of(rows, length, length)


def top_k() -> Iterator[Comparison]:
    for rows, length, k in ((8, 100_000, 5000), (7, 77_773, 4099), (80, 100_000, 5000)):
        yield sort_of(rows, length, k)


def scatter_of(count: int, width: int, rows: int, reduction: str, by_row: bool) -> Comparison:
    """ScatterND has an index for each row of the updates, and ScatterElements one for each element."""
    data, updates = torch.randn(rows, width).half(), torch.randn(count, width).half()
    targets = torch.randint(rows, (count, 1))
    indices = targets.expand(count, width) if by_row else targets.repeat(1, width)
    name, given = ("ScatterSlices", targets) if by_row else ("ScatterAlongAxis", indices)
    ours = operator_job(name, {"reduction": reduction}, [data, given.int(), updates], [unwritten(rows, width)])
    ours()
    reduce = {"add": "sum", "max": "amax"}[reduction]
    error = relative_error(ours.outputs[0], data.float().scatter_reduce(0, indices, updates.float(), reduce))
    peers = {"PyTorch": Peer(partial(data.scatter_reduce, 0, indices, updates, reduce), 1)}
    if by_row and reduction == "add":
        peers["PyTorch's index_add"] = Peer(partial(data.index_add, 0, targets[:, 0], updates), 1)
    title = f"Scatter{'ND' if by_row else 'Elements'} {reduction}, {extents(count, width)} into {rows} rows"
    return Comparison(title, ours, peers, error, HALF_TOLERANCE)


def scatter() -> Iterator[Comparison]:
    sizes = ((500_000, 64, 40_000), (333_331, 61, 29_989), (5_000_000, 64, 400_000))
    for size, reduction in product(sizes, ("add", "max")):
        yield scatter_of(*size, reduction, by_row=True)
    for reduction in ("add", "max"):
        yield scatter_of(*sizes[0], reduction, by_row=False)
