"""A plain Darknet, layer by layer, that invents its weights as it goes.

Each batch norm takes its statistics from the picture that passes through, and other layers are scaled likewise, so
outputs stay unsaturated and depend on the input however deep the network is.
"""

import re
import struct

import numpy as np
import torch
from torch.nn import functional

ACTIVATIONS = {
    "linear": lambda x: x,
    "logistic": torch.sigmoid,
    "relu": torch.relu,
    "relu6": lambda x: x.clamp(0, 6),
    "leaky": lambda x: torch.where(x > 0, x, 0.1 * x),
    "relie": lambda x: torch.where(x > 0, x, 0.01 * x),
    "ramp": lambda x: x * (x > 0) + 0.1 * x,
    "loggy": lambda x: 2 / (1 + torch.exp(-x)) - 1,
    "hardtan": lambda x: x.clamp(-1, 1),
    "tanh": torch.tanh,
    "swish": functional.silu,
    "mish": functional.mish,
    "hard_mish": lambda x: torch.where(x > 0, x, torch.where(x > -2, x * x / 2 + x, 0)),
    "elu": functional.elu,
    "selu": lambda x: 1.0507 * torch.where(x >= 0, x, 1.6732 * (x.exp() - 1)),
    "gelu": lambda x: functional.gelu(x, approximate="tanh"),
}


class Section(dict):
    def int(self, key, default=None):
        return int(self.get(key, default))

    def list(self, key, kind=float):
        return [kind(item) for item in self[key].split(",")]


def parse(cfg):
    sections = []
    for line in re.sub(r"[ \t\r]|#.*", "", cfg).split():
        if line.startswith("["):
            sections.append(Section(kind=line.strip("[]")))
        else:
            sections[-1].setdefault(*line.split("="))
    return sections


