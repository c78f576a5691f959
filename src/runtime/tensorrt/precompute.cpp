#include "runtime/tensorrt/precompute.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_set>

#include "graph/names.hpp"
#include "opgraft/error.hpp"
#include "opgraft/session.hpp"

namespace opgraft::trt {
namespace {

/// A larger tensor is a weight, which TensorRT transforms itself, or is cheaper to compute than to store.
constexpr std::size_t most_precomputed_elements = 1 << 20;

bool is_small(const ValueInfo& info) {
  constexpr std::array types{DataType::float32, DataType::float16, DataType::int32, DataType::int64, DataType::boolean};
  if (std::ranges::count(types, info.type) == 0 || !info.shape ||
      !std::ranges::all_of(*info.shape, &Dimension::is_fixed))
    return false;
  return element_count(info.dims()) <= most_precomputed_elements;
}

/// Quantising nodes tell the builder which layers to make.
bool is_pure(const Node& node) {
  if (!node.domain.empty()) return node.domain == "opgraft";
  return !graph::has_body(node) && !node.op_type.starts_with("Random") && !node.op_type.ends_with("uantizeLinear");
}

/// The tensors that follow from constants alone, and that some other node reads.
std::vector<ValueInfo> precomputable(const Graph& graph) {
  const GraphIndex index(graph);
  std::unordered_set<const Node*> chosen;
  const auto is_known = [&](const std::string& name) {
    return name.empty() || index.constant(name) != nullptr || chosen.contains(index.producer(name));
  };
  const auto may_vanish = [&](const std::string& name) {
    return name.empty() || (is_small(index.info(name)) && !index.is_output(name));
  };
  for (const Node& node : graph.nodes) {
    if (is_pure(node) && std::ranges::all_of(node.inputs, is_known) && std::ranges::all_of(node.outputs, may_vanish)) {
      chosen.insert(&node);
    }
  }
  std::vector<ValueInfo> tensors;
  const auto stays = [&](const Node* node) { return !chosen.contains(node); };
  for (const Node& node : graph.nodes) {
    if (stays(&node)) continue;
    for (const std::string& name : node.outputs) {
      if (index.constant(name) == nullptr && std::ranges::any_of(index.consumers(name), stays)) {
        tensors.push_back(index.info(name));
      }
    }
  }
  return tensors;
}

/// TensorRT 8 takes a single infinity for 1e38, and clamps an integer to 32 bits.
bool survives_as_constant(const Tensor& tensor) {
  const Tensor numbers = tensor.cast(DataType::float64);
  const auto fits = [&](double number) {
    if (tensor.type() == DataType::int64) return number >= INT32_MIN && number <= INT32_MAX;
    return tensor.size() > 1 || std::isfinite(number);
  };
  return std::ranges::all_of(numbers.values<double>(), fits);
}

}  // namespace

void precompute_constants(Model& model) {
  Model part = model;
  part.graph.outputs = precomputable(model.graph);
  if (part.graph.outputs.empty()) return;
  clean_up(part);
  part.graph.inputs.clear();
  Tensors results;
  try {
    results = Session(part, {.runtime = Runtime::cpu, .optimize = false}).run({});
  } catch (const Error&) {
    return;
  }
  std::erase_if(results, [](const auto& result) { return !survives_as_constant(result.second); });

  graph::NamePool names = graph::NamePool::of_values(model.graph);
  for (Node& node : model.graph.nodes) {
    for (std::string& output : node.outputs) {
      if (results.contains(output)) output = names.take(output);
    }
  }
  for (const auto& [name, tensor] : results) model.graph.initializers.push_back({name, tensor});
  clean_up(model);
}

}  // namespace opgraft::trt
