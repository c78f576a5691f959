"""The C++ detector around the deploy engine, as bench/pipeline.cpp measures it."""

import functools
import json
import statistics
import subprocess
from collections.abc import Iterator
from typing import Any

from engines import build
from jobs import BUILD
from models import SETTINGS, Network
from timing import Row

DEPLOY = SETTINGS[0]


@functools.cache
def measure(network: Network) -> Any:
    command = [BUILD / "bench/pipeline_bench", build(network.convert(DEPLOY, "fused")), network.photos]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def frames(network: Network) -> Iterator[Row]:
    latency = measure(network)["latency"]
    for place in latency:
        if place != "engine alone":
            times = {"engine alone": latency["engine alone"], "opgraft Detector": latency[place]}
            yield {"work": place, "setting": DEPLOY.name, "times": times}


def folders(network: Network) -> Iterator[Row]:
    for run in measure(network)["folders"]:
        figures = {
            "Images a second": round(statistics.median(run["images_per_second"])),
            "Peak memory, MB": run["peak_resident_mb"],
        }
        yield {"work": f"{run['images']} photos", "setting": DEPLOY.name, "times": {}, "figures": figures}
