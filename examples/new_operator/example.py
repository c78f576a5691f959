"""Writes model.onnx, which has one NearestZoom node, and compares ONNX Runtime's answer with NumPy's."""

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper

node = helper.make_node(
    "NearestZoom", ["x"], ["y"], domain="acme", plugin_namespace="acme", plugin_version="1", scale=3
)
x_info = helper.make_tensor_value_info("x", TensorProto.FLOAT, [2, 3, 8, 8])
y_info = helper.make_tensor_value_info("y", TensorProto.FLOAT, [2, 3, 24, 24])
graph = helper.make_graph([node], "example", [x_info], [y_info])
opsets = [helper.make_opsetid("", 17), helper.make_opsetid("acme", 1)]
onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), "model.onnx")

options = onnxruntime.SessionOptions()
options.register_custom_ops_library("build/libnearest_zoom.so")
session = onnxruntime.InferenceSession("model.onnx", options, providers=["CPUExecutionProvider"])
x = np.random.default_rng(0).standard_normal((2, 3, 8, 8), dtype=np.float32)
np.save("x.npy", x)
(y,) = session.run(None, {"x": x})
np.testing.assert_array_equal(y, x.repeat(3, axis=2).repeat(3, axis=3))
print("NearestZoom matches NumPy")
