"""Exports an operator as one ONNX node, through either of PyTorch's exporters."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from opgraft import _core
from opgraft.torch._operator import TorchOperator
from torch.onnx import symbolic_helper

_OLDEST_OPSET = 9
_TENSOR_TYPES = {"int": torch.int64, "float": torch.float32}
# PyTorch tells authors of symbolic functions to use these helpers, but gives them no types.
_helper: Any = symbolic_helper


def _node_attributes(operator: TorchOperator, keywords: Mapping[str, Any]) -> list[tuple[str, str, Any]]:
    """Each attribute's name, ONNX type and value, with the two by which TensorRT finds the plugin."""
    op = operator.op
    attributes: list[tuple[str, str, Any]] = [
        ("plugin_namespace", "STRING", op.domain),
        ("plugin_version", "STRING", str(op.version)),
    ]
    for attribute, elements in operator.given(keywords):
        onnx_type = "STRING" if attribute.type == "str" else attribute.type.upper()
        if attribute.kind == "scalar":
            attributes.append((attribute.name, onnx_type, elements[0]))
        elif attribute.kind == "list":
            attributes.append((attribute.name, onnx_type + "S", list(elements)))
        else:
            attributes.append((attribute.name, "TENSOR", torch.tensor(elements, dtype=_TENSOR_TYPES[attribute.type])))
    return attributes


def translation(operator: TorchOperator) -> Callable[..., Any]:
    """For the dynamo exporter."""
    # Only this exporter needs these packages.
    import onnx_ir
    import onnxscript
    from onnx.defs import OpSchema

    def as_tensor(values: list[Any]) -> Any:
        standard: Any = onnxscript.opset18
        if all(isinstance(value, int) for value in values):
            return standard.Constant(value_ints=values)
        parts = [
            as_tensor([each]) if isinstance(each, int) else standard.Reshape(each, as_tensor([1])) for each in values
        ]
        return standard.Concat(*parts, axis=0)

    def translate(*arguments: Any, **keywords: Any) -> Any:
        op = operator.op
        inputs = [as_tensor(each) if isinstance(each, list) else each for each in operator.flatten(arguments)]
        attributes = _node_attributes(operator, keywords)
        input_names = [f"input{i}" for i in range(len(inputs))]
        output_names = [f"output{i}" for i in range(operator.kernel(keywords).instance.output_count)]
        optional = OpSchema.FormalParameterOption.Optional
        schema = OpSchema(
            op.name,
            op.domain,
            1,
            inputs=[OpSchema.FormalParameter(name, name, param_option=optional) for name in input_names],
            outputs=[OpSchema.FormalParameter(name, name) for name in output_names],
            type_constraints=[(name, ["tensor(float)"], "") for name in input_names + output_names],
            attributes=[OpSchema.Attribute(name, getattr(OpSchema.AttrType, kind), "") for name, kind, _ in attributes],
        )
        values = {
            name: onnx_ir.Attr(name, onnx_ir.AttributeType[kind], onnx_ir.tensor(value) if kind == "TENSOR" else value)
            for name, kind, value in attributes
        }
        outputs = onnxscript.values.Op(onnxscript.values.Opset(op.domain, 1), op.name, schema)(*inputs, **values)
        return [outputs] if operator.returns_list and len(output_names) == 1 else outputs

    return translate


def _unpack(value: Any) -> list[Any]:
    return list(_helper._unpack_list(value)) if _helper._is_packed_list(value) else [value]


def _traced_constant(value: Any, attribute: _core.Attribute) -> Any:
    if _helper._is_packed_list(value):
        return [_helper._parse_arg(element, attribute.type[0]) for element in _unpack(value)]
    return _helper._parse_arg(value, attribute.type[0] + ("" if attribute.kind == "scalar" else "s"))


def register_symbolic(operator: TorchOperator) -> None:
    """For the TorchScript exporter, which passes every argument by position."""
    op = operator.op

    def symbolic(graph: Any, *arguments: Any) -> Any:
        tensors, constants = arguments[: len(op.inputs)], arguments[len(op.inputs) :]
        inputs = [tensor for value in tensors for tensor in _unpack(value)]
        while _helper._is_none(inputs[-1]):
            inputs.pop()
        keywords = {
            name: _traced_constant(value, attribute)
            for (name, attribute), value in zip(operator.attributes.items(), constants, strict=True)
        }
        # The exporter reads an attribute's type from the last letter of its name.
        attributes = {f"{name}_{kind[0].lower()}": value for name, kind, value in _node_attributes(operator, keywords)}
        count = operator.kernel(keywords).instance.output_count
        result = graph.op(f"{op.domain}::{op.name}", *inputs, outputs=count, **attributes)
        outputs = [result] if count == 1 else list(result)

        # The traced extents are those of one example, so only the type and rank carry over.
        traced = list(graph.original_node.outputs())
        if operator.returns_list:
            traced = [value for use in traced[0].uses() for value in use.user.outputs()]
        for output, example in zip(outputs, traced, strict=False):
            output.setType(example.type().with_sizes([None] * example.type().dim()))
        return graph.op("prim::ListConstruct", *outputs) if operator.returns_list else result

    torch.onnx.register_custom_op_symbolic(operator.qualified_name, symbolic, _OLDEST_OPSET)  # type: ignore[attr-defined]
