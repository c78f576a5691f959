// Valid uses of an operator, for tools that must run it without a model.
#pragma once

#include <string_view>
#include <vector>

#include "op/attributes.hpp"
#include "op/operator.hpp"

namespace opgraft::op {

struct ExampleInput {
  Shape shape;
  /// Random elements belong between these.
  double low = -1;
  double high = 1;
};

struct Example {
  Attributes attributes;
  std::vector<ExampleInput> inputs;
};

/// Those that the operator declares; otherwise one guess, with small shapes for its required inputs and values in range
/// for its required attributes. The operator may refuse a guess: `op.descriptor().example_count` is 0 for one.
std::vector<Example> examples_of(const Operator& op);

/// Reads "2x3x8x8", "5x4[0,16]" or "scalar".
ExampleInput parse_example_input(std::string_view text);

}  // namespace opgraft::op
