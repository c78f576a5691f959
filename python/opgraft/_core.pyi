from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, TypeVar, overload

import numpy.typing as npt
from typing_extensions import Unpack

_Path: TypeAlias = str | PathLike[str]
_Batch: TypeAlias = int | Literal["dynamic"]
_Value: TypeAlias = int | float | str | Sequence[int] | Sequence[float] | Sequence[str] | npt.NDArray[Any]

__version__: str

class Error(RuntimeError):
    """What opgraft refused or could not do. The message is one line that names the cause."""

def library_path() -> str:
    """The shared object that holds the built-in operators."""

def install_prefix() -> str:
    """The folder with opgraft's bin, include and lib folders: what CMAKE_PREFIX_PATH should name."""

# Graphs

class ValueInfo:
    """A tensor's name, with its NumPy type name and its shape where they are known."""

    def __init__(
        self, name: str, dtype: str | None = None, shape: Sequence[int | str | None] | None = None
    ) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def dtype(self) -> str | None: ...
    @property
    def shape(self) -> tuple[int | str | None, ...] | None: ...

class Node:
    @property
    def name(self) -> str: ...
    @property
    def domain(self) -> str: ...
    @property
    def op_type(self) -> str: ...
    @property
    def inputs(self) -> list[str]: ...
    @property
    def outputs(self) -> list[str]: ...

class EditReport:
    @property
    def changes(self) -> list[str]:
        """What the edit did, a sentence each."""
    @property
    def warnings(self) -> list[str]:
        """What it left alone and why."""

class NodeVerdict:
    @property
    def name(self) -> str:
        """The node's name, or else that of its first output."""
    @property
    def op_type(self) -> str: ...
    @property
    def domain(self) -> str: ...
    @property
    def module(self) -> str:
        """The PyTorch module that it came from; empty if the export does not say."""
    @property
    def verdict(self) -> Literal["native", "rewritten", "grafted", "refused"]: ...
    @property
    def reason(self) -> str: ...
    @property
    def next_step(self) -> str:
        """What to do about a refusal."""
    @property
    def was_run(self) -> bool:
        """Whether the reason was seen by running that release, rather than read from its parser."""

class LoweringReport:
    @property
    def tensorrt(self) -> str: ...
    @property
    def nodes(self) -> list[NodeVerdict]: ...
    @property
    def notes(self) -> list[str]:
        """What changed about the model as a whole, a sentence each."""
    def summary(self) -> str:
        """A line for each kind of change. Empty if nothing changed."""
    def refusals(self) -> str:
        """Each refused node with its reason and the next step. Empty if there is none."""

