"""bench/lowering/cases.py, which judges lowering, gives each kind of case its verdict."""

import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
from support import ROOT

X = np.linspace(-2, 2, 8, dtype=np.float32)


def write_case(folder, node, x, y):
    (folder / "test_data_set_0").mkdir(parents=True)
    text = f'<ir_version: 8, opset_import: ["": 17, "acme": 1]> g (float[8] x) => (float[8] y) {{ y = {node}(x) }}'
    onnx.save(onnx.parser.parse_model(text), folder / "model.onnx")
    onnx.save_tensor(onnx.numpy_helper.from_array(x, "x"), folder / "test_data_set_0/input_0.pb")
    onnx.save_tensor(onnx.numpy_helper.from_array(y, "y"), folder / "test_data_set_0/output_0.pb")


def verdicts(folder, log, *options):
    command = [sys.executable, ROOT / "bench/lowering/cases.py", folder, "--runtime", "cpu", "--jobs", "1"]
    assert subprocess.run([*command, "--json", log, *options], check=False).returncode == 1
    return {result["case"]: result["verdict"] for result in map(json.loads, log.read_text().splitlines())}


def test_verdicts(tmp_path):
    write_case(tmp_path / "right", "Tanh", X, np.tanh(X))
    write_case(tmp_path / "wrong", "Tanh", X, 1.01 * np.tanh(X))
    write_case(tmp_path / "refused", "acme.Secret", X, X)
    write_case(tmp_path / "failed", "Tanh", X[:3], X)
    first, second = tmp_path / "first.jsonl", tmp_path / "second.jsonl"
    assert verdicts(tmp_path, first) == {name: name for name in ("right", "wrong", "refused", "failed")}
    again = verdicts(tmp_path, second, "--raw", "--skip-right", first, "--only", "^r")
    assert again == {"refused": "failed"}


def test_a_case_may_have_its_tensors_as_npy_files(tmp_path):
    for name, y in ("right", np.tanh(X)), ("wrong", X):
        write_case(tmp_path / name, "Tanh", X, y)
        shutil.rmtree(tmp_path / name / "test_data_set_0")
        np.save(tmp_path / name / "input.x.npy", X)
        np.save(tmp_path / name / "output.y.npy", y)
    assert verdicts(tmp_path, tmp_path / "log.jsonl") == {"right": "right", "wrong": "wrong"}
