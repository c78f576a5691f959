"""Results in the types of the supervision library, which is imported when they are first asked for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from opgraft._core import Detection

if TYPE_CHECKING:
    import supervision


def to_supervision(detections: Sequence[Detection]) -> "supervision.Detections":
    """One image's detections, for supervision's trackers, zones and annotators. Names are in `data["class_name"]`."""
    import supervision

    return supervision.Detections(
        xyxy=np.array([each.box for each in detections], np.float32).reshape(-1, 4),
        confidence=np.array([each.score for each in detections], np.float32),
        class_id=np.array([each.class_id for each in detections], int),
        data={"class_name": np.array([each.name for each in detections], str)},
    )