class Darknet:
    """Runs `cfg` on a random picture. Afterwards it has `picture`, `weights`, and per head `boxes` [A,H,W,4] as
    pixel corners and `scores` [A,H,W,C]."""

    def __init__(self, cfg, seed=0, epsilon=1e-5):
        net, *sections = parse(cfg)
        self.random = torch.Generator().manual_seed(seed)
        self.epsilon = epsilon
        self.size = torch.tensor([net.int("width"), net.int("height")])
        self.stored, self.outputs, self.boxes, self.scores, self.convolutions = [], [], [], [], {}
        x = torch.rand(1, net.int("channels"), net.int("height"), net.int("width"), generator=self.random)
        self.picture = x.numpy()
        for section in sections:
            x = getattr(self, section["kind"])(section, x)
            default = "logistic" if section["kind"] == "convolutional" else "linear"
            x = ACTIVATIONS[section.get("activation", default)](x)
            self.outputs.append(x)

    def write_weights(self, path):
        with path.open("wb") as file:
            file.write(struct.pack("<3iq", 0, 2, 5, 0))
            for values in self.stored:
                values.contiguous().numpy().tofile(file)

    def uniform(self, shape, low, high):
        return torch.empty(shape).uniform_(low, high, generator=self.random)

    def invent_norm(self, y):
        count = y.shape[1]
        mean = y.mean((0, 2, 3)) * self.uniform(count, 0.9, 1.1)
        variance = y.var((0, 2, 3), correction=0) + 0.05 * y.square().mean()
        bias, scale = self.uniform(count, -0.2, 0.8), self.uniform(count, 0.6, 1.1)
        self.stored += [bias, scale, mean, variance]
        return lambda x: functional.batch_norm(x, mean, variance, scale, bias, eps=self.epsilon)

    def convolutional(self, section, x):
        filters, size, groups = section.int("filters", 1), section.int("size", 1), section.int("groups", 1)
        dilation = section.int("dilation", 1) if size > 1 else 1
        padding = dilation * (size // 2 if section.int("pad", 0) else section.int("padding", 0))

        def convolve(kernel):
            return functional.conv2d(x, kernel, None, self.strides(section), padding, dilation, groups)

        if "share_index" in section:
            kernel, finish = self.convolutions[section.int("share_index")]
            return finish(convolve(kernel))
        kernel = self.uniform((filters, x.shape[1] // groups, size, size), -1, 1)
        y = convolve(kernel)
        gain = 0.7 / y.square().mean().sqrt()
        kernel, y = kernel * gain, y * gain
        if section.int("batch_normalize", 0):
            finish = self.invent_norm(y)
        else:
            self.stored.append(self.uniform(filters, -0.3, 0.3))
            finish = self.stored[-1].view(-1, 1, 1).add
        self.stored.append(kernel.view(filters, -1).T if section.int("flipped", 0) else kernel)
        self.convolutions[len(self.outputs)] = kernel, finish
        return finish(y)

    def batchnorm(self, _, x):
        return self.invent_norm(x)(x)

    @staticmethod
    def strides(section):
        return tuple(section.int(key, section.get("stride", 1)) for key in ("stride_y", "stride_x"))

    def windows(self, section, x, outside):
        size = section.int("size", section.get("stride", 1))
        total = section.int("padding", size - 1)
        padded = functional.pad(x, (total // 2, total - total // 2) * 2, value=outside)
        down, across = self.strides(section)
        return padded.unfold(2, size, down).unfold(3, size, across)

    def maxpool(self, section, x):
        return self.windows(section, x, -np.inf).amax((4, 5))

    def local_avgpool(self, section, x):
        return self.windows(section, x, np.nan).nanmean((4, 5))

    def avgpool(self, _, x):
        return x.mean((2, 3), keepdim=True)

    def dropout(self, _, x):
        return x

    def route(self, section, _):
        groups, group = section.int("groups", 1), section.int("group_id", 0)
        return torch.cat([self.outputs[layer].chunk(groups, 1)[group] for layer in section.list("layers", int)], 1)

    def shortcut(self, section, x):
        x = x.clone()
        for other in (self.outputs[layer] for layer in section.list("from", int)):
            common = min(x.shape[1], other.shape[1])
            alpha, beta = float(section.get("alpha", 1)), float(section.get("beta", 1))
            x[:, :common] = alpha * x[:, :common] + beta * other[:, :common]
        return x

    def scale_channels(self, section, x):
        return x * self.outputs[section.int("from")]

    sam = scale_channels

    def upsample(self, section, x):
        stride = section.int("stride", 2)
        return x.repeat_interleave(stride, 2).repeat_interleave(stride, 3) * float(section.get("scale", 1))

    def reorg(self, section, x):
        s, (_, channels, height, width) = section.int("stride"), x.shape
        k, j, i = np.meshgrid(range(channels), range(height), range(width), indexing="ij")
        offset, channel = divmod(k, channels // (s * s))
        source = (i * s + offset % s) + width * s * ((j * s + offset // s) + height * s * channel)
        return x.flatten()[source.ravel()].view(1, channels * s * s, height // s, width // s)

    def reorg3d(self, section, x):
        s = section.int("stride")
        return torch.cat([x[:, :, row::s, column::s] for row in range(s) for column in range(s)], 1)

    def yolo(self, section, x):
        height, width = x.shape[2:]
        stride = self.size / torch.tensor([width, height])
        anchors = torch.tensor(section.list("anchors")).view(-1, 1, 1, 2)[: section.int("num", 1)]
        anchors = anchors[section.list("mask", int)] if "mask" in section else anchors
        t = x.reshape(len(anchors), -1, height, width).permute(0, 2, 3, 1)
        if section.int("new_coords", 0):
            active, extent = t, 4 * t[..., 2:4] ** 2 * anchors
        else:
            active, extent = t.sigmoid(), t[..., 2:4].exp() * anchors * (stride if section["kind"] == "region" else 1)
        cells = torch.stack(torch.meshgrid(torch.arange(width), torch.arange(height), indexing="xy"), -1)
        s = float(section.get("scale_x_y", 1))
        centre = (cells + s * active[..., :2] - (s - 1) / 2) * stride
        classes = t[..., 5:].softmax(-1) if section.int("softmax", 0) else active[..., 5:]
        self.boxes.append(torch.cat([centre - extent / 2, centre + extent / 2], -1).numpy())
        self.scores.append((active[..., 4:5] * classes).numpy())
        return x

    region = yolo
