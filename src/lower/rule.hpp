// A lowering rule. Each is one file in rules/, which defines a Registered and so adds itself.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "lower/site.hpp"

namespace opgraft::lowering {

/// A model on which the tests compare a rule's result with the original.
struct Example {
  std::int64_t opset;
  /// A graph in ONNX's text syntax, without a name. `a|b` is a seeded choice, and all that start `k:` choose alike.
  /// Named extents get seeded sizes from 5 to 9; floats are fed from -2 to 2, and integers from -4 to 4.
  std::string_view graph;
  /// The same computation in nodes of opset 17, if ONNX Runtime cannot run `graph`.
  std::string_view reference = {};
};

/// Rules are asked in this order.
enum class Stage : std::uint8_t {
  own_types,  ///< The operator gives its element types a meaning, so it must see them as they are.
  storage,    ///< Moves any operator to types that TensorRT computes in.
  ordinary,
  last_resort,
};

struct Rule {
  std::string_view name;
  /// The operators that it looks at, parted by spaces. Empty for all of ONNX's. A built-in operator's name stands for
  /// the nodes that other projects export for it.
  std::string_view operators;
  /// Adds no node.
  Finding (*check)(const Site&);
  /// Returns the values that stand for the node's outputs. It may refuse().
  Values (*rewrite)(const Site&);
  std::vector<Example> examples;
  Stage stage = Stage::ordinary;
  /// The rewrite sees half-precision inputs as float32, and what it writes stays so under --fp16.
  bool in_float32 = false;
};

struct Registered {
  explicit Registered(Rule rule);
};

/// By stage, and then by name.
const std::vector<Rule>& all_rules();
/// Those that look at the operator, in that order.
const std::vector<const Rule*>& rules_for(const std::string& op_type);

/// The check of a rule for whatever the whitelist objects to.
inline Finding if_unlisted(const Site& at) { return at.unlisted(); }

/// The check of a rule for another project's plugin, which TensorRT's own layers can always replace.
inline Finding needs_no_plugin(const Site& /*at*/) { return {"it needs no plugin, since ONNX's operators express it"}; }

}  // namespace opgraft::lowering
