// What shape inference knows about a value.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "opgraft/graph.hpp"

namespace opgraft::graph {

/// One element of a short vector, such as the result of Shape: a number, the name of a dimension, or unknown.
struct Element {
  /// Wide enough for every int64 and every float.
  std::optional<long double> number;
  std::string symbol;
};
using Elements = std::vector<Element>;

struct Fact {
  ValueInfo info;
  std::optional<Constant> constant = {};
  /// For a short vector of which only some elements are known.
  std::optional<Elements> elements = {};
};
/// One per input of a node; null where the input is omitted.
using InputFacts = std::span<const Fact* const>;

ValueInfo info_of(std::string name, DataType type, const Dims& dims);
/// Whether the value is known to be a tensor of some type, a sequence, a map or an optional.
bool has_type(const ValueInfo& info);
bool is_floating(DataType type);
/// The value of a Constant node, unless it is sparse or text.
std::optional<Constant> constant_of(const Node& node);

/// Whether the two cannot describe the same tensor.
bool contradict(const ValueInfo& left, const ValueInfo& right);
/// `declared` with its gaps filled from `inferred`, which does not contradict it.
ValueInfo refine(ValueInfo declared, const ValueInfo& inferred);

/// Those of a scalar or a short vector of a type that shapes are computed in, known or not.
std::optional<Elements> elements_of(const Fact* fact);

/// Follows the arithmetic that exporters write for shapes: records in `output`, whose type and shape are inferred
/// already, the elements that the node gives it, as far as they are known.
void evaluate(const Node& node, InputFacts inputs, Fact& output);

}  // namespace opgraft::graph
