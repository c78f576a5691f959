"""Tiny segmentation, pose and oriented-box models, with the heads and outputs of Ultralytics' and of YOLOv5-seg."""

import math

import torch
from torch import nn
from toy_detectors import OWN_ANCHORS, STRIDES, Nms, Toy, cells

PROTOTYPES, POINTS, CLASSES = 6, 5, 3


def with_prototypes(toy):
    toy.prototypes = nn.Sequential(nn.Conv2d(3, PROTOTYPES, 4, 4), nn.AvgPool2d(3, 1, 1), nn.Tanh())


class TaskToy(Toy):
    """`task` is segment, pose or obb. `form` is v8, v26 (YOLO26's decoding), ranked (its end-to-end export) or nms."""

    def __init__(self, task, form="v8", classes=CLASSES, point_size=3):
        self.bins = 4 if form in ("v8", "nms") else 1
        super().__init__(
            [4 * self.bins, classes, {"segment": PROTOTYPES, "pose": POINTS * point_size}.get(task, 1)], classes
        )
        self.task, self.form, self.point_size = task, form, point_size
        with_prototypes(self)
        for head in self.heads:
            head[0].bias.data += 4  # Distances are positive.

    def metadata(self):
        more = {"kpt_shape": str([POINTS, self.point_size])} if self.task == "pose" else {}
        return {"task": self.task, "names": str({i: f"kind {i}" for i in range(self.classes)}), **more}

    def forward(self, x):
        heads = self.convolve(x)
        sides, logits, extra = (torch.cat([part.flatten(2) for part in parts], 2) for parts in zip(*heads, strict=True))
        if self.bins > 1:
            sides = (sides.view(sides.shape[0], 4, self.bins, -1).softmax(2) * torch.arange(4.0)[:, None]).sum(2)
        grids = [cells(head[0]).view(-1, 2) + 0.5 for head in heads]
        strides = torch.cat([torch.full_like(grid[:, 0], s) for grid, s in zip(grids, STRIDES, strict=True)])
        centres = torch.cat(grids).T
        shift, size = (sides[:, 2:] - sides[:, :2]) / 2, sides[:, 2:] + sides[:, :2]
        if self.task == "obb":
            extra = (extra.sigmoid() - 0.25) * math.pi if self.bins > 1 else extra
            dx, dy, cos, sin = shift[:, :1], shift[:, 1:], extra.cos(), extra.sin()
            shift = torch.cat([dx * cos - dy * sin, dx * sin + dy * cos], 1)
        if self.task == "pose":
            points = extra.view(extra.shape[0], POINTS, self.point_size, -1)
            places = 2 * points[:, :, :2] + centres - 0.5 if self.bins > 1 else points[:, :, :2] + centres
            points = [places * strides, points[:, :, 2:].sigmoid()][: self.point_size - 1]
            extra = torch.cat(points, 2).flatten(1, 2)
        middle, is_final = centres + shift, self.form in ("ranked", "nms")
        as_corners = is_final and self.task != "obb"
        boxes = torch.cat([middle - size / 2, middle + size / 2] if as_corners else [middle, size], 1) * strides
        output = torch.cat([boxes, logits.sigmoid(), extra], 1)
        if is_final:
            output = (self.ranked if self.form == "ranked" else self.suppressed)(output.transpose(1, 2))
        return (output, self.prototypes(x - 0.5)) if self.task == "segment" else output

    def ranked(self, rows):
        score, position = rows[..., 4 : 4 + self.classes].flatten(1).topk(300)
        rows = rows.gather(1, (position // self.classes)[..., None].expand(-1, -1, rows.shape[2]))
        label = (position % self.classes).float()
        return torch.cat([rows[..., :4], score[..., None], label[..., None], rows[..., 4 + self.classes :]], -1)

    def suppressed(self, rows):
        rows = rows[0]
        if self.task == "obb":
            return self.fast_nms(rows)
        score, label = rows[:, 4 : 4 + self.classes].max(1)
        keep = Nms.apply((rows[:, :4] + 1000 * label[:, None])[None], score[None, None], 0.25)[:, 2]
        rows = torch.cat([rows[:, :4], score[:, None], label[:, None].float(), rows[:, 4 + self.classes :]], 1)
        return torch.cat([rows[keep], torch.zeros(130, rows.shape[1])])[None, :130]

    def fast_nms(self, rows):
        score, label = rows[:, 4 : 4 + self.classes].max(1)
        score, order = (score * (score > 0.25)).topk(126)
        rows, label = rows[order], label[order].float()[:, None]
        x, y, w, h, angle = (rows[:, i : i + 1] for i in (0, 1, 2, 3, 4 + self.classes))
        c, s, p, q = angle.cos(), angle.sin(), w * w / 12, h * h / 12
        xx, yy, xy = (it + it.T for it in (p * c * c + q * s * s, p * s * s + q * c * c, (p - q) * c * s))
        dx, dy, det, root = x - x.T, y - y.T, xx * yy - xy * xy, w * h / 12
        far = (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / (4 * det) + (det / (4 * root * root.T)).log() / 2
        overlap = 1 - (1 - (-far.clamp(1e-7, 100)).exp() + 1e-7).sqrt()
        kept = ((overlap * (label == label.T)).triu(1) >= 0.45).sum(0) <= 0
        return torch.cat([rows[:, :4], (score * kept)[:, None], label, angle], 1)[None]


class AnchorMaskToy(Toy):
    """YOLOv5-seg."""

    task, form = "segment", "v5"

    def __init__(self):
        super().__init__([3 * (5 + CLASSES + PROTOTYPES)], CLASSES)
        with_prototypes(self)

    def metadata(self):
        return {"names": str({i: f"kind {i}" for i in range(CLASSES)})}

    def forward(self, x):
        rows = []
        all_anchors = torch.tensor(OWN_ANCHORS).float().view(3, 3, 1, 1, 2)
        for (plane,), stride, anchors in zip(self.convolve(x), STRIDES, all_anchors, strict=True):
            t = plane.view(plane.shape[0], 3, -1, *plane.shape[2:]).permute(0, 1, 3, 4, 2)
            xy, wh, scores, weights = t.split([2, 2, 1 + CLASSES, PROTOTYPES], -1)
            box = [(xy.sigmoid() * 2 - 0.5 + cells(plane)) * stride, (wh.sigmoid() * 2) ** 2 * anchors]
            rows.append(torch.cat([*box, scores.sigmoid(), weights], -1).flatten(1, 3))
        return torch.cat(rows, 1), self.prototypes(x - 0.5)
