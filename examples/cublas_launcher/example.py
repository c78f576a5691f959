"""Writes model.onnx, which has one BestMatches node, and compares ONNX Runtime's answer with NumPy's."""

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper

THRESHOLD, CAPACITY = 9.0, 64

node = helper.make_node(
    "BestMatches",
    ["queries", "keys"],
    ["pairs", "count"],
    domain="acme",
    plugin_namespace="acme",
    plugin_version="1",
    threshold=THRESHOLD,
    capacity=CAPACITY,
)
inputs = [
    helper.make_tensor_value_info("queries", TensorProto.FLOAT, [100, 16]),
    helper.make_tensor_value_info("keys", TensorProto.FLOAT, [40, 16]),
]
outputs = [
    helper.make_tensor_value_info("pairs", TensorProto.INT32, [CAPACITY, 2]),
    helper.make_tensor_value_info("count", TensorProto.INT32, [1]),
]
graph = helper.make_graph([node], "example", inputs, outputs)
opsets = [helper.make_opsetid("", 17), helper.make_opsetid("acme", 1)]
onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), "model.onnx")

random = np.random.default_rng(0)
queries = random.standard_normal((100, 16), dtype=np.float32)
keys = random.standard_normal((40, 16), dtype=np.float32)
np.save("queries.npy", queries)
np.save("keys.npy", keys)

options = onnxruntime.SessionOptions()
options.register_custom_ops_library("build/libbest_matches.so")
session = onnxruntime.InferenceSession("model.onnx", options, providers=["CPUExecutionProvider"])
pairs, (count,) = session.run(None, {"queries": queries, "keys": keys})

scores = queries @ keys.T
matched = np.flatnonzero(scores.max(axis=1) >= THRESHOLD)[:CAPACITY]
np.testing.assert_array_equal(pairs[:count], np.stack([matched, scores.argmax(axis=1)[matched]], axis=1))
np.testing.assert_array_equal(pairs[count:], -1)
print(f"BestMatches matches NumPy: {count} pairs")
