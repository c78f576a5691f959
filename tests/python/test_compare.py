"""The `compare` command, Python's `compare`, and the comparison that ends a build."""

import json

import numpy as np
import onnx
import opgraft
import pytest
from support import cli, refusal


def save(path, activation):
    text = f"""<ir_version: 8, opset_import: ["": 17]>
        g (float[N,6] x, int64[2] size) => (float[?,?] y) {{ a = {activation}(x)  y = Reshape(a, size) }}"""
    onnx.save(onnx.parser.parse_model(text), path)
    return path


def test_mistakes_are_told_before_tensorrt_starts(tmp_path):
    model = save(tmp_path / "model.onnx", "Tanh")
    np.save(tmp_path / "x.npy", np.zeros((2, 5), np.float32))
    assert "NAME=FILE.npy" in cli("compare", model, "--input", "x", status=2).stderr
    assert "no input 'z'" in refusal("compare", model, "--input", f"z={tmp_path / 'x.npy'}")
    assert "2x5 does not fit" in refusal("compare", model, "--input", f"x={tmp_path / 'x.npy'}")
    for given in (model, opgraft.Model.load(model)):
        with pytest.raises(opgraft.Error, match="2x5 does not fit"):
            opgraft.compare(given, inputs={"x": np.zeros((2, 5), np.float32)})


@pytest.mark.gpu
def test_an_engine_agrees_with_its_own_model_only(tmp_path):
    model, other = save(tmp_path / "model.onnx", "Tanh"), save(tmp_path / "other.onnx", "Sigmoid")
    engine = tmp_path / "model.engine"
    assert "agrees with ONNX Runtime" in cli("build", model, "-o", engine, "--values", "size=-1x2:-1x3:-1x6").stdout
    assert json.loads(cli("compare", model, "--engine", engine, "--json").stdout)["outcome"] == "agrees"
    assert "the output 'y' is off by" in refusal("compare", other, "--engine", engine)
    report = opgraft.compare(model, engine, inputs={"x": np.ones((2, 6), np.float32), "size": [-1, 6]})
    assert (report.outcome, report.departure, report.outputs[0].name) == ("agrees", None, "y")
