// Stand-ins for TensorRT: ONNX Runtime on a changed copy of whatever model is built.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>
#include <string>

#include "graph/models.hpp"
#include "verify/trials.hpp"
#include "verify/verify.hpp"

namespace opgraft::test {

using Change = std::function<void(Model&)>;
using Outcome = ComparisonReport::Outcome;

struct Compared : ComparisonReport {
  int rebuilds = 0;
};

inline Compared compare_changed(const Model& model, const Change& change, const CompareOptions& options = {}) {
  int builds = 0;
  const auto build = [&](Model changed) {
    ++builds;
    change(changed);
    return verify::open_reference(changed, {});
  };
  const std::vector<Profile> profiles =
      options.build.profiles.empty() ? std::vector<Profile>(1) : options.build.profiles;
  const auto trials = verify::plan_trials(model.graph.required_inputs(), profiles, options.build.value_ranges, options);
  const ComparisonReport report = verify::verify(model, {build(model), build}, trials, options.build);
  return {report, builds - 1};
}

inline CompareOptions in_half(std::uint64_t seed = 0) {
  CompareOptions options;
  options.build.fp16 = true;
  options.seed = seed;
  return options;
}

inline void unchanged(Model& /*model*/) {}

/// Rounds every float32 weight, and every result that depends on the inputs' values, to half precision.
inline void round_to_half(Model& model) {
  tidy(model);
  const verify::Anatomy anatomy(model);
  GraphBuilder graph(model);
  for (Initializer& weight : model.graph.initializers) {
    if (weight.value.type() != DataType::float32 || weight.value.size() <= 4) continue;
    weight.value = weight.value.tensor().cast(DataType::float16).cast(DataType::float32);
  }
  for (std::size_t i = 0; i < anatomy.model().graph.nodes.size(); ++i) {
    for (std::string& output : model.graph.nodes[i].outputs) {
      if (!anatomy.varies(output) || anatomy.index().info(output).type != DataType::float32) continue;
      const std::string name = std::exchange(output, graph.unique_name("exact"));
      const std::string half = graph.add("Cast", {output}, {{"to", std::int64_t{10}}});
      graph.add(Node("Cast", {half}, {name}, {{"to", std::int64_t{1}}}));
    }
  }
  clean_up(model);
}

/// Rounds both factors of each product to 11 significant bits, as TF32 does.
inline void round_to_tf32(Model& model) {
  tidy(model);
  const verify::Anatomy anatomy(model);
  GraphBuilder graph(model);
  const std::string splitter = graph.constant(Constant::scalar(8193.F));
  for (std::size_t i = 0; i < anatomy.model().graph.nodes.size(); ++i) {
    Node& node = model.graph.nodes[i];
    if (!is_one_of(node, {"Conv", "ConvTranspose", "Gemm", "MatMul", "Einsum"})) continue;
    for (std::string& factor : node.inputs | std::views::take(2)) {
      if (anatomy.index().info(factor).type != DataType::float32) continue;
      const std::string large = graph.add("Mul", {factor, splitter});
      factor = graph.add("Sub", {large, graph.add("Sub", {large, factor})});
    }
  }
  clean_up(model);
}

inline Node& writer_of(Model& model, const std::string& tensor) {
  return *std::ranges::find_if(model.graph.nodes,
                               [&](const Node& node) { return std::ranges::count(node.outputs, tensor); });
}

inline Change setting(const std::string& tensor, const std::string& attribute, const AttributeValue& value) {
  return [=](Model& model) { writer_of(model, tensor).set(attribute, value); };
}

inline Change replacing(const std::string& tensor, const std::string& op_type) {
  return [=](Model& model) { writer_of(model, tensor).op_type = op_type; };
}

inline Change both(const Change& first, const Change& second) {
  return [=](Model& model) {
    first(model);
    second(model);
  };
}

/// Turns the inputs whose names start with "w" into seeded weights that keep a signal's size.
inline Model with_weights(Model model) {
  std::mt19937_64 random(model.graph.nodes.size());
  std::erase_if(model.graph.inputs, [&](const ValueInfo& input) {
    if (!input.name.starts_with('w')) return false;
    const Dims dims = input.dims();
    Floats values(element_count(dims));
    const double terms = dims.size() == 4 ? dims[1] * dims[2] * dims[3] : dims[0];
    for (float& value : values) value = ((2 * verify::next_fraction(random)) - 1) * std::sqrt(3 / terms);
    model.graph.initializers.push_back({input.name, Tensor(dims, std::move(values))});
    return true;
  });
  return model;
}

}  // namespace opgraft::test
