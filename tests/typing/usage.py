"""What a type checker must know of the package. mypy reads this and nothing runs it; an unused `ignore` is an error."""

from pathlib import Path
from typing import Literal

import numpy as np
import opgraft
from typing_extensions import assert_type


def detecting(path: Path) -> None:
    detector = opgraft.Detector(path, runtime="cpu", score=0.5, batch="dynamic", classes=["cat", 2], size=(64, 64))
    assert_type(detector(path)[0].box, tuple[float, float, float, float])
    batch: list[list[opgraft.Detection]] = detector(np.zeros((2, 3, 8, 8)), channels_first=True, max_value=1)
    assert_type(opgraft.to_supervision(batch[0]).is_empty(), bool)
    assert_type(detector([path, b""]), list[list[opgraft.Detection]])
    detector(3)  # type: ignore[call-overload]
    opgraft.Detector(path, runtime="gpu")  # type: ignore[arg-type]
    opgraft.convert(path, nms="fast")  # type: ignore[arg-type]
    opgraft.convert(path, scor=0.5)  # type: ignore[call-arg]


def editing(model: opgraft.Model) -> None:
    assert_type(model.outputs[0].shape, tuple[int | str | None, ...] | None)
    assert_type(model.judge("8.5").nodes[0].verdict, Literal["native", "rewritten", "grafted", "refused"])
    model.append("Softmax", outputs=["p"], attributes={"axis": 1})
    model.append("Softmax", outputs=["p"], attributes={"axis": None})  # type: ignore[dict-item]
    model.set_batch("any")  # type: ignore[arg-type]


def comparing(model: opgraft.Model) -> None:
    report = opgraft.compare(model, inputs={"x": [1, 2]}, shapes=["x=2"], timing_cache=None)
    assert_type(report.outcome, Literal["agrees", "differs", "skipped"])


def building(path: Path) -> None:
    assert_type(opgraft.build(path, "a.engine", fp16=True, compare=False), opgraft.ComparisonReport | None)
    opgraft.compare(path, compare=False)  # type: ignore[call-arg]
    engine = opgraft.Engine(path)
    assert_type(engine.profiles[0]["x"].max, list[int])
    assert_type(engine.run({"x": [1.0]})["y"].ndim, int)


def examining(path: Path) -> None:
    facts = opgraft.inspect(path, tensorrt="10.3")
    if facts["kind"] == "model":
        assert_type(facts["unsupported"][0]["nodes"], list[str])
    assert_type(opgraft.check(path).subjects[0].results[0].finding, opgraft.CheckFinding | None)
