"""Three published models as PyTorch modules with plain tensor inputs, and their two ONNX exports."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
import transformers
from transformers.models.whisper.modeling_whisper import WhisperEncoder

Inputs = dict[str, torch.Tensor]


def pictures(batch: int) -> Inputs:
    return {"pixel_values": torch.randn(batch, 3, 224, 224)}


def sentences(batch: int) -> Inputs:
    """Each row is padded to another length."""
    lengths = torch.randint(16, 129, (batch, 1))
    mask = (torch.arange(128) < lengths).long()
    return {"input_ids": torch.randint(1000, 30000, (batch, 128)) * mask, "attention_mask": mask}


def spectrograms(batch: int) -> Inputs:
    return {"input_features": torch.randn(batch, 80, 3000) * 0.5}


@dataclass(frozen=True)
class Pretrained:
    repository: str
    make_inputs: Callable[[int], Inputs]
    outputs: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.repository.split("/")[1]

    def inputs(self, batch: int) -> Inputs:
        torch.manual_seed(batch)
        return self.make_inputs(batch)

    def load(self, weights: Path | None) -> torch.nn.Module:
        """From `weights`/NAME, as save_pretrained() of this function's result wrote it, or else by name."""
        is_whisper = "whisper" in self.name
        if weights:
            loader = WhisperEncoder if is_whisper else transformers.AutoModel
            module: torch.nn.Module = loader.from_pretrained(weights / self.name, dtype=torch.float32)
        else:
            whole = transformers.AutoModel.from_pretrained(self.repository, dtype=torch.float32)
            module = whole.encoder if is_whisper else whole
        return module.eval()


MODELS = {
    model.name: model
    for model in (
        Pretrained("facebook/dinov2-small", pictures, ("last_hidden_state", "pooler_output")),
        Pretrained("sentence-transformers/all-MiniLM-L6-v2", sentences, ("last_hidden_state", "pooler_output")),
        Pretrained("openai/whisper-tiny", spectrograms, ("last_hidden_state",)),
    )
}


class Positional(torch.nn.Module):
    """Takes and returns tuples, which both exporters understand."""

    def __init__(self, model: Pretrained, module: torch.nn.Module) -> None:
        super().__init__()
        self.model = module
        self.example = model.inputs(2)
        self.output_names = list(model.outputs)
        self.eval()

    def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        results = self.model(**dict(zip(self.example, tensors, strict=True)))
        return tuple(results[name] for name in self.output_names)

    def export_by_default(self, path: Path) -> None:
        """Nothing is chosen but the names and the dynamic batch."""
        batch = torch.export.Dim("batch")
        torch.onnx.export(
            self,
            tuple(self.example.values()),
            path,
            input_names=list(self.example),
            output_names=self.output_names,
            dynamic_shapes=(tuple({0: batch} for _ in self.example),),
            verbose=False,
        )

    def export_by_hand(self, path: Path, opset: int) -> None:
        """The TorchScript exporter at an opset that TensorRT's parser knows, as people have done it so far."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.onnx.export(
                self,
                tuple(self.example.values()),
                path,
                input_names=list(self.example),
                output_names=self.output_names,
                dynamic_axes={name: {0: "batch"} for name in (*self.example, *self.output_names)},
                opset_version=opset,
                dynamo=False,
            )
