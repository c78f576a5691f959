"""Writes warp.onnx with PyTorch's default exporter, an input for it, and PyTorch's answer."""

from pathlib import Path

import numpy as np
import onnx
import torch

HERE = Path(__file__).parent


class Zoom(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.grid = torch.nn.Parameter(torch.rand(1, 3, 3, 2) - 0.5)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.grid_sample(image, self.grid, align_corners=False)


class Warp(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.zoom = Zoom()
        self.activation = torch.nn.GELU()
        self.pool = torch.nn.AdaptiveAvgPool2d(1)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return torch.cumsum(self.pool(self.activation(self.zoom(image))).flatten(1), 1)


if __name__ == "__main__":
    torch.manual_seed(0)
    module, image = Warp().eval(), torch.randn(1, 4, 8, 8)
    torch.onnx.export(module, (image,), HERE / "warp.onnx", input_names=["image"], output_names=["y"], verbose=False)

    # Stack traces name this machine's files. Loading also brings the external weights back in.
    model = onnx.load(HERE / "warp.onnx")
    for node in model.graph.node:
        scopes = [entry for entry in node.metadata_props if entry.key.endswith("name_scopes")]
        node.ClearField("metadata_props")
        node.metadata_props.extend(scopes)
    onnx.save(model, HERE / "warp.onnx")
    (HERE / "warp.onnx.data").unlink()
    np.save(HERE / "warp.npy", image.numpy())
    (HERE / "warp.txt").write_text(", ".join(f"{value:g}" for value in module(image)[0].tolist()) + "\n")
