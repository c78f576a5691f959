"""Whether two contenders found the same detections."""

from collections.abc import Sequence

import torch


def detections(outputs: Sequence[torch.Tensor], image: int) -> torch.Tensor:
    """Rows of x1, y1, x2, y2, score, class."""
    counts, boxes, scores, classes = (output[image].float().cpu() for output in outputs[:4])
    rows = torch.column_stack([boxes, scores, classes])[: int(counts)]
    # At low thresholds NVIDIA's EfficientNMS counts rejected boxes, which it gives a score of -32768.
    return rows[rows[:, 4] > 0]


def share_in_common(
    first: Sequence[torch.Tensor], second: Sequence[torch.Tensor], pixels: float = 0, score: float = 0
) -> float:
    """The share of both sides' detections that the other has too, within the tolerances."""
    tolerance = torch.tensor([pixels] * 4 + [score, 0])
    matched = total = 0
    for image in range(len(first[0])):
        same = ((detections(first, image)[:, None] - detections(second, image)).abs() <= tolerance).all(dim=2)
        matched += int(same.any(dim=0).sum() + same.any(dim=1).sum())
        total += sum(same.shape)
    return round(matched / total, 4) if total else 1.0


def identical(first: Sequence[torch.Tensor], second: Sequence[torch.Tensor]) -> bool:
    return all(torch.equal(a.cpu(), b.cpu()) for a, b in zip(first, second, strict=True))