class Model:
    """An ONNX model. Each edit works in place, and one that raises leaves the model as it was.

    An `op` is "Name" or "domain::Name". `plugins` are the libraries, besides the built-in one, whose operators the
    model uses.
    """

    @staticmethod
    def load(path: _Path) -> Model: ...
    @staticmethod
    def from_bytes(data: bytes) -> Model: ...
    def save(self, path: _Path) -> None: ...
    def to_bytes(self) -> bytes: ...
    def copy(self) -> Model:
        """A model to edit separately. The weights are shared, not copied."""
    @property
    def inputs(self) -> list[ValueInfo]: ...
    @property
    def outputs(self) -> list[ValueInfo]: ...
    @property
    def nodes(self) -> list[Node]: ...
    @property
    def metadata(self) -> dict[str, str]: ...
    def rename(self, names: Mapping[str, str], *, plugins: Sequence[_Path] = ()) -> EditReport:
        """Renames tensors, all at once."""
    def extract(
        self, *, inputs: Sequence[str] = (), outputs: Sequence[str] = (), plugins: Sequence[_Path] = ()
    ) -> EditReport:
        """Keeps only what computes the outputs from the inputs; both default to the model's own."""
    def append(
        self,
        op: str,
        *,
        outputs: Sequence[str | ValueInfo],
        inputs: Sequence[str] = (),
        attributes: Mapping[str, _Value] = {},
        version: str = "1",
        keep_outputs: bool = False,
        plugins: Sequence[_Path] = (),
    ) -> EditReport:
        """Adds a node, which reads the model's outputs unless `inputs` names other tensors."""
    def retarget(
        self,
        op_type: str,
        op: str,
        *,
        attributes: Mapping[str, _Value] = {},
        version: str = "1",
        rename_attributes: Mapping[str, str] = {},
        drop_attributes: Sequence[str] = (),
        plugins: Sequence[_Path] = (),
    ) -> EditReport:
        """Points every node of `op_type` at `op`."""
    def set_batch(self, batch: _Batch, *, inputs: Sequence[str] = (), plugins: Sequence[_Path] = ()) -> EditReport:
        """Changes the batch size, also where an export baked it into constants."""
    def to_fp16(
        self, *, convert_io: bool = False, keep: Sequence[str] = (), plugins: Sequence[_Path] = ()
    ) -> EditReport:
        """Computes in half precision, except in the operator types or nodes that `keep` names."""
    def collapse(
        self,
        op: str,
        *,
        inputs: Sequence[str] = (),
        outputs: Sequence[str] = (),
        pattern: str | PathLike[str] | Model | None = None,
        lift: Mapping[str, str] = {},
        attributes: Mapping[str, _Value] = {},
        version: str = "1",
        plugins: Sequence[_Path] = (),
    ) -> EditReport:
        """Replaces the subgraph between `inputs` and `outputs`, or each match of `pattern`, with one node.

        A `pattern` that is a str is ONNX text. `lift` maps an attribute's name to the constant that gives its value.
        """
    def migrate(self, *, plugins: Sequence[_Path] = ()) -> EditReport:
        """Points stock, removed and TRT_PluginV2 NMS nodes at opgraft's operators."""
    def lower(
        self, tensorrt: str, *, fp16: bool = False, plugins: Sequence[_Path] = (), stock_plugins: bool = False
    ) -> LoweringReport:
        """Rewrites the model for one release, such as "10.3". The Error of a refusal lists every refused node."""
    def judge(self, tensorrt: str, *, plugins: Sequence[_Path] = (), stock_plugins: bool = False) -> LoweringReport:
        """What lower() would do with each node. A refused node is a verdict here, not an Error."""

# Comparing

class OutputComparison:
    @property
    def name(self) -> str: ...
    @property
    def agrees(self) -> bool: ...
    @property
    def error(self) -> float: ...

class Departure:
    """The first tensor that an engine computes wrongly, and the node that writes it."""

    @property
    def tensor(self) -> str: ...
    @property
    def node(self) -> str: ...
    @property
    def op_type(self) -> str: ...
    @property
    def module(self) -> str: ...
    @property
    def error(self) -> float: ...

class ComparisonReport:
    @property
    def outcome(self) -> Literal["agrees", "differs", "skipped"]: ...
    @property
    def precision(self) -> str: ...
    @property
    def outputs(self) -> list[OutputComparison]: ...
    @property
    def departure(self) -> Departure | None: ...
    @property
    def notes(self) -> list[str]: ...

def compare(
    model: _Path | Model,
    engine: _Path | None = None,
    *,
    inputs: Mapping[str, npt.ArrayLike] = {},
    seed: int = 0,
    fp16: bool = False,
    shapes: Sequence[str] = (),
    values: Sequence[str] = (),
    plugins: Sequence[_Path] = (),
    timing_cache: _Path | None = None,
    stock_plugins: bool = False,
    cublas_and_cudnn: bool = False,
) -> ComparisonReport:
    """Checks an engine, or one that it builds, against ONNX Runtime. A wrong engine raises nothing: see `outcome`."""

# Detectors

class _ConvertOptions(TypedDict, total=False):
    score: float
    iou: float
    max_detections: int
    multi_label: bool
    agnostic: bool
    diou: bool
    class_scores: Mapping[str, float] | Mapping[int, float]
    classes: Sequence[str | int]
    nms: Literal["fused", "batched", "efficient", "onnx", "none"]
    outputs: Literal["detect", "batched", "efficient"]
    batch: _Batch
    fp16: bool
    fuse_heads: bool
    names: _Path
    weights: _Path
    batch_norm_epsilon: float
    family: str
    size: tuple[int, int]
    anchors: Sequence[float]
    fit: Literal["stretch", "letterbox", "corner"]
    model_bgr: bool
    mean: Sequence[float]
    deviation: Sequence[float]
    on_note: Callable[[str], object]

