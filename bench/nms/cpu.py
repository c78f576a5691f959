"""Detect on the CPU, beside the export's own decoding followed by ONNX Runtime's NonMaxSuppression."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
import onnx
import onnx.parser
from common.timing import Row, time_on_cpu
from models import SETTINGS, Network, Setting, between, session
from onnx import TensorProto, helper, numpy_helper

ROWS = """
    boxes, objectness, classes = Split <axis = 2> (decoded, parts)
    products = Mul (objectness, classes)
    scores = Transpose <perm = [0, 2, 1]> (products)
"""
COLUMNS = """
    columns, scores = Split <axis = 1, split = [4, 80]> (decoded)
    boxes = Transpose <perm = [0, 2, 1]> (columns)
"""


def widened(model: onnx.ModelProto) -> onnx.ModelProto:
    """In fp32, since casting to and from fp16 would slow the exported decoding unfairly."""
    constants = [field.t for node in model.graph.node for field in node.attribute if field.HasField("t")]
    for tensor in [*constants, *model.graph.initializer]:
        if tensor.data_type == TensorProto.FLOAT16:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float32), tensor.name))
    for value in [*model.graph.input, *model.graph.output]:
        value.type.tensor_type.elem_type = TensorProto.FLOAT
    del model.graph.value_info[:]
    return model


def with_standard_nms(network: Network, decode: onnx.ModelProto, setting: Setting) -> onnx.ModelProto:
    tail = onnx.parser.parse_graph(f"""
        nms (float[?,?,?] decoded) => (int64[?,3] selected)
        <int64[3] parts = {{4, 1, 80}}, int64 keep = {{{setting.keep}}},
         float iou = {{{setting.iou}}}, float score = {{{setting.score}}}> {{
            {ROWS if network.has_objectness else COLUMNS}
            selected = NonMaxSuppression <center_point_box = 1> (boxes, scores, keep, iou, score)
        }}""")
    graph = onnx.compose.merge_graphs(decode.graph, tail, [(network.output, "decoded")])
    return helper.make_model(graph, opset_imports=decode.opset_import, ir_version=decode.ir_version)


def with_detect(network: Network, decode: onnx.ModelProto, setting: Setting) -> onnx.ModelProto:
    outputs = [helper.make_empty_tensor_value_info(name) for name in network.detect_node.output]
    attributes = network.detect_attributes(setting)
    node = helper.make_node(
        "Detect", network.detect_node.input, network.detect_node.output, domain="opgraft", **attributes
    )
    graph = helper.make_graph([node], "detect", decode.graph.input, outputs)
    return helper.make_model(
        graph, opset_imports=[*decode.opset_import, helper.make_opsetid("opgraft", 1)], ir_version=8
    )


def cpu_detect(*networks: Network) -> Iterator[Row]:
    for network in networks:
        names = list(network.detect_node.input)
        heads = {name: head.float().numpy() for name, head in zip(names, network.values(names, 1), strict=True)}
        decode = widened(between(network.model, names, [network.output]))
        for threads, setting in product((1, 4), SETTINGS):
            ours = partial(session(with_detect(network, decode, setting), threads).run, None, heads)
            theirs = partial(session(with_standard_nms(network, decode, setting), threads).run, None, heads)
            count, _, _, classes, rows = (output[0] for output in ours())
            # NonMaxSuppression limits each class rather than the image, so it may find more.
            standard = {(label, row) for _, label, row in theirs()[0]}
            found = [pair in standard for pair in zip(classes[: count[0]], rows, strict=False)]
            yield {
                "work": f"{network.title}, {threads} thread{'s' * (threads > 1)}",
                "setting": setting.name,
                "times": time_on_cpu({"opgraft Detect": ours, "decode + NonMaxSuppression": theirs}),
                "agreement": {"NonMaxSuppression": round(float(np.mean(found)), 4)},
            }
