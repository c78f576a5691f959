"""The selective scan, BEV pool and DCN at the shapes of published models, beside their plain PyTorch formulations."""

import math
from collections.abc import Iterator
from functools import partial

import torch
from common.jobs import operator_job
from torch.nn import functional

from operators.comparison import HALF_TOLERANCE, Comparison, Peer, bytes_of, extents, relative_error, unwritten

TARGET = 5


def plain_scan(*tensors: torch.Tensor) -> torch.Tensor:
    """In fp32, with all that does not depend on the state taken out of the loop."""
    u, delta, a, b, c, skip, bias, *gate = (tensor.float() for tensor in tensors)
    steps = functional.softplus(delta + bias[:, None])

    def by_time(tensor: torch.Tensor) -> torch.Tensor:
        return torch.unflatten(tensor.permute(2, 0, 1), 2, (b.shape[1], -1))[..., None].contiguous()

    decays = torch.exp(by_time(steps) * torch.unflatten(a, 0, (b.shape[1], -1)))
    states = by_time(steps * u) * b.permute(3, 0, 1, 2)[:, :, :, None].contiguous()
    lines = states.unbind()
    for earlier, state, decay in zip(lines, lines[1:], decays[1:], strict=False):
        state.addcmul_(earlier, decay)
    y = (states * c.permute(3, 0, 1, 2)[:, :, :, None]).sum(-1).flatten(2).permute(1, 2, 0) + skip[:, None] * u
    return y * functional.silu(gate[0]) if gate else y


def scan_of(title: str, shape: tuple[int, int, int], states: int, groups: int = 1, gated: bool = True) -> Comparison:
    """A and the steps are as Mamba initialises them."""
    batch, channels, length = shape
    u, delta, z = (torch.randn(shape).half() for _ in range(3))
    b, c = (torch.randn(batch, groups, states, length).half() for _ in range(2))
    a = -torch.arange(1.0, states + 1).repeat(channels, 1)
    bias = torch.empty(channels).uniform_(math.log(1e-3), math.log(0.1))
    inputs = [u, delta, a, b, c, torch.randn(channels), bias] + [z] * gated
    y = unwritten(*shape)
    ours = operator_job("SelectiveScan", {"delta_softplus": 1}, inputs, [y])
    ours()
    peers = {"plain PyTorch": Peer(partial(plain_scan, *inputs), TARGET)}
    title = f"Selective scan, {title}{extents(*shape)}, N = {states}"
    return Comparison(title, ours, peers, relative_error(y, plain_scan(*inputs)), HALF_TOLERANCE, bytes_of(*inputs, y))


def selective_scan() -> Iterator[Comparison]:
    yield scan_of("Mamba-130M: ", (1, 1536, 2048), 16)
    yield scan_of("VMamba-T: ", (32, 384, 3136), 1, groups=4, gated=False)
    yield scan_of("", (3, 771, 1001), 13)
    yield scan_of("", (10, 1536, 2048), 16)


def cells_of_frustums(cameras: int, depths: int, height: int, width: int, side: int) -> torch.Tensor:
    """A ring of cameras that see 65 degrees across and 60 m far, over a square of 102.4 m. -1 is outside it."""
    heading = torch.arange(cameras).view(-1, 1, 1, 1) * 2 * math.pi / cameras
    distance = (1 + 59 * torch.arange(depths) / depths).view(-1, 1, 1)
    up = 1.5 + distance * torch.linspace(0.13, -0.33, height).view(-1, 1)
    sideways = distance * torch.linspace(-0.64, 0.64, width)
    x = (distance + 1) * heading.cos() - sideways * heading.sin()
    y = (distance + 1) * heading.sin() + sideways * heading.cos()
    column, row = (((metres / 102.4 + 0.5) * side).floor().long() for metres in (x, y))
    inside = (column >= 0) & (column < side) & (row >= 0) & (row < side) & (up > -5) & (up < 3)
    return torch.where(inside, row * side + column, -1)


