"""Small ONNX models, and running them before and after `opgraft graph`."""

import numpy as np
import onnx
import onnxruntime
from support import OPS_LIBRARY, cli


def parse(graph, opset=17, **weights):
    """A model from a graph in ONNX's text syntax, with NumPy arrays as further initializers."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}, "TRT": 1, "local": 1]>\n{graph}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(value, name) for name, value in weights.items())
    return model


def saved(model, path, **options):
    onnx.save(model, path, **options)
    return path


def edit(command, source, *flags, output):
    """Runs an edit, holds the result to ONNX's strictest check, and returns it with the completed process."""
    result = cli("graph", command, source, "-o", output, *flags)
    onnx.checker.check_model(output, full_check=True)
    return onnx.load(output), result


def session(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.register_custom_ops_library(str(OPS_LIBRARY))
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def run(path, **inputs):
    return session(path).run(None, inputs)


def random(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def shape_of(value):
    return [dim.dim_param or dim.dim_value or None for dim in value.type.tensor_type.shape.dim]
