"""Trains shapes.cfg on generated scenes and writes shapes.weights. It takes a few minutes on one CPU core.

Training uses the seeds from FIRST_TRAINING_SEED up, so scene.png and the tests' scenes are new to the network.
"""

import argparse
import struct
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scenes import Shape, scene
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import box_convert, complete_box_iou_loss

HERE = Path(__file__).parent
FIRST_TRAINING_SEED = 1000
BATCH = 16

Section = dict[str, str]


def read_cfg(path: Path) -> list[Section]:
    sections: list[Section] = []
    for line in path.read_text().splitlines():
        if line.startswith("["):
            sections.append({"kind": line.strip("[]")})
        elif "=" in line:
            key, value = line.split("=")
            sections[-1][key] = value
    return sections


def numbers(text: str) -> list[int]:
    return [int(item) for item in text.split(",")]


def convolution(section: Section) -> nn.Sequential:
    size, normalized = int(section["size"]), "batch_normalize" in section
    conv = nn.LazyConv2d(int(section["filters"]), size, int(section.get("stride", 1)), size // 2, bias=not normalized)
    return nn.Sequential(conv, nn.LazyBatchNorm2d(), nn.LeakyReLU(0.1)) if normalized else nn.Sequential(conv)


class Network(nn.Module):
    """The few kinds of layer that shapes.cfg uses. It returns what each [yolo] layer reads."""

    def __init__(self, sections: list[Section]) -> None:
        super().__init__()
        self.sections = sections
        self.convolutions = [convolution(section) for section in sections if section["kind"] == "convolutional"]
        self.registered = nn.ModuleList(self.convolutions)

    def forward(self, x: Tensor) -> list[Tensor]:
        outputs: list[Tensor] = []
        heads = []
        convolutions = iter(self.convolutions)
        for section in self.sections:
            match section["kind"]:
                case "convolutional":
                    x = next(convolutions)(x)
                case "shortcut":
                    x = x + outputs[int(section["from"])]
                case "route":
                    x = torch.cat([outputs[layer] for layer in numbers(section["layers"])], 1)
                case "upsample":
                    x = functional.interpolate(x, scale_factor=2)
                case "yolo":
                    heads.append(x)
            outputs.append(x)
        return heads

    def darknet_weights(self) -> bytes:
        values: list[Any] = []
        for conv, *rest in self.convolutions:
            norm = [rest[0].bias, rest[0].weight, rest[0].running_mean, rest[0].running_var] if rest else [conv.bias]
            values += [*norm, conv.weight]
        return struct.pack("<3iq", 0, 2, 0, 0) + b"".join(value.detach().numpy().tobytes() for value in values)


def head_loss(head: Tensor, section: Section, stride: int, targets: Tensor) -> Tensor:
    """`targets` has a row per shape: image, class, corners. A shape that suits the head's one anchor claims the four
    cells nearest to its centre."""
    anchor = torch.tensor(numbers(section["anchors"])).view(-1, 2)[int(section["mask"])]
    extent = (targets[:, 4:] - targets[:, 2:4]).mean(1) / anchor[0]
    targets = targets[(extent > 0.62) & (extent < 1.6)]
    nearest = ((targets[:, 2:4] + targets[:, 4:]) / (2 * stride) - 0.5).floor()
    cells = torch.cat([nearest + torch.tensor(step) for step in [(0, 0), (0, 1), (1, 0), (1, 1)]]).long()
    cells = cells.clamp(torch.tensor(0), torch.tensor([head.shape[3] - 1, head.shape[2] - 1]))
    targets = targets.repeat(4, 1)
    images, columns, rows = targets[:, 0].long(), cells[:, 0], cells[:, 1]

    raw = head[images, :, rows, columns]
    centres = (cells + 2 * raw[:, :2].sigmoid() - 0.5) * stride
    boxes = box_convert(torch.cat([centres, raw[:, 2:4].clamp(max=3).exp() * anchor], 1), "cxcywh", "xyxy")
    present = torch.zeros_like(head[:, 4])
    present[images, rows, columns] = 1
    classes = functional.one_hot(targets[:, 1].long(), int(section["classes"])).float()
    entropy = functional.binary_cross_entropy_with_logits
    total: Tensor = (
        4 * complete_box_iou_loss(boxes, targets[:, 2:], reduction="sum")
        + entropy(head[:, 4], present, reduction="sum")
        + entropy(raw[:, 5:], classes, reduction="sum")
    )
    return total / max(len(targets), 1)


def make_batch(step: int, height: int) -> tuple[Tensor, Tensor]:
    scenes = [scene(FIRST_TRAINING_SEED + step * BATCH + index, height) for index in range(BATCH)]
    pixels = torch.from_numpy(np.stack([np.asarray(picture) for picture, _ in scenes])).permute(0, 3, 1, 2) / 255
    shapes: list[tuple[int, Shape]] = [(index, shape) for index, (_, found) in enumerate(scenes) for shape in found]
    return pixels, torch.tensor([[index, shape.label, *shape.box] for index, shape in shapes])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--output", type=Path, default=HERE / "shapes.weights")
    arguments = parser.parse_args()

    torch.manual_seed(0)
    net, *sections = read_cfg(HERE / "shapes.cfg")
    height = int(net["height"])
    head_sections = [section for section in sections if section["kind"] == "yolo"]
    network = Network(sections)
    network(make_batch(0, height)[0])  # gives the lazy layers their sizes
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=arguments.steps, pct_start=0.1)
    for step in range(arguments.steps):
        pixels, targets = make_batch(step, height)
        heads = zip(network(pixels), head_sections, strict=True)
        loss = torch.stack(
            [head_loss(head, section, height // head.shape[2], targets) for head, section in heads]
        ).sum()
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()
        if step % 100 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)

    partial = arguments.output.with_suffix(".partial")
    partial.write_bytes(network.darknet_weights())
    partial.replace(arguments.output)


if __name__ == "__main__":
    main()
