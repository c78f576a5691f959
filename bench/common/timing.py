"""Interleaved timing. Every figure is microseconds for one call: the median, with the 10th and 90th percentiles."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

Work = Callable[[], object]
Row = dict[str, Any]

ROUNDS = 21


def interleave(samplers: Mapping[str, Callable[[], float]], count: int = ROUNDS) -> dict[str, dict[str, float]]:
    rounds = [[sample() for sample in samplers.values()] for _ in range(count)]
    percentiles = np.percentile(rounds, [50, 10, 90], axis=0).T.round(2).tolist()
    return {
        name: dict(zip(("median", "p10", "p90"), figures, strict=True))
        for name, figures in zip(samplers, percentiles, strict=True)
    }


def graph_sampler(work: Work, calls: int) -> Callable[[], float]:
    graph = torch.cuda.CUDAGraph()
    stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        work()
        stream.synchronize()
        graph.capture_begin()
        for _ in range(calls):
            work()
        graph.capture_end()
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))  # type: ignore[no-untyped-call]

    def sample() -> float:
        graph.replay()  # It keeps the GPU busy while the host submits the timed replay.
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) * 1000 / calls

    return sample


@dataclass(frozen=True)
class Uncapturable:
    """Work that launches kernels on the default stream whatever the current one is, so that a graph would miss them."""

    work: Work

    def __call__(self) -> object:
        return self.work()


def queued_sampler(work: Work, calls: int = 3) -> Callable[[], float]:
    """The calls are queued while the GPU spins, so the host's time does not count."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))  # type: ignore[no-untyped-call]

    def sample() -> float:
        torch.cuda._sleep(5_000_000)  # type: ignore[no-untyped-call]
        work()
        start.record()
        for _ in range(calls):
            work()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) * 1000 / calls

    return sample


def time_on_gpu(contenders: Mapping[str, Work], rounds: int = ROUNDS) -> dict[str, dict[str, float]]:
    """Short work is repeated inside its CUDA graph, so that launching the graph does not count."""
    samplers = {}
    for name, work in contenders.items():
        if isinstance(work, Uncapturable):
            samplers[name] = queued_sampler(work)
            continue
        once = graph_sampler(work, 1)
        calls = min(20, int(1000 / once()))
        samplers[name] = graph_sampler(work, calls) if calls > 1 else once
    return interleave(samplers, rounds)


def time_on_cpu(contenders: Mapping[str, Work]) -> dict[str, dict[str, float]]:
    def sampler(work: Work) -> Callable[[], float]:
        def sample() -> float:
            work()
            start = time.perf_counter()
            work()
            return (time.perf_counter() - start) * 1e6

        return sample

    return interleave({name: sampler(work) for name, work in contenders.items()})
