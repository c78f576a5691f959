"""Toy detectors in the forms that other exporters give them."""

import pytest
import torch
from converted import assert_same_rows, convert, detect, info, postprocess
from support import refusal
from toy_detectors import (
    HEIGHT,
    WIDTH,
    DistanceToy,
    corners,
    export,
    pictures,
    truth,
)

SIZE = torch.tensor([WIDTH, HEIGHT] * 2)
PREPARED = ["--fit", "stretch", "--std", "255"]
FORMS = {
    "corners": lambda b: b,
    "centres": lambda b: torch.cat([(b[..., :2] + b[..., 2:]) / 2, b[..., 2:] - b[..., :2]], -1),
    "y_first": lambda b: b[..., [1, 0, 3, 2]],
    "fractions": lambda b: b / SIZE,
    "y_first_fractions": lambda b: (b / SIZE)[..., [1, 0, 3, 2]],
}


class Exported(torch.nn.Module):
    """A toy, with `after` applied to its corners [B,N,4] and scores [B,N,C], and `before` to its input."""

    def __init__(self, toy, after, before=lambda x: x):
        super().__init__()
        self.toy, self.after, self.before = toy, after, before

    def forward(self, x):
        rows = self.toy(self.before(x))
        if isinstance(self.toy, DistanceToy):
            rows = rows.transpose(1, 2)
            return self.after(corners(rows), rows[..., 4:])
        return self.after(corners(rows), rows[..., 4:5] * rows[..., 5:])


def assert_finds_its_objects(model, toy, **expect):
    (boxes,), (scores,) = truth(toy, pictures(1))
    (found,) = detect(model, pictures(1))
    if info(model)["outputs"]["normalized"]:
        found[:, :4] *= SIZE.numpy()
    assert_same_rows(found, postprocess(boxes, scores, **expect), score=1e-4)


class Heads(torch.nn.Module):
    def __init__(self, toy, outputs):
        super().__init__()
        self.toy, self.outputs = toy, outputs

    def forward(self, x):
        return tuple(output for head in self.toy.convolve(x) for output in self.outputs(*head))


def best_class(boxes, scores):
    score, label = scores.max(-1, keepdim=True)
    return boxes, score, label.float()


def corner_and_size(boxes):
    return torch.cat([boxes[..., :2], boxes[..., 2:] - boxes[..., :2]], -1)


@pytest.fixture(name="converted")
def converted_fixture(tmp_path):
    def exported_and_converted(module, *flags, **exporting):
        return convert(export(module, tmp_path / "toy.onnx", **exporting), tmp_path / "out.onnx", *flags)

    return exported_and_converted


@pytest.fixture(name="refused")
def refused_fixture(tmp_path):
    def exported_and_refused(module, *flags, **exporting):
        return refusal(
            "convert", export(module, tmp_path / "toy.onnx", **exporting), "-o", tmp_path / "no.onnx", *flags
        )

    return exported_and_refused
