#include "check/selftest/trial.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "kit/op/counted.hpp"
#include "tensorrt/abi/elements.hpp"
#include "verify/values.hpp"

namespace opgraft::selftest {
namespace {

op::Attributes attributes_of(const check::Example& example) {
  op::Attributes attributes;
  for (const auto& [name, value] : example.attributes) {
    if (const auto* ints = std::get_if<std::vector<std::int32_t>>(&value))
      attributes[name] = Ints(ints->begin(), ints->end());
    if (const auto* floats = std::get_if<Floats>(&value)) attributes[name] = *floats;
    if (const auto* text = std::get_if<std::string>(&value)) attributes[name] = Strings{*text};
  }
  return attributes;
}

/// The example's input types under one signature, if TensorRT can pass them all and the first real one is `precision`.
std::optional<std::vector<op::Type>> types_under(const opgraft_signature& signature, const op::Instance& instance,
                                                 const check::Example& example, op::Type precision, trt::Major major) {
  std::vector<op::Type> inputs;
  for (const check::ExampleInput& input : example.inputs) {
    const auto type = static_cast<op::Type>(signature.inputs[instance.op().input_port(inputs.size())].type);
    inputs.push_back(type == op::Type::none ? precision : type);
    if (input.type != DataType::undefined && static_cast<op::Type>(input.type) != inputs.back()) return std::nullopt;
  }
  std::vector<op::Type> all = instance.output_types(inputs);
  all.insert(all.begin(), inputs.begin(), inputs.end());
  // TensorRT 8 narrows a carrier.
  for (const std::size_t position : instance.op().shape_inputs()) all.at(position) = op::Type::int32;
  // int8 is left out, since its scales come from the rest of a network.
  const auto passes = [&](op::Type type) {
    return type != op::Type::int8 && trt::reaches_plugins(major, trt::from_onnx(type).value());
  };
  const auto is_real = [](op::Type type) { return type != op::Type::int32 && type != op::Type::int64; };
  const auto real = std::find_if(all.begin(), all.end(), is_real);
  const bool fits =
      std::all_of(all.begin(), all.end(), passes) && (real == all.end() ? op::Type::float32 : *real) == precision;
  return fits ? std::optional(inputs) : std::nullopt;
}

op::Tensor borrow(Tensor& tensor) {
  return {static_cast<op::Type>(tensor.type()), tensor.dims(), tensor.bytes().data()};
}

}  // namespace

Trial::Trial(op::Instance instance, check::Example example, std::vector<op::Type> types, std::string name)
    : instance_(std::move(instance)),
      example_(std::move(example)),
      input_types_(std::move(types)),
      name_(std::move(name)) {}

std::optional<Trial> Trial::make(const op::Operator& op, const check::Example& example, DataType precision,
                                 trt::Major major, std::string name) {
  const op::Instance instance(op, attributes_of(example));
  for (const int index : instance.signatures()) {
    const opgraft_signature& signature = op.signatures()[static_cast<std::size_t>(index)];
    if (auto types = types_under(signature, instance, example, static_cast<op::Type>(precision), major)) {
      return Trial(instance, example, std::move(*types), std::move(name));
    }
  }
  return std::nullopt;
}

void Trial::add_to(Model& model, Profile& profile) const {
  Node node(instance_.op().name(), {}, {});
  node.name = name_;
  node.domain = instance_.op().domain();
  node.set("plugin_version", std::to_string(instance_.op().version()));
  for (const auto& given : example_.attributes) {
    const op::Value& value = instance_.attributes().at(given.first);
    if (const auto* ints = std::get_if<Ints>(&value)) node.set(given.first, *ints);
    if (const auto* floats = std::get_if<Floats>(&value)) node.set(given.first, *floats);
    if (const auto* texts = std::get_if<Strings>(&value)) node.set(given.first, texts->front());
  }

  for (const check::ExampleInput& input : example_.inputs) {
    const std::size_t index = node.inputs.size();
    Dimensions shape;
    for (const check::Extent& extent : input.extents) {
      const auto* symbol = std::get_if<std::string>(&extent);
      shape.push_back(symbol != nullptr ? Dimension(name_ + "/" + *symbol) : Dimension(std::get<std::int64_t>(extent)));
    }
    model.graph.inputs.emplace_back(input_name(index), static_cast<DataType>(input_types_[index]), shape);
    profile[input_name(index)] = {dims_at(input, example_.smallest()), dims_at(input, example_.middle()),
                                  dims_at(input, example_.largest())};
    node.inputs.push_back(input_name(index));
  }
  for (const op::Type type : instance_.output_types(input_types_)) {
    node.outputs.push_back(output_name(node.outputs.size()));
    model.graph.outputs.emplace_back(node.outputs.back(), static_cast<DataType>(type));
  }
  model.set_opset(node.domain, 1);
  model.graph.nodes.push_back(std::move(node));
}

Tensors Trial::inputs(bool largest) const {
  const check::Point point = largest ? example_.largest() : example_.middle();
  Tensors tensors;
  for (std::size_t i = 0; i < input_types_.size(); ++i) {
    tensors[input_name(i)] =
        make_input(example_.inputs[i], static_cast<DataType>(input_types_[i]), point, static_cast<std::uint32_t>(i));
  }
  return tensors;
}

std::string Trial::difference(const Tensors& inputs, const Tensors& outputs) const {
  std::string found = difference_from_cpu(inputs, outputs);
  if (found.empty()) return found;
  // Before 11, TensorRT may give a layer of halves its float32 kernel, which rounds less on the way.
  Tensors widened;
  for (std::size_t i = 0; i < input_types_.size(); ++i) {
    const Tensor& input = inputs.at(input_name(i));
    widened[input_name(i)] = input.type() == DataType::float16 ? input.cast(DataType::float32) : input;
  }
  try {
    return difference_from_cpu(widened, outputs).empty() ? "" : found;
  } catch (const Error&) {
    return found;  // It has no such kernel.
  }
}

std::string Trial::difference_from_cpu(const Tensors& inputs, const Tensors& outputs) const {
  std::vector<op::Tensor> given;
  for (std::size_t i = 0; i < input_types_.size(); ++i) {
    Tensor shared = inputs.at(input_name(i));
    given.push_back(borrow(shared));
  }
  std::vector<op::Tensor> results = instance_.describe_outputs(given);
  std::vector<Tensor> expected;
  for (op::Tensor& result : results) {
    result = borrow(expected.emplace_back(static_cast<DataType>(result.type), result.shape));
  }
  op::Context(instance_, op::Device::cpu).run(given, results);
  op::cut_to_count(instance_.op(), op::Device::cpu, results, nullptr);

  for (std::size_t i = 0; i < expected.size(); ++i) {
    expected[i] =
        Tensor::copy_of(expected[i].type(), results[i].shape, expected[i].bytes().first(op::byte_size(results[i])));
    // The devices' exponentials differ in the last bits, which can move a half by one step.
    const Tensor& output = outputs.at(output_name(i));
    const double tolerance = output.type() == DataType::float16 ? 2e-3 : 1e-4;
    const verify::Comparison comparison = verify::compare(expected[i], output, {tolerance, tolerance});
    if (!comparison.agrees) {
      return fmt::format("its output '{}' differs from the CPU's: {}", instance_.op().outputs()[i].name,
                         comparison.summary);
    }
  }
  return "";
}

}  // namespace opgraft::selftest
