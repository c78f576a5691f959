"""Tiny PyTorch detectors whose heads and outputs are those of each family.

A toy's `truth` decodes its convolutions in a way of its own, into corners in pixels and a score per class, so that
expected detections owe nothing to the exported graph or to opgraft.
"""

import warnings

import numpy as np
import onnx
import torch
from torch import nn

WIDTH, HEIGHT = 96, 64
STRIDES = (8, 16, 32)
YOLOV5_ANCHORS = [10, 13, 16, 30, 33, 23, 30, 61, 62, 45, 59, 119, 116, 90, 156, 198, 373, 326]
OWN_ANCHORS = [5, 7, 9, 6, 12, 13, 14, 22, 25, 17, 24, 26, 31, 45, 50, 33, 61, 58]


def cells(feature):
    """The x, y of each cell: [H,W,2]."""
    rows, columns = torch.meshgrid(torch.arange(feature.shape[2]), torch.arange(feature.shape[3]), indexing="ij")
    return torch.stack([columns, rows], -1).float()


def corners(boxes):
    return torch.cat([boxes[..., :2] - boxes[..., 2:4] / 2, boxes[..., :2] + boxes[..., 2:4] / 2], -1)


class Toy(nn.Module):
    """A feature map per stride, and on each a convolution per entry of `channels`."""

    def __init__(self, channels, classes):
        super().__init__()
        torch.manual_seed(0)
        self.classes = classes
        self.stems = nn.ModuleList(nn.Conv2d(3, 8, stride, stride) for stride in STRIDES)
        self.heads = nn.ModuleList(nn.ModuleList(nn.Conv2d(8, n, 1) for n in channels) for _ in STRIDES)

    def convolve(self, x):
        features = [torch.tanh(4 * stem(x)) for stem in self.stems]
        return [[convolution(2 * f) for convolution in head] for f, head in zip(features, self.heads, strict=True)]


class AnchorToy(Toy):
    """YOLOv5 and v7. `form` is decoded, in_place, with_heads, lite, raw, raw_sigmoid or planes."""

    def __init__(self, form="decoded", anchors=OWN_ANCHORS, classes=3, extra=0, after=None):
        super().__init__([3 * (5 + classes + extra)], classes)
        self.form, self.after = form, after or (lambda rows: rows)
        self.anchors = torch.tensor(anchors).float().view(3, 3, 1, 1, 2)

    def forward(self, x):
        planes = [head[0] for head in self.convolve(x)]
        if self.form == "planes":
            return tuple(reversed(planes))
        raw = [p.view(p.shape[0], 3, -1, *p.shape[2:]).permute(0, 1, 3, 4, 2) for p in planes]
        if self.form.startswith("raw"):
            return tuple(r.sigmoid() if self.form == "raw_sigmoid" else r for r in raw)
        rows = []
        for r, plane, stride, anchors in zip(raw, planes, STRIDES, self.anchors, strict=True):
            y = r.sigmoid()
            xy, wh = (y[..., :2] * 2 - 0.5 + cells(plane)) * stride, (y[..., 2:4] * 2) ** 2 * anchors
            if self.form == "in_place":
                y[..., :2], y[..., 2:4] = xy, wh
            elif self.form != "lite":
                y = torch.cat([xy, wh, y[..., 4:]], -1)
            rows.append(y.reshape(y.shape[0], -1, y.shape[-1]))
        output = self.after(torch.cat(rows, 1))
        return (output, *raw) if self.form == "with_heads" else output

    def truth(self, x, darknet=False):
        rows = []
        for (plane,), stride, anchors in zip(self.convolve(x), STRIDES, self.anchors, strict=True):
            for t, anchor in zip(plane.permute(0, 2, 3, 1).chunk(3, -1), anchors, strict=True):
                s = t.sigmoid()
                xy = cells(plane) + (s[..., :2] if darknet else 2 * s[..., :2] - 0.5)
                wh = t[..., 2:4].exp() if darknet else 4 * s[..., 2:4] ** 2
                scores = s[..., 4:5] * s[..., 5 : 5 + self.classes]
                rows.append(torch.cat([xy * stride, wh * anchor, scores], -1).flatten(1, 2))
        rows = torch.cat(rows, 1)
        return corners(rows), rows[..., 4:]


