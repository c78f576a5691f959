#include "kit/hosts/onnxruntime/shape_inference.hpp"

#include <array>
#include <atomic>
#include <string>
#include <vector>

#include "kit/hosts/onnxruntime/node_attributes.hpp"
#include "kit/op/shape_input.hpp"

namespace opgraft::hosts::onnxruntime {
namespace {

/// A number, or -1 with a name if it has one.
struct Extent {
  std::int64_t value = -1;
  std::string name;
};
using NamedShape = std::vector<Extent>;

struct Input {
  op::Tensor tensor;
  std::vector<const char*> names;
};

std::vector<Input> inputs_of(const Api& api, const OrtShapeInferContext& node) {
  std::size_t count = 0;
  api.check(api->ShapeInferContext_GetInputCount(&node, &count));
  std::vector<Input> inputs(count);
  for (std::size_t i = 0; i < count; ++i) {
    OrtTensorTypeAndShapeInfo* info = nullptr;
    if (!api.succeeds(api->ShapeInferContext_GetInputTypeShape(&node, i, &info))) continue;
    inputs[i].tensor = api.describe(*info);
    inputs[i].names.resize(inputs[i].tensor.shape.size(), "");
    api.check(api->GetSymbolicDimensions(info, inputs[i].names.data(), inputs[i].names.size()));
  }
  return inputs;
}

/// Equal names promise equal extents, so a computed extent is named by its formula.
Extent combine(op::DimOperation operation, const Extent& left, const Extent& right) {
  constexpr std::array functions{"add", "sub", "mul", "floor_div", "ceil_div", "min", "max", "broadcast"};
  constexpr std::size_t longest_name = 200;
  const auto text = [](const Extent& extent) { return extent.value >= 0 ? std::to_string(extent.value) : extent.name; };
  if (text(left).empty() || text(right).empty() || left.name.size() + right.name.size() > longest_name) return {};
  if (operation == op::DimOperation::broadcast && left.name == right.name) return left;
  return {-1, functions.at(static_cast<std::size_t>(operation)) + ("(" + text(left) + "," + text(right) + ")")};
}

/// ONNX Runtime would store a nameless extent as the number -1. The address tells this library's names from another's.
std::string fresh_name() {
  static std::atomic<std::uint64_t> count = 0;
  return "unknown_" + std::to_string(reinterpret_cast<std::uintptr_t>(&count)) + "_" + std::to_string(count++);
}

void set_output(const Api& api, const OrtShapeInferContext& node, std::size_t index, op::Type type, NamedShape shape) {
  op::Shape values;
  std::vector<const char*> names;
  for (Extent& extent : shape) {
    if (extent.value < 0 && extent.name.empty()) extent.name = fresh_name();
    values.push_back(extent.value);
    names.push_back(extent.name.c_str());
  }
  OrtTensorTypeAndShapeInfo* info = nullptr;
  api.check(api->CreateTensorTypeAndShapeInfo(&info));
  const Owned<OrtTensorTypeAndShapeInfo> owned(info, api->ReleaseTensorTypeAndShapeInfo);
  api.check(api->SetTensorElementType(info, static_cast<ONNXTensorElementDataType>(type)));
  api.check(api->SetDimensions(info, values.data(), values.size()));
  api.check(api->SetSymbolicDimensions(info, names.data(), names.size()));
  api.check(api->ShapeInferContext_SetOutputTypeShape(&node, index, info));
}

}  // namespace

void infer_outputs(const Api& api, std::span<const op::Operator> versions, const OrtShapeInferContext& node) {
  const op::Instance instance = instantiate(versions, attributes_of(api, node));
  const op::Operator& op = instance.op();
  std::vector<Input> inputs = inputs_of(api, node);

  std::vector<op::Type> input_types;
  op::InputShapes shapes;
  bool ranks_known = true;
  for (Input& input : inputs) {
    if (op.input_role(shapes.size()) == op::Role::shape && !op::is_carrier(input.tensor.shape)) {
      // The callback is shown no values, not even a constant's. Nor can it tell a scalar from an unknown rank.
      const op::Shape list = input.tensor.shape.empty() ? op::Shape{-1} : input.tensor.shape;
      input.tensor.shape = op::unknown_carrier(op, shapes.size(), list).value_or(op::Shape());
      input.names.assign(input.tensor.shape.size(), "");
    }
    const opgraft_port& port = op.inputs()[op.input_port(shapes.size())];
    const bool read = input.tensor.type != op::Type::none && port.kind != OPGRAFT_PORT_IGNORED;
    // An unknown rank arrives as rank 0.
    if (read && input.tensor.shape.empty() && port.rank != 0) ranks_known = false;
    input_types.push_back(input.tensor.type);
    shapes.push_back(read ? std::optional(input.tensor.shape) : std::nullopt);
  }
  // Only the first kernel's callback is ever called, so the types come from the node and not from that kernel.
  const std::vector<op::Type> types = instance.output_types(input_types);

  if (!ranks_known) {
    for (std::size_t i = 0; i < types.size(); ++i) {
      const int rank = op.outputs()[i].rank;
      if (rank != OPGRAFT_ANY_RANK) set_output(api, node, i, types[i], NamedShape(rank));
    }
    return;
  }
  const auto constant = [](std::int64_t value) { return Extent{value, value < 0 ? std::to_string(value) : ""}; };
  const auto input = [&](std::size_t index, std::size_t axis) { return Extent{-1, inputs[index].names[axis]}; };
  auto outputs = instance.shape_program(shapes).replay<Extent>(constant, input, combine);
  const Extent count{-1, op.counts_rows() ? fresh_name() : ""};
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (op.output_role(i) == op::Role::counted) outputs[i].at(0) = count;
    set_output(api, node, i, types[i], outputs[i]);
  }
}

}  // namespace opgraft::hosts::onnxruntime
