// lower() as the engine builder calls it.
#pragma once

#include <functional>
#include <string>
#include <unordered_set>

#include "lower/evaluator.hpp"
#include "lower/target.hpp"

namespace opgraft::lowering {

struct Lowered {
  /// Of no use if the report has a refusal.
  Model model;
  LoweringReport report;
  /// The first outputs of the main graph's nodes that must compute in float32, for a builder that chooses precisions.
  /// Empty unless something is in half precision.
  std::unordered_set<std::string> float32_nodes;
  /// Whether it has QuantizeLinear or DequantizeLinear nodes.
  bool is_quantized = false;
};

struct BuilderFacts {
  std::function<bool(const Node&)> has_plugin = {};
  /// The builder is given int8 ranges by tensor name.
  bool has_int8_ranges = false;
  /// As in Target.
  bool own_products = false;
  bool may_use_cudnn = false;
  /// Without one, no subgraph is grafted.
  Evaluator evaluate = {};
};

/// MAJOR.MINOR, perhaps with more after it. An unsupported one is an Error.
trt::Release parse_release(const std::string& text);

/// Does not throw for a refused node.
Lowered lower_for(const Model& model, const LowerOptions& options, const BuilderFacts& builder = {});

/// Throws the refusals, if there are any.
void require_accepted(const LoweringReport& report);

}  // namespace opgraft::lowering