class YoloxToy(Toy):
    def __init__(self, decoded=False, classes=3, after=None):
        super().__init__([4, 1, classes], classes)
        self.decoded, self.after = decoded, after or (lambda rows: rows)

    def forward(self, x):
        heads = self.convolve(x)
        planes = [torch.cat([box, present.sigmoid(), classes.sigmoid()], 1) for box, present, classes in heads]
        rows = torch.cat([plane.flatten(2) for plane in planes], 2).permute(0, 2, 1)
        if self.decoded:
            grid = torch.cat([cells(plane).view(-1, 2) for plane in planes])
            strides = torch.cat(
                [torch.full_like(cells(p).view(-1, 2), s) for p, s in zip(planes, STRIDES, strict=True)]
            )
            rows = torch.cat([(rows[..., :2] + grid) * strides, rows[..., 2:4].exp() * strides, rows[..., 4:]], -1)
        return self.after(rows)

    def truth(self, x):
        rows = []
        for head, stride in zip(self.convolve(x), STRIDES, strict=True):
            box, present, classes = (part.permute(0, 2, 3, 1) for part in head)
            parts = [(box[..., :2] + cells(head[0])) * stride, box[..., 2:].exp() * stride]
            rows.append(torch.cat([*parts, present.sigmoid() * classes.sigmoid()], -1).flatten(1, 2))
        rows = torch.cat(rows, 1)
        return corners(rows), rows[..., 4:]


class Nms(torch.autograd.Function):
    """Exports as ONNX's NonMaxSuppression. Only the trace runs `forward`, so any rows will do."""

    @staticmethod
    def forward(context, boxes, scores, least):
        return torch.zeros(2, 3, dtype=torch.long)

    @staticmethod
    def symbolic(graph, boxes, scores, least):
        limits = (graph.op("Constant", value_t=torch.tensor([value])) for value in (300, 0.45, least))
        return graph.op("NonMaxSuppression", boxes, scores, *limits)


class DistanceToy(Toy):
    """YOLOv6, v8 and later. `form` is v8, v6, dual, corners, segment, ranked, nms or flat_nms."""

    def __init__(self, form="v8", bins=4, classes=3, extra=0, after=None, rounded=False, least_score=0.0, masked=False):
        super().__init__([4 * bins, classes, *([extra] if extra else [])], classes)
        self.form, self.bins, self.after = form, bins, after or (lambda output: output)
        self.least_score, self.masked = least_score, masked
        self.projection = nn.Conv2d(bins, 1, 1, bias=False)
        self.worth = (torch.arange(bins) / 0.3).round() * 0.3 if rounded else torch.arange(bins).float()
        self.projection.weight.data = self.worth.view(1, bins, 1, 1)
        if bins == 1:
            for head in self.heads:
                head[0].bias.data += 4  # Distances are positive.

    def forward(self, x):
        heads = self.convolve(x)
        sides, logits, *extra = (
            torch.cat([part.flatten(2) for part in parts], 2) for parts in zip(*heads, strict=True)
        )
        if self.bins > 1:
            weights = sides.view(sides.shape[0], 4, self.bins, -1).transpose(2, 1).softmax(1)
            sides = self.projection(weights).view(sides.shape[0], 4, -1)
        grids = [cells(head[0]).view(-1, 2) + 0.5 for head in heads]
        strides = torch.cat([torch.full_like(grid[:, 0], s) for grid, s in zip(grids, STRIDES, strict=True)])
        low, high = torch.cat(grids).T - sides[:, :2], torch.cat(grids).T + sides[:, 2:]
        centred = self.form in ("v8", "v6", "dual", "segment")
        boxes = torch.cat([(low + high) / 2, high - low] if centred else [low, high], 1) * strides
        scores = logits.sigmoid()
        if self.form == "v6":
            return torch.cat([boxes, torch.ones_like(boxes[:, :1]), scores], 1).transpose(1, 2)
        if self.form == "ranked":
            return self.after(best_pairs(boxes.transpose(1, 2), scores.transpose(1, 2), 50))
        if self.form.endswith("nms"):
            return self.with_nms(boxes.transpose(1, 2), scores.transpose(1, 2))
        output = self.after(torch.cat([boxes, scores, *(part.sigmoid() for part in extra)], 1))
        if self.form == "segment":
            return output, self.stems[0](x)
        return (output * 0.5, output) if self.form == "dual" else output

    def with_nms(self, boxes, scores):
        images = []
        for image in range(len(boxes)):
            score, label = scores[image].max(1)
            box, least = boxes[image], self.least_score
            if self.masked:  # As Ultralytics does.
                passing = score > least
                box, score, label, least = box[passing], score[passing], label[passing], 0.0
            keep = Nms.apply((box + 1000 * label[:, None])[None], score[None, None], least)[:, 2]
            box, score, label = box[keep], score[keep, None], label[keep, None].float()
            if self.form == "flat_nms":
                images.append(torch.cat([torch.full_like(score, image), box, label, score], 1))
            else:
                images.append(torch.cat([torch.cat([box, score, label], 1), torch.zeros(130, 6)])[:130])
        return torch.cat(images) if self.form == "flat_nms" else torch.stack(images)

    def truth(self, x):
        boxes, scores = [], []
        for (sides, logits, *_), stride in zip(self.convolve(x), STRIDES, strict=True):
            centres = cells(sides) + 0.5
            d = sides.permute(0, 2, 3, 1).unflatten(-1, (4, self.bins))
            d = (d.softmax(-1) * self.worth if self.bins > 1 else d).sum(-1)
            boxes.append(torch.cat([centres - d[..., :2], centres + d[..., 2:]], -1).flatten(1, 2) * stride)
            scores.append(logits.permute(0, 2, 3, 1).flatten(1, 2).sigmoid())
        return torch.cat(boxes, 1), torch.cat(scores, 1)


