"""Deformable attention as each family of detectors writes it in PyTorch."""

import torch
from torch.nn import functional

HEADS, CHANNELS, QUERIES = 2, 4, 7
WIDTH = HEADS * CHANNELS
# Each family's points for each level.
FAMILIES = {"deformable-detr": (2, 2), "rf-detr": (3,), "rt-detr-v2": (3, 1), "d-fine": (1, 2)}


class Attention(torch.nn.Module):
    def __init__(self, family, **sampling):
        super().__init__()
        self.family, self.points = family, FAMILIES[family]
        self.sampling = {"align_corners": False} | sampling
        self.project = torch.nn.Linear(WIDTH, WIDTH)
        self.offsets = torch.nn.Linear(WIDTH, HEADS * sum(self.points) * 2)
        self.scores = torch.nn.Linear(WIDTH, HEADS * sum(self.points))
        self.finish = torch.nn.Linear(WIDTH, WIDTH)

    def maps(self, value, sides):
        batch = value.shape[0]
        areas = [height * width for height, width in sides]
        if self.family == "deformable-detr":
            parts = [part.flatten(2).transpose(1, 2) for part in value.view(batch, -1, HEADS, CHANNELS).split(areas, 1)]
        elif self.family == "rf-detr":
            parts = value.transpose(1, 2).contiguous().view(batch, HEADS, CHANNELS, -1).split(areas, 3)
        else:
            value = value.view(batch, -1, HEADS, CHANNELS).permute(0, 2, 3, 1)
            parts = (value.flatten(0, 1) if self.family == "rt-detr-v2" else value).split(areas, -1)
        return [part.reshape(batch * HEADS, CHANNELS, *side) for part, side in zip(parts, sides, strict=True)]

    def forward(self, image, query):
        batch = query.shape[0]
        levels = [image, image[:, :, ::2, ::2]][: len(self.points)]
        value = self.project(torch.cat([level.flatten(2).transpose(1, 2) for level in levels], 1))
        maps = self.maps(value, [level.shape[2:] for level in levels])
        locations = 0.5 + self.offsets(query).view(batch, QUERIES, HEADS, -1, 2) * 0.7
        weights = self.scores(query).view(batch, QUERIES, HEADS, -1).softmax(-1)
        if self.family.endswith("detr"):
            grids = 2 * locations.view(batch, QUERIES, HEADS, len(maps), -1, 2) - 1
            grids = [grids[:, :, :, level].transpose(1, 2).flatten(0, 1) for level in range(len(maps))]
            weights = weights.view(batch, QUERIES, HEADS, len(maps), -1)
        else:
            grids = (2 * locations - 1).permute(0, 2, 1, 3, 4).flatten(0, 1).split(self.points, -2)
        samples = [functional.grid_sample(*pair, **self.sampling) for pair in zip(maps, grids, strict=True)]
        joined = torch.stack(samples, -2).flatten(-2) if self.family.endswith("detr") else torch.cat(samples, -1)
        summed = (joined * weights.transpose(1, 2).reshape(batch * HEADS, 1, QUERIES, -1)).sum(-1)
        return self.finish(summed.view(batch, WIDTH, QUERIES).transpose(1, 2))


def inputs(batch=2, sides=(6, 10)):
    seed = torch.Generator().manual_seed(batch)
    return torch.randn(batch, WIDTH, *sides, generator=seed), torch.randn(batch, QUERIES, WIDTH, generator=seed)


def export(path, family, *, dynamo=False, dynamic="", half=False, **sampling):
    """`dynamic` is empty, "batch" or "all". Returns the module, in float32."""
    torch.manual_seed(0)
    module = Attention(family, **sampling).eval().requires_grad_(False)
    axes = {"image": {0: "batch"} | ({2: "height", 3: "width"} if dynamic == "all" else {}), "query": {0: "batch"}}
    options = {"dynamic_shapes" if dynamo else "dynamic_axes": axes} if dynamic else {}
    example = tuple(each.half() if half else each for each in inputs())
    names = {"input_names": list(axes), "output_names": ["y"]}
    torch.onnx.export(
        module.half() if half else module, example, path, dynamo=dynamo, verbose=False, **names, **options
    )
    return module.float()
