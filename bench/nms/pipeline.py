"""The C++ detector around the deploy engine, as bench/pipeline.cpp measures it."""

import json
import statistics
import subprocess
from collections.abc import Iterator
from typing import Any

from common.jobs import BUILD
from common.timing import Row
from engines import build
from models import SETTINGS, Network

DEPLOY = SETTINGS[0]
PROCESSES = 5  # The host's times differ more between processes than within one.


def measure(network: Network) -> list[Any]:
    command = [BUILD / "bench/pipeline_bench", build(network.convert(DEPLOY, "fused")), network.photos]
    return [json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout) for _ in range(PROCESSES)]


def frames(network: Network) -> Iterator[Row]:
    latencies = [process["latency"] for process in measure(network)]
    for place in latencies[0]:
        if place == "engine alone":
            continue
        ratios = [latency[place]["median"] / latency["engine alone"]["median"] for latency in latencies]
        middle = latencies[ratios.index(statistics.median_low(ratios))]
        times = {"engine alone": middle["engine alone"], "opgraft Detector": middle[place]}
        figures = {"Range": f"{min(ratios):.3f}x to {max(ratios):.3f}x"}
        yield {"work": place, "setting": DEPLOY.name, "times": times, "figures": figures}
