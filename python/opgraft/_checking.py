"""opgraft.check and its report."""

import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from opgraft import _core


@dataclass(frozen=True)
class CheckFinding:
    """Why a check failed."""

    called: str
    expected: str
    happened: str
    fix: str


@dataclass(frozen=True)
class CheckResult:
    """One check of one subject."""

    check: str
    outcome: Literal["passed", "failed", "skipped"]
    note: str
    """Why the check was skipped, or what it covered."""
    finding: CheckFinding | None


@dataclass(frozen=True)
class CheckSubject:
    """The library as one TensorRT version loads it, or one plugin with one set of attributes and inputs."""

    plugin: str
    """Empty for the library itself."""
    interface: Literal["V2", "V3", ""]
    tensorrt: int
    example: str
    device: Literal["cuda", "cpu", ""]
    """Where enqueue ran; empty if it could not."""
    results: list[CheckResult]
    trace: list[str]


@dataclass(frozen=True)
class CheckReport:
    """How many checks passed, failed and were skipped, and each of them. It prints as the command's report."""

    passed: int
    failed: int
    skipped: int
    subjects: list[CheckSubject]
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


def _result(fields: dict[str, Any]) -> CheckResult:
    finding = CheckFinding(**fields["finding"]) if "finding" in fields else None
    return CheckResult(fields["check"], fields["outcome"], fields["note"], finding)


def _subject(fields: dict[str, Any]) -> CheckSubject:
    fields["results"] = [_result(result) for result in fields["results"]]
    return CheckSubject(**fields)


def check(
    library: str | os.PathLike[str],
    *,
    names: Sequence[str] = (),
    only: Sequence[str] = (),
    model: str | os.PathLike[str] | None = None,
    inputs: Sequence[str] = (),
    attributes: Sequence[str] = (),
    ranges: Sequence[str] = (),
    tensorrt: int | None = None,
    gpu: bool = True,
    device: int | None = None,
    time_limit: float = 30,
    jobs: int | None = None,
    trace: bool = False,
) -> CheckReport:
    """Plays TensorRT's part against a plugin library, in child processes. A fault raises nothing: see `failed`.

    Args:
        library: Any library of V2 or V3 plugins. It is code: check only those you trust.
        names: The plugins to check; by default all.
        only: The checks to run; by default all.
        model: An ONNX model whose nodes give attributes and shapes.
        inputs: One "[TYPE:]DIM,..." for each input, such as "B,3,224,224". A name is a dynamic extent.
        attributes: Each "NAME=VALUE"; commas separate the elements of a list.
        ranges: Each "NAME=LOW..HIGH", for a dynamic extent.
        tensorrt: The major version to play; by default the library's.
        gpu: Whether to use a GPU that is there.
        device: The GPU to use; by default the first.
        time_limit: Seconds after which a check counts as a hang.
        jobs: Processes at once; by default up to 8, or 2 on a GPU.
        trace: Whether to record each plugin's lifecycle, call by call.
    """
    if not 0 < time_limit <= 86400:
        raise ValueError(f"time_limit must be positive and at most a day, but is {time_limit}")
    as_json, text = _core.check_as_json_and_text(
        library,
        names=names,
        only=only,
        model=model or "",
        inputs=inputs,
        attributes=attributes,
        ranges=ranges,
        tensorrt=tensorrt or 0,
        gpu=gpu,
        milliseconds=math.ceil(time_limit * 1000),
        jobs=jobs or 0,
        trace=trace,
        device=device,
    )
    report = json.loads(as_json)
    subjects = [_subject(subject) for subject in report["subjects"]]
    return CheckReport(report["passed"], report["failed"], report["skipped"], subjects, text.decode(errors="replace"))
