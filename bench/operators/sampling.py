"""GridSample of volumes and the antialiased Resize, beside PyTorch's."""

from collections.abc import Iterator
from functools import partial

import torch
from common.jobs import operator_job
from torch.nn import functional

from operators.comparison import HALF_TOLERANCE, Comparison, Peer, extents, relative_error, unwritten


def grid_sample() -> Iterator[Comparison]:
    """A warp moves each voxel by up to one place, as in registration. A random grid has no locality at all."""
    usual = (2, 32, 16, 64, 64)
    for shape, kind in ((usual, "warp"), (usual, "random"), ((3, 19, 17, 61, 67), "warp"), ((20, *usual[1:]), "warp")):
        x = torch.randn(shape).half()
        grid = torch.rand(shape[0], *shape[2:], 3) * 2 - 1
        if kind == "warp":
            identity = functional.affine_grid(torch.eye(3, 4).expand(shape[0], 3, 4), list(shape), align_corners=False)
            grid = identity + grid * 2 / torch.tensor(shape[:1:-1])
        grid = grid.half()
        ours = operator_job("SampleGrid", {}, [x, grid], [unwritten(*shape)])
        ours()
        theirs = partial(functional.grid_sample, align_corners=False)
        error = relative_error(ours.outputs[0], theirs(x.float(), grid.float()))
        peers = {"PyTorch": Peer(partial(theirs, x, grid), 1)}
        yield Comparison(f"GridSample {extents(*shape)}, {kind}", ours, peers, error, HALF_TOLERANCE)


def resize_of(shape: tuple[int, int, int, int], size: tuple[int, int]) -> Comparison:
    """One axis after another, in lowering's order."""
    x = torch.rand(shape, dtype=torch.float16)
    narrow, y = unwritten(*shape[:3], size[1]), unwritten(*shape[:2], *size)
    attributes = {"mode": "linear", "antialias": 1, "exclude_outside": 1}
    first = operator_job("ResizeAxis", attributes | {"axis": 3, "size": size[1]}, [x], [narrow])
    second = operator_job("ResizeAxis", attributes | {"axis": 2, "size": size[0]}, [narrow], [y])

    def ours() -> None:
        first()
        second()

    ours()
    theirs = partial(functional.interpolate, size=size, mode="bilinear", antialias=True)
    title = f"Antialiased resize {extents(*shape)} to {extents(*size)}"
    peers = {"PyTorch": Peer(partial(theirs, x), 1)}
    return Comparison(title, ours, peers, relative_error(y, theirs(x.float())), HALF_TOLERANCE)


def resize() -> Iterator[Comparison]:
    yield resize_of((8, 3, 1080, 1920), (224, 224))
    yield resize_of((7, 3, 719, 1279), (299, 301))
    yield resize_of((80, 3, 1080, 1920), (224, 224))
