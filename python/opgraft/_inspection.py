"""opgraft.inspect, and the types of what it returns."""

import json
import os
from collections.abc import Sequence
from typing import Any, Literal, TypedDict, cast

from opgraft import _core


class TensorFacts(TypedDict):
    name: str
    type: str
    shape: list[int | str] | None
    """-1 is an extent that has no name and is not fixed."""


class OperatorUse(TypedDict):
    """One kind of node. A host that is not installed has None."""

    domain: str
    name: str
    count: int
    source: str | None
    onnxruntime: bool | None
    tensorrt: bool | None


class UnsupportedOperator(TypedDict):
    domain: str
    name: str
    nodes: list[str]
    reason: str


class NodeFacts(TypedDict):
    name: str
    op_type: str
    domain: str
    module: str
    verdict: Literal["native", "rewritten", "grafted", "refused"]
    reason: str
    next_step: str
    evidence: Literal["run", "read"]


class _IfDetector(TypedDict, total=False):
    detector: dict[str, Any]


class _IfJudged(TypedDict, total=False):
    tensorrt: str
    notes: list[str]
    nodes: list[NodeFacts]


class _IfOpened(TypedDict, total=False):
    onnxruntime_error: str | None


class ModelFacts(_IfDetector, _IfJudged, _IfOpened):
    """What an ONNX model holds. It has `nodes` if a TensorRT was named or is installed."""

    kind: Literal["model"]
    opsets: dict[str, int]
    inputs: list[TensorFacts]
    outputs: list[TensorFacts]
    operators: list[OperatorUse]
    unsupported: list[UnsupportedOperator]


class RangeFacts(TypedDict):
    min: list[int]
    opt: list[int]
    max: list[int]


class EngineFacts(_IfDetector):
    """What an engine holds."""

    kind: Literal["engine"]
    tensorrt: str
    inputs: list[TensorFacts]
    outputs: list[TensorFacts]
    profiles: list[dict[str, RangeFacts]]


class PortFacts(TypedDict):
    name: str
    kind: Literal["required", "optional", "ignored", "variadic"]
    rank: int | None


class AttributeFacts(TypedDict):
    name: str
    description: str
    default: int | float | str | list[int] | list[float] | list[str] | None


class OperatorFacts(TypedDict):
    domain: str
    name: str
    version: int
    devices: list[Literal["cpu", "cuda"]]
    aliases: list[str]
    inputs: list[PortFacts]
    outputs: list[PortFacts]
    signatures: list[str]
    attributes: list[AttributeFacts]


class LibraryFacts(TypedDict):
    """What an operator library holds."""

    kind: Literal["library"]
    operators: list[OperatorFacts]


def inspect(
    file: str | os.PathLike[str],
    *,
    plugins: Sequence[str | os.PathLike[str]] = (),
    tensorrt: str | None = None,
    device: int | None = None,
) -> ModelFacts | EngineFacts | LibraryFacts:
    """What a model, an engine or an operator library holds, as `opgraft inspect --json` prints it. `kind` says which.

    Args:
        file: An .onnx, a Darknet .cfg, an engine or a library.
        plugins: The libraries, besides the built-in one, whose operators count.
        tensorrt: The release to judge a model's nodes for, such as "10.3"; by default the installed one, if any.
        device: The GPU that an engine is loaded on.
    """
    facts = json.loads(_core.inspect_as_json(file, plugins, tensorrt or "", device))
    return cast(ModelFacts | EngineFacts | LibraryFacts, facts)
