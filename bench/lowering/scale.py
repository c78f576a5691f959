"""How `opgraft lower` grows with a model: its time on 10,000 and 100,000 nodes, and its memory on 3 GB of weights."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper
from worker import BUILD

NODES_PER_BLOCK = 8
REPEATS = 5


def chain(blocks: int, width: int, weights: list[TensorProto]) -> onnx.ModelProto:
    """Blocks in the manner of a transformer's. TensorRT 8.5 needs four nodes of each rewritten or grafted."""
    nodes = []
    x = "x"
    for i in range(blocks):
        nodes += [
            helper.make_node("LayerNormalization", [x, "gain"], [f"norm{i}"]),
            helper.make_node("MatMul", [f"norm{i}", weights[i % len(weights)].name], [f"product{i}"]),
            helper.make_node("Gelu", [f"product{i}"], [f"active{i}"]),
            helper.make_node("ReduceMean", [f"active{i}", "last"], [f"mean{i}"]),
            helper.make_node("Sub", [f"active{i}", f"mean{i}"], [f"centred{i}"]),
            helper.make_node("CumSum", [f"centred{i}", "first"], [f"running{i}"]),
            helper.make_node("Tanh", [f"running{i}"], [f"bounded{i}"]),
            helper.make_node("Add", [f"bounded{i}", x], [f"sum{i}"]),
        ]
        x = f"sum{i}"
    constants = {"gain": np.ones(width, np.float32), "last": np.array([-1]), "first": np.array(0)}
    graph = helper.make_graph(
        nodes,
        "chain",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", width])],
        [helper.make_tensor_value_info(x, TensorProto.FLOAT, ["batch", width])],
        [*weights, *(onnx.numpy_helper.from_array(value, name) for name, value in constants.items())],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10)


def external_weights(file: Path, count: int, width: int) -> list[TensorProto]:
    row = np.random.default_rng(0).standard_normal(width, np.float32).tobytes()
    weights = []
    with file.open("wb") as data:
        for i in range(count):
            tensor = TensorProto(
                name=f"w{i}", data_type=TensorProto.FLOAT, dims=[width, width], data_location=TensorProto.EXTERNAL
            )
            for key, value in {"location": file.name, "offset": data.tell(), "length": len(row) * width}.items():
                tensor.external_data.add(key=key, value=str(value))
            data.writelines([row] * width)
            weights.append(tensor)
    return weights


def lower(model: Path, *flags: str) -> tuple[float, int]:
    """The command's processor seconds, and its peak of resident bytes, mapped files included."""
    command = [str(BUILD / "bin/opgraft"), "lower", str(model), "--tensorrt", "8.5", *flags]
    process = subprocess.Popen([*command, "-o", model.with_name("lowered.onnx")], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def measure_time(folder: Path) -> None:
    weights = [onnx.numpy_helper.from_array(np.eye(16, dtype=np.float32), "w")]
    models = {count: folder / f"{count}.onnx" for count in (10_000, 100_000)}
    for count, path in models.items():
        onnx.save(chain(count // NODES_PER_BLOCK, 16, weights), path)
    rounds = [[lower(path)[0] for path in models.values()] for _ in range(REPEATS)]
    small, large = np.median(rounds, axis=0)
    print(f"10,000 nodes: {small:.2f} s; 100,000 nodes: {large:.2f} s; {large / small:.1f} times as long", flush=True)


def measure_memory(folder: Path) -> None:
    data, model = folder / "large.data", folder / "large.onnx"
    weights = external_weights(data, 45, 4096)
    onnx.save(chain(len(weights), 4096, weights), model)
    size = data.stat().st_size
    for flags in ([], ["--fp16"]):
        peak = lower(model, *flags)[1]
        print(f"{size / 1e9:.1f} GB of weights {flags}: a peak of {peak / 1e9:.2f} GB, {peak / size:.2f} times that")


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure_memory(Path(scratch))
        measure_time(Path(scratch))
