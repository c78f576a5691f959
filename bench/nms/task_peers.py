"""The steps of Ultralytics' post-processing in plain PyTorch, from an export's outputs to results in host memory."""

import torch
import torchvision
from models import to_corners

SCORE, IOU, KEEP = 0.25, 0.7, 300
CLASS_SHIFT = 7680


def probiou(boxes: torch.Tensor) -> torch.Tensor:
    """Of every pair."""
    x, y, width, height, angle = boxes.unbind(1)
    along, across, cos, sin = width**2 / 12, height**2 / 12, angle.cos(), angle.sin()
    own = along * cos**2 + across * sin**2, along * sin**2 + across * cos**2, (along - across) * cos * sin
    xx, yy, xy = (part[:, None] + part for part in own)
    dx, dy, determinant, root = x[:, None] - x, y[:, None] - y, xx * yy - xy**2, (along * across).sqrt()
    distance = (yy * dx**2 + xx * dy**2 - 2 * xy * dx * dy) / (4 * determinant + 1e-7)
    distance += (determinant / (4 * root[:, None] * root + 1e-7) + 1e-7).log() / 2
    return 1 - (1 - (-distance.clamp(1e-7, 100)).exp() + 1e-7).sqrt()


def suppress(output: torch.Tensor, classes: int, oriented: bool) -> torch.Tensor:
    """Rows of a box, a score, a class and the task's values."""
    rows = output[0].T[output[0, 4 : 4 + classes].amax(0) > SCORE]
    score, label = rows[:, 4 : 4 + classes].max(1, keepdim=True)
    boxes, extra = rows[:, :4] if oriented else to_corners(rows[:, :4]), rows[:, 4 + classes :]
    if oriented:
        order = score[:, 0].argsort(descending=True)
        overlaps = probiou(torch.cat([boxes[:, :2] + label * CLASS_SHIFT, boxes[:, 2:], extra], 1)[order])
        kept = order[(overlaps.triu_(1) > IOU).sum(0) == 0]
    else:
        kept = torchvision.ops.nms(boxes + label * CLASS_SHIFT, score[:, 0], IOU)
    return torch.cat([boxes, score, label, extra], 1)[kept[:KEEP]]


def postprocess(
    task: str, outputs: list[torch.Tensor], classes: int, side: int, size: tuple[int, int]
) -> list[torch.Tensor]:
    """`size` is the photo's width and height, and `side` that of the network's input."""
    rows = suppress(outputs[0], classes, task == "obb")
    gain = side / max(size)
    border = [round(side - extent * gain) // 2 for extent in size]

    def to_photo(points: torch.Tensor) -> None:
        for axis in range(2):
            points[..., axis].sub_(border[axis]).div_(gain).clamp_(0, size[axis])

    if task == "obb":
        to_photo(rows[:, :2])
        rows[:, 2:4] /= gain
        return [rows.cpu()]
    to_photo(torch.unflatten(rows[:, :4], 1, (2, 2)))
    if task == "pose":
        to_photo(torch.unflatten(rows[:, 6:], 1, (-1, 3)))
        return [rows.cpu()]

    prototypes = outputs[1][0]
    logits = torch.unflatten(rows[:, 6:] @ prototypes.flatten(1), 1, prototypes.shape[1:])
    left, top = (pixels * prototypes.shape[1] // side for pixels in border)
    logits = logits[None, :, top : logits.shape[1] - top, left : logits.shape[2] - left]
    masks = torch.nn.functional.interpolate(logits, size[::-1], mode="bilinear")[0] > 0
    x1, y1, x2, y2 = rows[:, :4, None, None].unbind(1)
    x, y = (torch.arange(extent, device=rows.device) for extent in size)
    masks &= (x >= x1) & (x < x2) & (y[:, None] >= y1) & (y[:, None] < y2)
    return [rows[:, :6].cpu(), masks.cpu()]
