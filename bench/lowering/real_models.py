"""Published models from PyTorch's default export to an fp16 engine, against PyTorch and a hand-prepared engine.

"lowered" is `opgraft build --fp16` on the default export. "by hand" is TensorRT's own fp16 build of a TorchScript
export at opset 17, or at 16 where that does not parse. Both take the default batch range of 1:4:8.
"""

import argparse
import contextlib
import multiprocessing
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

import torch
import transformers
from common.jobs import engine_job
from common.timing import time_on_gpu
from pretrained import MODELS, Positional, Pretrained
from worker import BUILD, Worker

BATCHES = (1, 4)
BUILD_SECONDS = 540
# Forked processes share the imports, which take longer than an export.
FORK = multiprocessing.get_context("fork")
BUILDER_LOCK = FORK.Lock()


@dataclass(frozen=True)
class Workshop:
    """Makes one model's files. Each of its steps runs in a process of its own and returns what it has to say."""

    model: Pretrained
    weights: Path | None
    folder: Path
    takes_turns: bool

    def file(self, ending: str) -> Path:
        return self.folder / f"{self.model.name}{ending}"

    def load(self) -> Positional:
        torch.set_num_threads(2)
        return Positional(self.model, self.model.load(self.weights))

    def turn(self) -> contextlib.AbstractContextManager[object]:
        return BUILDER_LOCK if self.takes_turns else contextlib.nullcontext()

    def reference(self) -> str:
        module = self.load()
        with torch.no_grad():
            outputs = {batch: module(*self.model.inputs(batch).values()) for batch in BATCHES}
        torch.save(outputs, self.file(".pt"))
        return "PyTorch's outputs are saved"

    def lowered(self) -> str:
        model, engine = self.file(".onnx"), self.file("-lowered.engine")
        engine.unlink(missing_ok=True)
        self.load().export_by_default(model)
        with self.turn():
            done = subprocess.run(
                [BUILD / "bin/opgraft", "build", model, "-o", engine, "--fp16"],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                timeout=BUILD_SECONDS,
            )
        if done.returncode:
            raise RuntimeError(f"exit status {done.returncode}: {done.stdout[-1500:]}")
        return done.stdout[-1000:].strip()

    def by_hand(self) -> str:
        engine = self.file("-by-hand.engine")
        engine.unlink(missing_ok=True)
        refusals: list[str] = []
        with contextlib.closing(Worker("tensorrt")) as worker:
            module = self.load()
            for opset in (17, 16):
                model = self.file(f"-opset{opset}.onnx")
                module.export_by_hand(model, opset)
                worker.wait_until_ready()
                with self.turn():
                    reply = worker.ask({"model": model, "engine": engine}, BUILD_SECONDS)
                if reply["verdict"] == "built":
                    return "; ".join([*refusals, f"built from opset {opset}"])
                refusals.append(f"opset {opset} {reply['verdict']}: {reply['message'][:200]}")
        raise RuntimeError("; ".join(refusals))


def attempt(step: Callable[[], str]) -> tuple[bool, str]:
    """Some of the exporter's exceptions cannot be sent to another process."""
    start = time.monotonic()
    try:
        message = step()
    except Exception as error:
        return False, f"FAILED: {type(error).__name__}: {str(error)[-1600:]}"
    return True, f"{time.monotonic() - start:.0f} s: {message}"


def make_files(workshops: list[Workshop], by_hand: bool) -> bool:
    """A pool for each step, since a process that dies breaks its whole pool."""
    steps: dict[str, Future[tuple[bool, str]]] = {}
    with contextlib.ExitStack() as pools:
        for workshop in workshops:
            peers = [workshop.by_hand] if by_hand else []
            for step in (workshop.lowered, workshop.reference, *peers):
                pool = pools.enter_context(ProcessPoolExecutor(1, FORK))
                steps[f"{workshop.model.name} {step.__name__}"] = pool.submit(attempt, step)
        succeeded = True
        for title, future in steps.items():
            worked, message = (False, f"FAILED: {future.exception()}") if future.exception() else future.result()
            print(f"{title}: {message}", flush=True)
            succeeded &= worked
    return succeeded


def cosine(got: torch.Tensor, wanted: torch.Tensor) -> float:
    if got.shape != wanted.shape:
        raise RuntimeError(f"an output has the shape {list(got.shape)}, not {list(wanted.shape)}")
    return float(torch.cosine_similarity(got.cpu().double().flatten(), wanted.double().flatten(), dim=0))


def measure(workshop: Workshop, batch: int) -> None:
    model = workshop.model
    inputs = {name: tensor.cuda() for name, tensor in model.inputs(batch).items()}
    wanted = dict(zip(model.outputs, torch.load(workshop.file(".pt"))[batch], strict=True))
    engines = {"lowered": workshop.file("-lowered.engine"), "by hand": workshop.file("-by-hand.engine")}
    jobs = {title: engine_job(path, inputs) for title, path in engines.items() if path.exists()}
    heading = f"{model.name} batch {batch}"
    for title, job in jobs.items():
        job()
        torch.cuda.synchronize()
        got = dict(zip(job.output_names, job.outputs, strict=True))
        cosines = ", ".join(f"{name} {cosine(got[name], wanted[name]):.6f}" for name in wanted)
        print(f"{heading} {title}: cosine of {cosines}", flush=True)
    times = time_on_gpu(jobs) if jobs else {}
    for title, figures in times.items():
        print(f"{heading} {title}: {figures['median']:.0f} us ({figures['p10']:.0f} to {figures['p90']:.0f})")
    if len(times) == len(engines):
        print(f"{heading} lowered / by hand: {times['lowered']['median'] / times['by hand']['median']:.3f}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("weights", nargs="?", type=Path, help="has a folder for each model (default: download them)")
    parser.add_argument("--only", action="append", choices=MODELS, help="may be repeated")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the exports and engines there")
    parser.add_argument(
        "--take-turns", action="store_true", help="build one engine at a time, so that none disturbs another's timings"
    )
    parser.add_argument("--lowered-only", action="store_true", help="as without cuBLAS, which the peers need")
    options = parser.parse_args()
    transformers.logging.disable_progress_bar()

    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        workshops = [
            Workshop(MODELS[name], options.weights, folder, options.take_turns) for name in options.only or MODELS
        ]
        succeeded = make_files(workshops, by_hand=not options.lowered_only)
        for workshop in workshops:
            for batch in BATCHES:
                try:
                    measure(workshop, batch)
                except Exception as error:
                    print(f"{workshop.model.name} batch {batch}: FAILED: {error}", flush=True)
                    succeeded = False
    return 0 if succeeded else 1


if __name__ == "__main__":
    sys.exit(main())
