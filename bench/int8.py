"""What INT8 costs in mAP and gains in time: python bench/int8.py DATA WORK MODEL... [--engines]

DATA has coco/images and coco/labels. Each model is calibrated on one half of the photos and scored on the other, for
four ways of halving them. With --engines, the first of those is also built, scored and timed beside fp16.
"""

import argparse
import contextlib
import io
from pathlib import Path
from typing import Any

import opgraft
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

VALIDATING: dict[str, Any] = {"score": 0.001, "iou": 0.65, "multi_label": True}
Results = dict[Path, list[opgraft.Detection]]


def labels_of(photo: Path) -> list[dict[str, Any]]:
    across, down = Image.open(photo).size
    file = photo.parents[1] / "labels" / f"{photo.stem}.txt"
    rows = [map(float, line.split()) for line in file.read_text().splitlines()] if file.exists() else []
    return [
        {"category_id": int(label), "bbox": [(x - w / 2) * across, (y - h / 2) * down, w * across, h * down]}
        for label, x, y, w, h in rows
    ]


def mean_average_precision(results: Results, photos: list[Path]) -> float:
    labels: list[dict[str, Any]] = [
        label | {"image_id": number} for number, photo in enumerate(photos) for label in labels_of(photo)
    ]
    for number, label in enumerate(labels, 1):
        label.update(id=number, iscrowd=0, area=label["bbox"][2] * label["bbox"][3])
    found: Any = [
        {"image_id": number, "category_id": each.class_id, "score": each.score, "bbox": [x1, y1, x2 - x1, y2 - y1]}
        for number, photo in enumerate(photos)
        for each in results[photo]
        for x1, y1, x2, y2 in [each.box]
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        truth: Any = COCO()
        images, categories = ([{"id": number} for number in range(count)] for count in (len(photos), 80))
        truth.dataset = {"info": {}, "images": images, "categories": categories, "annotations": labels}
        truth.createIndex()
        evaluation = COCOeval(truth, truth.loadRes(found), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return float(evaluation.stats[0])


def detect(model: Path, photos: list[Path], **options: Any) -> Results:
    return dict(zip(photos, opgraft.Detector(model, **options)(photos), strict=True))


def build(model: opgraft.Model, engine: Path) -> Path:
    """An engine from an earlier run is kept."""
    if not engine.exists():
        print(f"  {engine.name}: {opgraft.build(model, engine, fp16=True, timing_cache=engine.with_name('timings'))}")
    return engine


def time_engines(models: dict[str, Path], batch: int, work: Path) -> None:
    import torch
    from common.jobs import engine_job
    from common.timing import time_on_gpu

    jobs = {}
    for title, path in models.items():
        model = opgraft.convert(path, batch=batch)
        (image,) = model.inputs
        shape: Any = image.shape
        engine = build(model, work / f"{path.stem}-batch{batch}.engine")
        jobs[title] = engine_job(engine, {image.name: torch.rand(shape, device="cuda")})
    print(f"  microseconds at batch {batch}: {time_on_gpu(jobs)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--engines", action="store_true")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    photos = sorted((arguments.data / "coco/images").iterdir())
    middle = len(photos) // 2
    halves = {"first": photos[:middle], "last": photos[middle:], "even": photos[::2], "odd": photos[1::2]}

    for model in arguments.models:
        exact = detect(model, photos, **VALIDATING)
        for name, calibrating in halves.items():
            quantized = arguments.work / f"{model.stem}-int8-{name}.onnx"
            if not quantized.exists():
                opgraft.quantize(model, calibrating).save(quantized)
            scoring = [photo for photo in photos if photo not in calibrating]
            before = mean_average_precision(exact, scoring)
            after = mean_average_precision(detect(quantized, scoring, **VALIDATING), scoring)
            print(f"{model.stem}, calibrated on the {name} half: mAP {before:.4f}, in INT8 {after:.4f}", flush=True)
            if arguments.engines and name == "first":
                engine = build(opgraft.convert(quantized, **VALIDATING), quantized.with_suffix(".engine"))
                print(f"  as an engine {mean_average_precision(detect(engine, scoring), scoring):.4f}", flush=True)
                for batch in 1, 32:
                    time_engines({"fp16": model, "INT8": quantized}, batch, arguments.work)


if __name__ == "__main__":
    main()