def bev_pool_of(title: str, shape: tuple[int, int, int, int], channels: int, side: int) -> Comparison:
    cameras, _, height, width = shape
    depth = torch.randn(shape).softmax(1).half()
    feat = torch.randn(cameras, height, width, channels).half()
    cells, ranks_depth = cells_of_frustums(*shape, side).flatten().sort(stable=True)
    ranks_bev, ranks_depth = cells[cells >= 0], ranks_depth[cells >= 0]
    ranks_feat = ranks_depth // depth[0].numel() * height * width + ranks_depth % (height * width)
    lengths = torch.unique_consecutive(ranks_bev, return_counts=True)[1]
    indices = [each.int() for each in (ranks_depth, ranks_feat, ranks_bev, lengths.cumsum(0) - lengths, lengths)]

    def plain(depth: torch.Tensor, feat: torch.Tensor) -> torch.Tensor:
        weighted = depth.view(-1, 1)[ranks_depth] * feat.view(-1, channels)[ranks_feat]
        return feat.new_zeros(side * side, channels).index_add_(0, ranks_bev, weighted).view(1, side, side, channels)

    y = unwritten(1, side, side, channels)
    ours = operator_job("bev_pool_v2", {"out_height": side, "out_width": side}, [depth, feat, *indices], [y])
    ours()
    peers = {"plain PyTorch": Peer(partial(plain, depth, feat), TARGET)}
    title = f"BEV pool, {title}{len(ranks_bev):,} points into {extents(side, side, channels)}"
    # Of ranks_bev only a value for each interval is needed, and of the depths only one for each point.
    least_bytes = bytes_of(feat, y, *indices[:2]) + 3 * indices[-1].nbytes + len(ranks_bev) * depth.element_size()
    error = relative_error(y, plain(depth.float(), feat.float()))
    return Comparison(title, ours, peers, error, HALF_TOLERANCE, least_bytes)


def bev_pool() -> Iterator[Comparison]:
    yield bev_pool_of("BEVDet-R50: ", (6, 59, 16, 44), 64, 128)
    yield bev_pool_of("", (5, 61, 17, 45), 61, 131)
    yield bev_pool_of("", (6, 148, 32, 88), 64, 256)


def plain_dcn(x: torch.Tensor, offset: torch.Tensor, mask: torch.Tensor, groups: int) -> torch.Tensor:
    """Of 3 by 3 taps, through grid_sample."""
    batch, height, width, _ = x.shape
    columns, rows, near = (torch.arange(count, dtype=x.dtype) for count in (width, height, 3))
    centres = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=-1).view(-1, 1, 1, 2)
    places = centres + (torch.cartesian_prod(near, near) - 0.5) + offset.view(batch, -1, groups, 9, 2)
    grid = places * torch.stack([columns.new_full((), 2 / width), rows.new_full((), 2 / height)]) - 1
    planes = x.permute(0, 3, 1, 2).reshape(batch * groups, -1, height, width)
    samples = functional.grid_sample(planes, grid.transpose(1, 2).flatten(0, 1), align_corners=False)
    weights = mask.view(batch, -1, groups, 9).transpose(1, 2).reshape(batch * groups, 1, -1, 9)
    return (samples * weights).sum(-1).view(batch, -1, height, width).permute(0, 2, 3, 1).contiguous()


def dcn_of(title: str, shape: tuple[int, int, int, int], groups: int, version: int = 3) -> Comparison:
    """Offsets have a deviation of one pixel."""
    x = torch.randn(shape).half()
    offset = torch.randn(*shape[:3], groups, 18).half()
    mask = torch.randn(*shape[:3], groups, 9).softmax(-1).half()
    inputs = [x, offset.flatten(3), mask.flatten(3)]
    if version == 4:
        inputs[1:] = [functional.pad(torch.cat([offset, mask], dim=-1).flatten(3), (0, -27 * groups % 8))]
    y = unwritten(*shape)
    attributes = {"group": groups, "group_channels": shape[3] // groups}
    ours = operator_job("TRTDCNv3" if version == 3 else "DCNv4", attributes, inputs, [y])
    ours()
    error = relative_error(y, plain_dcn(x.float(), offset.float(), mask.float(), groups))
    peers = {"plain PyTorch": Peer(partial(plain_dcn, x, offset, mask, groups), TARGET)}
    title = f"DCNv{version}, {title}{extents(*shape)}, {groups} groups"
    return Comparison(title, ours, peers, error, HALF_TOLERANCE, bytes_of(*inputs, y))


def dcn() -> Iterator[Comparison]:
    yield dcn_of("InternImage-T: ", (1, 200, 320, 64), 4)
    yield dcn_of("InternImage-T: ", (1, 50, 80, 256), 16)
    yield dcn_of("", (3, 101, 167, 65), 5)
    yield dcn_of("", (10, 200, 320, 64), 4)
    yield dcn_of("FlashInternImage-T: ", (1, 200, 320, 64), 4, version=4)
