"""Results in the types of the supervision library.

It and NumPy are imported when they are first asked for: the build imports opgraft, and has neither.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from opgraft._core import Detection

if TYPE_CHECKING:
    import numpy.typing as npt
    import supervision


def _stacked(detections: Sequence[Detection], member: str) -> "npt.NDArray[Any] | None":
    import numpy as np

    arrays = [getattr(each, member) for each in detections]
    present = [array for array in arrays if array is not None]
    if present and len(present) != len(arrays):
        raise ValueError(f"only some of the detections have `{member}`: convert each model's results on their own")
    return np.stack(present) if present else None


def to_supervision(detections: Sequence[Detection]) -> "supervision.Detections":
    """One image's detections, for supervision's annotators and zones, and for trackers.

    Its `data` has "class_name" and, where the model gives them, "keypoints" and the oriented boxes as "xyxyxyxy".
    """
    import numpy as np
    import supervision

    data = {
        "class_name": np.array([each.name for each in detections], str),
        "keypoints": _stacked(detections, "keypoints"),
        "xyxyxyxy": _stacked(detections, "corners"),
    }
    return supervision.Detections(
        xyxy=np.array([each.box for each in detections], np.float32).reshape(-1, 4),
        mask=_stacked(detections, "mask"),
        confidence=np.array([each.score for each in detections], np.float32),
        class_id=np.array([each.class_id for each in detections], int),
        data={key: values for key, values in data.items() if values is not None},
    )


def to_supervision_keypoints(detections: Sequence[Detection], min_score: float = 0.5) -> "supervision.KeyPoints":
    """One image's poses, for supervision's skeleton annotators. Points below `min_score` are marked as not visible."""
    import numpy as np
    import supervision

    if not detections:
        return supervision.KeyPoints.empty()
    points = _stacked(detections, "keypoints")
    if points is None:
        raise ValueError("the detections have no keypoints: they need a pose model")
    return supervision.KeyPoints(
        xy=points[..., :2].copy(),
        class_id=np.array([each.class_id for each in detections], int),
        keypoint_confidence=points[..., 2].copy(),
        detection_confidence=np.array([each.score for each in detections], np.float32),
        visible=points[..., 2] >= min_score,
        data={"class_name": np.array([each.name for each in detections], str)},
    )
