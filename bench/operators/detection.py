"""The operators of MMDeploy's detectors: RoIAlign from a pyramid, and rotated NMS."""

from collections.abc import Iterator

import torch
from common.jobs import Job, operator_job
from torchvision.ops import roi_align

from operators.comparison import HALF_TOLERANCE, Comparison, Peer, extents, relative_error, unwritten

STRIDES = [4, 8, 16, 32]


def pyramid_of(count: int, height: int, width: int) -> Comparison:
    """Faster R-CNN's. The peer is given each level's RoIs apart, and its results are not put back in order."""
    maps = [torch.randn(1, 256, height // stride, width // stride).half() for stride in STRIDES]
    sizes = 24 * 2 ** (torch.rand(count, 1) * 4) * (torch.rand(count, 2) + 0.5)
    corners = torch.rand(count, 2) * (torch.tensor([width, height]) - sizes)
    rois = torch.cat([torch.zeros(count, 1), corners, corners + sizes], 1).half()
    areas = (rois[:, 3:].float() - rois[:, 1:3].float()).prod(1)
    levels = (areas.sqrt() / 56 + 1e-6).log2().floor().clamp(0, 3)
    parts = [rois[levels == level] for level in range(4)]

    def theirs(dtype: torch.dtype = torch.float16) -> list[torch.Tensor]:
        return [
            roi_align(features.to(dtype), part.to(dtype), 7, 1 / stride, 0, aligned=True)
            for features, part, stride in zip(maps, parts, STRIDES, strict=True)
        ]

    attributes = {"featmap_strides": STRIDES, "pool_mode": 1, "sampling_ratio": 0, "aligned": 1}
    ours = operator_job("MMCVMultiLevelRoiAlign", attributes, [rois, *maps], [unwritten(count, 256, 7, 7)])
    ours()
    error = relative_error(ours.outputs[0][levels.argsort(stable=True)], torch.cat(theirs(torch.float32)))
    title = f"RoIAlign of {count} RoIs from the pyramid of {extents(height, width)}"
    return Comparison(title, ours, {"torchvision": Peer(theirs)}, error, HALF_TOLERANCE)


def pyramid() -> Iterator[Comparison]:
    yield pyramid_of(1000, 800, 1344)
    yield pyramid_of(317, 608, 928)
    yield pyramid_of(10000, 800, 1344)


def rotated_nms_of(batch: int, rows: int, objects: int, in_one_class: float) -> Comparison:
    """An aerial picture in fp32, with MMRotate's settings. PyTorch has no such NMS, so the peer ignores the angles."""
    things = torch.rand(batch, objects, 5) * torch.tensor([1024, 1024, 50, 20, 3.14]) + torch.tensor([0, 0, 15, 8, 0])
    owners = torch.randint(objects, (rows,))
    boxes = things[:, owners] + torch.randn(batch, rows, 5) * torch.tensor([2, 2, 3, 2, 0.05])
    labels = torch.randint(15, (objects,)) * (torch.rand(objects) >= in_one_class)
    scores = torch.eye(15)[labels[owners]] * torch.rand(batch, rows, 1)
    upright = torch.cat([boxes[..., :2] - boxes[..., 2:4] / 2, boxes[..., :2] + boxes[..., 2:4] / 2], -1)
    attributes = {"topk": 3000, "keep_topk": 2000, "score_threshold": 0.05, "iou_threshold": 0.1}
    attributes |= {"background_label_id": -1, "clip_boxes": 0}

    def job(name: str, given: torch.Tensor) -> Job:
        dets = unwritten(batch, 2000, given.shape[2] + 1, dtype=torch.float32).to(given.device)
        classes = unwritten(batch, 2000, dtype=torch.int32).to(given.device)
        return operator_job(name, attributes, [given, scores.to(given.device)], [dets, classes])

    ours, on_cpu = job("TRTBatchedRotatedNMS", boxes), job("TRTBatchedRotatedNMS", boxes.cpu())
    ours()
    on_cpu()
    title = f"Rotated NMS of {extents(batch, rows, 15)}, {objects} objects" + ", most of one class" * (in_one_class > 0)
    peers = {"opgraft's upright NMS": Peer(job("TRTBatchedNMS", upright))}
    return Comparison(title, ours, peers, relative_error(ours.outputs[0].cpu(), on_cpu.outputs[0]), 0)


def rotated_nms() -> Iterator[Comparison]:
    yield rotated_nms_of(1, 2000, 100, 0)
    yield rotated_nms_of(1, 2000, 200, 0.8)
    yield rotated_nms_of(1, 10007, 600, 0.8)
    yield rotated_nms_of(8, 10007, 600, 0)
