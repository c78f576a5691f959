"""Times opgraft's NMS beside its peers and checks that their answers agree. docs/performance.md has the method."""

import argparse
import json
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

import onnxruntime
import torch
from common.jobs import BUILD, request
from common.timing import Row
from cpu import cpu_detect
from engines import whole_engines
from models import Network
from nms_operators import detect, drop_ins, other_shapes, worst_cases
from other_operators import deformable_pool, elementwise
from pipeline import frames
from report import draw_chart, markdown, medians
from tasks import task_engines, task_results

# Peers may differ in the order of equal scores, in an IoU within rounding of the threshold, and by decoding in fp16.
LEAST_AGREEMENT = 0.95

SECTIONS: dict[str, Callable[[Network, Network], Iterator[Row]]] = {
    "engines": lambda yolov5, _: whole_engines(yolov5),
    "frames": lambda yolov5, _: frames(yolov5),
    "drop-ins": lambda yolov5, _: drop_ins(yolov5),
    "worst-cases": lambda yolov5, _: worst_cases(yolov5),
    "shapes": other_shapes,
    "detect": detect,
    "task-engines": lambda yolov5, _: task_engines(yolov5.path.parents[1], yolov5.work),
    "task-results": lambda yolov5, _: task_results(yolov5.path.parents[1], yolov5.work),
    "cpu": cpu_detect,
    "elementwise": lambda *_: elementwise(),
    "deformable-pool": lambda *_: deformable_pool(),
}


def describe_machine(sections: list[str]) -> dict[str, str]:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = {
        "cpu": processor[1] if processor else "unknown",
        "onnxruntime": onnxruntime.__version__,
        "torch": torch.__version__,
    }
    if set(sections) - {"cpu"}:
        machine["gpu"] = torch.cuda.get_device_name()
    if set(sections) & {
        "engines",
        "frames",
        "drop-ins",
        "worst-cases",
        "shapes",
        "task-engines",
        "task-results",
    }:
        machine["tensorrt"] = request("tensorrt_version")
    return machine


def agrees(row: Row) -> bool:
    return row.get("equals_cpu", True) and all(share >= LEAST_AGREEMENT for share in row.get("agreement", {}).values())


def main() -> int:
    parser = argparse.ArgumentParser(prog="python bench/nms", description=__doc__)
    parser.add_argument("data", type=Path, help="holds onnx/yolov5n_fp16.onnx, onnx/yolov8n_fp32.onnx and coco/images")
    parser.add_argument("--output", type=Path, default=BUILD / "bench/nms", help="for results, models and engines")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    arguments = parser.parse_args()
    if arguments.only != ["cpu"] and not torch.cuda.is_available():
        parser.error("this needs a GPU and PyTorch with CUDA; without them, pass --only cpu")

    output = arguments.output
    output.mkdir(parents=True, exist_ok=True)
    networks = [
        Network(title, arguments.data / "onnx" / name, arguments.data / "coco/images", output)
        for title, name in (("YOLOv5n", "yolov5n_fp16.onnx"), ("YOLOv8n", "yolov8n_fp32.onnx"))
    ]
    machine = describe_machine(arguments.only)
    sections: dict[str, list[Row]] = {}
    for section in arguments.only:
        for row in SECTIONS[section](*networks):
            verdict = "" if agrees(row) else " ANSWERS DIFFER"
            print(f"{row['work']}, {row['setting']}: {medians(row)}{verdict}", file=sys.stderr)
            sections.setdefault(section, []).append(row)
        (output / "results.json").write_text(json.dumps({"machine": machine, "sections": sections}, indent=1))

    (output / "tables.md").write_text(markdown(sections))
    draw_chart(sections, f"{machine.get('gpu')}, TensorRT {machine.get('tensorrt')}", output / "chart.png")
    print(markdown(sections))
    return 0 if all(agrees(row) for rows in sections.values() for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
