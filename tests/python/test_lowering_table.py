"""Holds the table for TensorRT 11 to NVIDIA's own parser and builder: those of TensorRT-RTX, which need no GPU."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import BUILD

RTX = BUILD / "tensorrt/rtx"
# TensorRT-RTX differs from TensorRT here: it has these as plugins, and aborts on any plugin.
NOT_IN_RTX = {"NonMaxSuppression", "NonZero"}


def problem_with(trt, builder, errors, model, case):
    errors.clear()
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, builder.logger)
    if not parser.parse(model.to_bytes()):
        return parser.get_error(0).desc()
    config, profile = builder.create_builder_config(), builder.create_optimization_profile()
    config.num_compute_capabilities = 1
    config.set_compute_capability(trt.ComputeCapability.SM89, 0)
    for value in model.inputs:
        profile.set_shape(value.name, *[np.load(case / f"input.{value.name}.npy").shape] * 3)
    config.add_optimization_profile(profile)
    return "" if builder.build_serialized_network(network, config) else " ".join(errors) or "no engine"


def build_all(folder):
    """Runs in a process of its own, since the library would meet the other TensorRTs of the tests."""
    import opgraft
    import tensorrt_rtx_bindings as trt

    class Logger(trt.ILogger):
        def log(self, severity, message):
            if int(severity) <= int(trt.ILogger.ERROR):
                errors.append(message)

    errors, problems = [], {}
    builder = trt.Builder(Logger())
    for case in sorted(folder.iterdir()):
        model = opgraft.Model.load(case / "model.onnx")
        grafts = any(node.verdict == "grafted" for node in model.lower("11.1").nodes)
        if not grafts and not NOT_IN_RTX & {node.op_type for node in model.nodes}:
            problems[case.name] = problem_with(trt, builder, errors, model, case)
    return problems


@pytest.mark.skipif(not RTX.is_dir(), reason=f"needs TensorRT-RTX in {RTX}")
def test_nvidias_builder_takes_every_lowered_example(tmp_path):
    subprocess.run([BUILD / "tests/write_examples", tmp_path / "cases", "2"], check=True)
    environment = os.environ | {"PYTHONPATH": f"{RTX}{os.pathsep}{os.environ['PYTHONPATH']}"}
    subprocess.run([sys.executable, __file__, tmp_path], env=environment, check=True)
    problems = json.loads((tmp_path / "problems.json").read_text())
    assert len(problems) > 100
    assert {case: problem for case, problem in problems.items() if problem} == {}


if __name__ == "__main__":
    Path(sys.argv[1], "problems.json").write_text(json.dumps(build_all(Path(sys.argv[1], "cases"))))