def convert(model: _Path | Model, *, plugins: Sequence[_Path] = (), **options: Unpack[_ConvertOptions]) -> Model:
    """Turns a Darknet cfg or a detector's ONNX export into a model that gives detections."""

class Detection:
    @property
    def class_id(self) -> int: ...
    @property
    def name(self) -> str: ...
    @property
    def score(self) -> float: ...
    @property
    def box(self) -> tuple[float, float, float, float]:
        """x1, y1, x2, y2 in the source image's pixels, clipped to it."""

class _DLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...

class _PillowImage(Protocol):
    def getexif(self) -> Any: ...

_Image: TypeAlias = _Path | bytes | _DLPack | _PillowImage

class Detector:
    """A Darknet cfg, an ONNX export, a converted model or an engine, with its pre- and post-processing."""

    def __init__(
        self,
        model: _Path,
        *,
        runtime: Literal["cpu", "cuda", "tensorrt"] | None = None,
        plugins: Sequence[_Path] = (),
        threads: int = 0,
        max_batch: int = 0,
        timing_cache: _Path | None = None,
        **options: Unpack[_ConvertOptions],
    ) -> None: ...
    @overload
    def __call__(self, images: _Image, *, bgr: bool = False, stream: int = 0) -> list[Detection]:
        """Detects in a path, the bytes of an image file, a PIL image, or a uint8 array, (H, W) or (H, W, 1|3|4).

        It releases the GIL, and threads may share a detector. `bgr` is for OpenCV's arrays. With TensorRT the array may
        be on the GPU, produced on the CUDA `stream`.
        """
    @overload
    def __call__(
        self, images: list[Any] | tuple[_Image, ...], *, bgr: bool = False, stream: int = 0
    ) -> list[list[Detection]]: ...
    @property
    def class_names(self) -> list[str]: ...
    @property
    def runtime(self) -> str: ...

# The rest serves this package's own modules.

_Extent = TypeVar("_Extent")
_Shapes: TypeAlias = Sequence[Sequence[int] | None]
_Borrowed: TypeAlias = tuple[int, Sequence[int], int]

def libraries(plugins: Sequence[_Path]) -> list[Path]: ...
def operators(library: _Path) -> list[Operator]: ...
def require_plugin_nodes_as_declared(model: Model, plugins: Sequence[_Path]) -> None: ...
def has_loaded_tensorrt() -> bool: ...
def register_with_tensorrt(plugins: Sequence[_Path]) -> None: ...

class Port:
    @property
    def name(self) -> str: ...
    @property
    def kind(self) -> Literal["required", "optional", "ignored", "variadic"]: ...

class Attribute:
    @property
    def name(self) -> str: ...
    @property
    def type(self) -> Literal["int", "float", "str"]: ...
    @property
    def kind(self) -> Literal["scalar", "list", "tensor"]: ...
    @property
    def required(self) -> bool: ...

class Operator:
    @property
    def domain(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def version(self) -> int: ...
    @property
    def inputs(self) -> list[Port]: ...
    @property
    def outputs(self) -> list[Port]: ...
    @property
    def attributes(self) -> list[Attribute]: ...

class Instance:
    def __init__(self, op: Operator, attributes: Mapping[str, Sequence[Any]], warn: Callable[[str], None]) -> None: ...
    @property
    def attributes(self) -> dict[str, list[Any]]: ...
    @property
    def output_count(self) -> int: ...
    def output_types(self, inputs: Sequence[int]) -> list[int]: ...
    def output_shapes(self, inputs: _Shapes) -> list[list[int]]: ...
    def symbolic_shapes(
        self, inputs: _Shapes, extent: Callable[[int, int], _Extent], apply: Callable[[str, _Extent, _Extent], _Extent]
    ) -> list[list[_Extent]]: ...
    def workspace_size(self, cuda: bool, inputs: _Shapes) -> int: ...

class Context:
    def __init__(self, instance: Instance, cuda: bool) -> None: ...
    def run(self, inputs: Sequence[_Borrowed], outputs: Sequence[_Borrowed], workspace: int, stream: int) -> None: ...