def best_pairs(boxes, scores, count):
    score, position = scores.flatten(1).topk(count)
    chosen = boxes.gather(1, (position // scores.shape[2])[..., None].expand(-1, -1, 4))
    return torch.cat([chosen, score[..., None], (position % scores.shape[2])[..., None].float()], -1)


class DetrToy(Toy):
    """`form` is scores, ranked, original or logits."""

    def __init__(self, form, sampling=True, classes=3):
        super().__init__([4, classes], classes)
        self.form, self.sampling = form, sampling

    def queries(self, x):
        box, logits = self.convolve(x)[1]
        if self.sampling:
            where = box[:, :2].tanh().permute(0, 2, 3, 1)
            logits = nn.functional.grid_sample(logits, where, align_corners=False)
        box, logits = box.flatten(2).transpose(1, 2), logits.flatten(2).transpose(1, 2)
        order = logits.max(-1).values.topk(20).indices[..., None]
        return box.gather(1, order.expand(-1, -1, 4)).sigmoid(), logits.gather(1, order.expand(-1, -1, self.classes))

    def forward(self, x, sizes=None):
        boxes, logits = self.queries(x)
        if self.form == "logits":
            return boxes, logits
        if self.form == "scores":
            return torch.cat([boxes, logits.sigmoid()], -1)
        if self.form == "ranked":
            return best_pairs(boxes, logits.sigmoid(), 60)
        rows = best_pairs(corners(boxes) * sizes.repeat(1, 2)[:, None], logits.sigmoid(), 60)
        return rows[..., 5].long(), rows[..., :4], rows[..., 4]

    def truth(self, x):
        boxes, logits = self.queries(x)
        return corners(boxes) * torch.tensor([WIDTH, HEIGHT] * 2), logits.sigmoid()


def pictures(count):
    return np.random.default_rng(1).random((count, 3, HEIGHT, WIDTH), dtype=np.float32)


def export(toy, path, metadata=None, batch=1, opset=17, dynamic=False, outputs=None):
    inputs = {"images": torch.from_numpy(pictures(batch))}
    if getattr(toy, "form", "") == "original":
        inputs["orig_target_sizes"] = torch.tensor([[WIDTH, HEIGHT]])
    axes = {"images": {0: "batch", 2: "height", 3: "width"}} if dynamic else None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        options = {"input_names": list(inputs), "output_names": outputs, "opset_version": opset, "dynamic_axes": axes}
        torch.onnx.export(toy.eval(), tuple(inputs.values()), path, dynamo=False, **options)
    model = onnx.load(path)
    onnx.helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    return path


def truth(toy, images, **options):
    with torch.no_grad():
        boxes, scores = toy.truth(torch.from_numpy(images), **options)
    return boxes.numpy(), scores.numpy()
