"""Runs folders of ONNX test cases through opgraft, and prints each case that is not right and then the totals.

A case is a folder with model.onnx and either test_data_set_N/{input,output}_K.pb or {input,output}.NAME.npy. Its engine
is built for the exact shapes of the first set, or for the ranges in shapes.txt, which has one --shape a line.

right        Shapes and integers are exact. No real is off by more than 0.5% of its tensor's largest finite magnitude,
             which allows for TF32; with --fp16, 2%.
wrong        It ran, and gave something else.
false alarm  It is right on the case's inputs, but the comparison fails it, on those or on seeded ones.
refused      Lowering refused a node by name.
failed       TensorRT would not parse, build or run it.
crashed      The process died, hung or lost the GPU.
"""

import argparse
import json
import os
import queue
import random
import re
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from worker import Worker

Array = np.ndarray[Any, Any]

VERDICTS = ("right", "wrong", "false alarm", "refused", "failed", "crashed")
SLACK, FP16_SLACK = 0.005, 0.02


@dataclass(frozen=True)
class Result:
    folder: str
    case: str
    verdict: str
    message: str
    seconds: float
    comparison: dict[str, Any] | None


def read_tensors(data_set: Path, role: str) -> dict[str, Array]:
    protos = [onnx.load_tensor(file) for file in data_set.glob(f"{role}_*.pb")]
    arrays = {file.stem.removeprefix(f"{role}."): np.load(file) for file in data_set.glob(f"{role}.*.npy")}
    return arrays | {proto.name: onnx.numpy_helper.to_array(proto) for proto in protos}


def difference(got: Array, wanted: Array, slack: float) -> str | None:
    if got.shape != wanted.shape:
        return f"has the shape {list(got.shape)}, not {list(wanted.shape)}"
    if wanted.dtype.kind == "f":
        got, wanted = got.astype(float), wanted.astype(float)
        largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
        differs = ~np.isclose(got, wanted, rtol=0, atol=slack * largest, equal_nan=True)
    else:
        differs = got != wanted
    if not differs.any():
        return None
    got, wanted = got[differs].astype(float), wanted[differs].astype(float)
    worst = np.abs(got - wanted).argmax()
    return f"differs in {got.size} of {differs.size}, such as {got[worst]:.6g} for {wanted[worst]:.6g}"


def differences(data_sets: list[Path], outputs: list[dict[str, str]], slack: float) -> Iterator[str]:
    for data_set, files in zip(data_sets, outputs, strict=True):
        for name, wanted in read_tensors(data_set, "output").items():
            if found := difference(np.load(files[name]), wanted, slack) if name in files else "is missing":
                yield f"{name} {found}" + (f" in {data_set.name}" if len(data_sets) > 1 else "")


def save_inputs(data_set: Path, scratch: Path) -> dict[str, Path]:
    files = {}
    for number, (name, array) in enumerate(read_tensors(data_set, "input").items()):
        files[name] = scratch / f"{data_set.name}-{number}.npy"
        np.save(files[name], array)
    return files


def judge(case: Path, worker: Worker, options: argparse.Namespace) -> tuple[str, str, dict[str, Any] | None]:
    data_sets = sorted(case.glob("test_data_set_*")) or [case]
    shapes = case / "shapes.txt"
    with tempfile.TemporaryDirectory() as scratch:
        request = {
            "model": case / "model.onnx",
            "inputs": [save_inputs(data_set, Path(scratch)) for data_set in data_sets],
            "shapes": [line for line in shapes.read_text().splitlines() if line] if shapes.exists() else [],
            "fp16": options.fp16,
            "raw": options.raw,
            "compare": not options.no_compare,
            "release": options.tensorrt,
            "folder": scratch,
        }
        reply = worker.ask(request, options.timeout)
        if reply["verdict"] != "ran":
            return reply["verdict"], reply["message"], None
        found = next(differences(data_sets, reply["outputs"], FP16_SLACK if options.fp16 else SLACK), None)
    comparison = reply.get("comparison")
    if found:
        return "wrong", found + (f"; {comparison['summary']}" if comparison else ""), comparison
    if comparison and comparison["outcome"] == "differs":
        return "false alarm", comparison["summary"], comparison
    return "right", "", comparison


