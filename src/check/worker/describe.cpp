// Tells the checker what a library holds.
#include <fmt/ranges.h>

#include <cmath>

#include "check/driver/wire.hpp"
#include "check/worker/checks.hpp"
#include "check/worker/model.hpp"
#include "kit/op/instance.hpp"
#include "tensorrt/abi/stock_plugins.hpp"
#include "tensorrt/abi/symbols.hpp"

namespace opgraft::check {
namespace {

std::vector<op::Operator> operators_in(const Library& library) {
  if (!library.is_opgrafts()) return {};
  return op::operators_of(*trt::Symbol<const opgraft_library*()>{OPGRAFT_LIBRARY_SYMBOL}.in(library.handle())());
}

std::string guess_value(const opgraft_attribute& attribute) {
  if (attribute.type == OPGRAFT_TYPE_STRING) return "text";
  const double value = std::clamp(attribute.type == OPGRAFT_TYPE_FLOAT32 ? 0.5 : 2.0, attribute.min, attribute.max);
  return fmt::format("{}", fmt::join(std::vector(std::max(attribute.length, 1), value), ","));
}

/// The same extents for every input: dynamic first and last ones, then fewer of them, then equal ones.
std::string guess_shape(std::int32_t rank, int attempt) {
  if (rank == 0) return "scalar";
  std::vector<std::string> extents;
  for (int axis = 0; axis < (rank == OPGRAFT_ANY_RANK ? 3 : rank); ++axis) {
    extents.push_back(attempt < 2 ? std::to_string(3 + 2 * axis) : "8");
  }
  if (attempt < 3) extents.front() = "B";
  if (attempt < 1) extents.back() = "N";
  return fmt::format("{}@-2..2", fmt::join(extents, ","));
}

/// Small values that vary, or that stay if the other extents do.
std::string guess_shape_values(std::int32_t count, int attempt) {
  std::vector<std::string> values(count == OPGRAFT_ANY_RANK ? 3 : count, attempt < 2 ? "6" : "8");
  if (attempt < 2) values.back() = "S";
  return fmt::format("shape:{}", fmt::join(values, ","));
}

/// Inputs that are each repeated along another axis.
std::string broadcasting_example(const op::Operator& op) {
  constexpr std::array shapes{"B,1,N@-2..2", "5,1@-2..2", "N@-2..2"};
  std::string text;
  const std::size_t count = std::ranges::count(op.inputs(), OPGRAFT_PORT_REQUIRED, &opgraft_port::kind);
  for (std::size_t input = 0; input < count; ++input) text += fmt::format(" {}", shapes[input % shapes.size()]);
  return count > 1 ? text + " N=1..70" : "";
}

bool accepts(const op::Operator& op, const op::Attributes& attributes, Example example) {
  try {
    example.carry_shape_inputs(op.shape_inputs());
    const op::Instance instance(op, attributes);
    for (const Point& point : example.points()) {
      op::InputShapes shapes;
      for (const ExampleInput& input : example.inputs) shapes.emplace_back(dims_at(input, point));
      instance.output_shapes(shapes);
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// The first guess that the operator's attribute checks and shape rule accept, if any.
std::vector<std::string> guess_examples(const op::Operator& op) {
  constexpr int attempts = 4;
  op::Attributes attributes;
  std::string assignments;
  for (const opgraft_attribute& attribute : op.attributes()) {
    if (attribute.required == 0) continue;
    attributes[attribute.name] = op::parse_value(attribute, guess_value(attribute));
    assignments += fmt::format(" {}={}", attribute.name, guess_value(attribute));
  }
  for (int attempt = 0; attempt < attempts; ++attempt) {
    std::string text;
    for (std::size_t input = 0; input < op.inputs().size(); ++input) {
      const opgraft_port& port = op.inputs()[input];
      if (port.kind != OPGRAFT_PORT_REQUIRED && port.kind != OPGRAFT_PORT_VARIADIC) continue;
      text += ' ' + (op.input_role(input) == op::Role::shape ? guess_shape_values : guess_shape)(port.rank, attempt);
    }
    if (text.find("N@") != std::string::npos) text += " N=1..70";
    if (!accepts(op, attributes, parse_example(text))) continue;
    const std::string repeated = op.has_trait(OPGRAFT_TRAIT_BROADCASTS) ? broadcasting_example(op) : "";
    if (repeated.empty()) return {text + assignments};
    return {text + assignments, repeated + assignments};
  }
  return {};
}

std::string lacked_type(const op::Operator& op, trt::Major major) {
  Types passed = all_types(major);
  std::erase(passed, trt::ElementType::uint8);
  std::erase(passed, trt::ElementType::boolean);
  for (const opgraft_signature& signature : op.signatures()) {
    for (const auto encodings :
         {std::span(signature.inputs, op.inputs().size()), std::span(signature.outputs, op.outputs().size())}) {
      for (const opgraft_encoding& encoding : encodings) {
        const auto type = static_cast<DataType>(encoding.type);
        if (type != DataType::undefined && std::ranges::count(passed, type, data_type_of) == 0)
          return opgraft::to_string(type);
      }
    }
  }
  return {};
}

PluginDescription describe(const FoundCreator& found, const Library& library) {
  return {.identity = found.identity,
          .interface = found.creator->is_v3() ? "V3" : "V2",
          .fields = found.creator->declared_fields().value_or(std::vector<DeclaredField>()),
          .runs_on_cpu = library.can_run_on_cpu()};
}

}  // namespace

void describe_library(const Task& task) {
  const Library library(task);
  const Creators creators = library.all_creators();
  const std::vector<op::Operator> operators = operators_in(library);
  LibraryDescription description{.has_gpu = cuda::available()};

  std::vector<Identity> described;
  for (const op::Operator& op : operators) {
    std::vector<Identity> names;
    for (const op::Name& name : op.tensorrt_names(static_cast<int>(task.major))) {
      if (name.domain.empty() && trt::is_stock_plugin(task.major, name.name)) continue;
      names.push_back({name.name, std::to_string(op.version()), name.domain});
    }
    const FoundCreator* found = find_creator(creators, names.at(0));
    if (found == nullptr) give_up("it has no creator for " + to_string(names[0]));
    PluginDescription& plugin = description.plugins.emplace_back(describe(*found, library));
    plugin.aliases.assign(names.begin() + 1, names.end());
    plugin.examples.assign(op.examples().begin(), op.examples().end());
    if (plugin.examples.empty()) plugin.examples = guess_examples(op);
    plugin.runs_on_cpu = op.runs_on(op::Device::cpu);
    if (!op.runs_on(op::Device::cuda)) {
      plugin.gpu_kernel = op.has_trait(OPGRAFT_TRAIT_NO_CUDA_SOURCE) ? GpuKernel::not_written : GpuKernel::not_built;
    }
    plugin.lacked_type = lacked_type(op, task.major);
    plugin.shape_inputs = op.shape_inputs();
    described.insert(described.end(), names.begin(), names.end());
  }
  for (const FoundCreator& found : creators) {
    if (std::ranges::find(described, found.identity) == described.end())
      description.plugins.push_back(describe(found, library));
  }
  if (!task.model.empty()) add_model_nodes(task, !operators.empty(), description.plugins);
  pass({}, Wire::encode(description));
}

}  // namespace opgraft::check
