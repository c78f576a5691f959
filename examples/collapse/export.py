"""Exports a + b + alpha from PyTorch, as ordinary ONNX operators."""

import sys

import torch


class AddWithBias(torch.nn.Module):
    def __init__(self, alpha: float) -> None:
        super().__init__()
        self.alpha = alpha

    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return a + b + self.alpha


if __name__ == "__main__":
    example = (torch.zeros(2, 3, 8), torch.ones(2, 3, 8))
    torch.onnx.export(
        AddWithBias(2.5).eval(), example, sys.argv[1], input_names=["a", "b"], output_names=["y"], verbose=False
    )