class Run:
    """Threads that each feed one worker, and pass on their results and then None, or what stopped them."""

    def __init__(self, cases: list[Path], options: argparse.Namespace) -> None:
        self.options = options
        self.deadline = time.monotonic() + options.seconds
        self.waiting = iter(cases)
        self.events: queue.SimpleQueue[Result | Exception | None] = queue.SimpleQueue()
        self.workers = [Worker(options.runtime) for _ in range(min(options.jobs, len(cases)))]

    def results(self) -> Iterator[Result]:
        for index in range(len(self.workers)):
            threading.Thread(target=self.feed, args=(index,), daemon=True).start()
        for _ in self.workers:
            while isinstance(event := self.events.get(), Result):
                yield event
            if event:
                print(f"a worker stopped: {event!r}", flush=True)

    def feed(self, index: int) -> None:
        try:
            self.workers[index].wait_until_ready()
            while time.monotonic() < self.deadline and (case := next(self.waiting, None)):
                start = time.monotonic()
                verdict, message, comparison = judge(case, self.workers[index], self.options)
                seconds = round(time.monotonic() - start, 2)
                self.events.put(Result(str(case.parent), case.name, verdict, message, seconds, comparison))
                if verdict == "crashed":
                    self.workers[index].close()
                    self.workers[index] = Worker(self.options.runtime)
                    self.workers[index].wait_until_ready()
        except Exception as error:
            self.events.put(error)
        else:
            self.events.put(None)

    def stop(self) -> None:
        self.deadline = 0
        for worker in self.workers:
            worker.process.kill()


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--fp16", action="store_true")
    parser.add_argument("--raw", action="store_true", help="do not lower: shows the gaps of TensorRT's own parser")
    parser.add_argument("--no-compare", action="store_true")
    parser.add_argument("--skip-right", type=Path, metavar="FILE", help="those that an earlier --json has as right")
    parser.add_argument("--only", default="", metavar="REGEX", help="the cases whose name it is found in")
    parser.add_argument("--jobs", type=int, default=max(1, len(os.sched_getaffinity(0)) - 1), metavar="N")
    parser.add_argument("--seconds", type=float, default=float("inf"), metavar="S", help="begin no case after this")
    parser.add_argument("--timeout", type=float, default=150, metavar="S", help="for one case (default: 150)")
    parser.add_argument("--json", type=Path, default=os.devnull, metavar="FILE", help="gets an object a line")
    parser.add_argument("--runtime", choices=("tensorrt", "cpu"), default="tensorrt")
    parser.add_argument("--tensorrt", default="8.5", metavar="MAJOR.MINOR", help="what --runtime cpu lowers for")
    return parser.parse_args()


def right_cases(log: Path | None) -> set[Path]:
    results = [Result(**json.loads(line)) for line in log.read_text().splitlines()] if log else []
    return {Path(result.folder, result.case) for result in results if result.verdict == "right"}


def find_cases(folder: Path, pattern: str, skipped: set[Path]) -> list[Path]:
    """In a fixed random order, so that a run that is cut short is a fair sample."""
    cases = sorted(model.parent for model in folder.glob("*/model.onnx") if re.search(pattern, model.parent.name))
    random.Random(0).shuffle(cases)
    return [case for case in cases if case not in skipped]


def main() -> int:
    options = parse_options()
    skipped = right_cases(options.skip_right)
    cases = {folder: find_cases(folder, options.only, skipped) for folder in options.folders}
    totals = {folder: Counter[str]() for folder in cases}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    run = Run([case for some in cases.values() for case in some], options)
    try:
        with options.json.open("w") as log:
            for result in run.results():
                totals[Path(result.folder)][result.verdict] += 1
                print(json.dumps(asdict(result)), file=log, flush=True)
                if result.verdict != "right":
                    print(f"{result.verdict} {result.case}: {' '.join(result.message.split())[:300]}", flush=True)
    except KeyboardInterrupt:
        print("interrupted")
    finally:
        run.stop()
    for folder, counts in totals.items():
        summary = ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS)
        print(f"{folder}: {counts.total()} of {len(cases[folder])} run: {summary}", flush=True)
    accepted = sum(counts["right"] + counts["refused"] for counts in totals.values())
    return 0 if 0 < accepted == sum(map(len, cases.values())) else 1


if __name__ == "__main__":
    sys.exit(main())
