"""Detection as a step of Ray Data, for archives that one machine is too slow for. It needs `opgraft[ray]`."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import ray.data
from opgraft import _core

_FLOATS = pa.list_(pa.float32())
# Stated, so that files agree even where a whole batch has no detection or no error.
_DETECTIONS = pa.list_(
    pa.struct(
        {
            "class": pa.int32(),
            "name": pa.string(),
            "score": pa.float32(),
            "box": _FLOATS,
            "mask": pa.struct({"size": pa.list_(pa.int32()), "counts": pa.string()}),
            "keypoints": pa.list_(_FLOATS),
            "rotated": _FLOATS,
        }
    )
)


def photos(*folders: str | os.PathLike[str], per_block: int = 256) -> ray.data.Dataset:
    """The `path` of each image in the folders and below them, as `opgraft detect` finds them.

    Every worker must see the files at the same place. A block is what one worker takes at a time.
    """
    if per_block < 1:
        raise ValueError(f"per_block must be positive, but is {per_block}")
    for number, folder in enumerate(folders, 1):
        if not Path(folder).exists():  # It is not quoted, since it may be a URL with a password.
            raise _core.Error(f"folder {number} of {len(folders)} does not exist; for a URL, give Predictor `bytes`")
    paths = [os.fsencode(path) for path in _core.find_images([Path(folder).absolute() for folder in folders])]
    if not paths:
        raise _core.Error(f"there are no images in {', '.join(map(str, folders)) or 'an empty list'}")
    blocks = (paths[first : first + per_block] for first in range(0, len(paths), per_block))
    # A name that is not UTF-8 cannot be Arrow's text. With its bytes spelled out, it becomes a row with an error.
    texts = ([path.decode(errors="backslashreplace") for path in block] for block in blocks)
    return ray.data.from_arrow([pa.table({"path": block}) for block in texts])


def _record(detection: _core.Detection) -> dict[str, Any]:
    keypoints, rotated = detection.keypoints, detection.rotated
    return {
        "class": detection.class_id,
        "name": detection.name,
        "score": detection.score,
        "box": detection.box,
        "mask": detection.mask_rle,
        "keypoints": None if keypoints is None else keypoints.tolist(),
        "rotated": None if rotated is None else rotated.tolist(),
    }


class Predictor:
    """For `Dataset.map_batches` with `batch_format="pyarrow"`. Its arguments are those of `opgraft.Detector`.

    A row's photo is its `bytes` if there is such a column, and otherwise the file at its `path`. Each row comes back
    without its `bytes`, and with either its `detections` or the `error` that its photo gave.
    """

    def __init__(self, model: str | os.PathLike[str], **options: Any) -> None:
        self._detector = _core.Detector(model, **options)

    def __call__(self, batch: pa.Table) -> pa.Table:
        if not isinstance(batch, pa.Table):
            raise TypeError('give map_batches batch_format="pyarrow"')
        source = "bytes" if "bytes" in batch.column_names else "path"
        if source not in batch.column_names:
            raise ValueError(f"a batch needs the column 'path' or 'bytes', but has {batch.column_names}")
        rows = self._detect([photo or b"" for photo in batch[source].to_pylist()])
        detections = [None if isinstance(row, str) else [_record(each) for each in row] for row in rows]
        errors = [row if isinstance(row, str) else None for row in rows]
        kept = batch.select([name for name in batch.column_names if name not in ("bytes", "detections", "error")])
        kept = kept.append_column("detections", pa.array(detections, _DETECTIONS))
        return kept.append_column("error", pa.array(errors, pa.string()))

    def _detect(self, images: list[Any]) -> list[list[_core.Detection] | str]:
        try:
            return list(self._detector(images))
        except _core.Error as error:
            if len(images) > 1:
                middle = len(images) // 2
                return self._detect(images[:middle]) + self._detect(images[middle:])
            # If a blank picture fails too, the fault is the worker's, and must not be put down to every photo.
            self._detector(np.zeros((8, 8, 3), np.uint8))
            return [str(error)]
