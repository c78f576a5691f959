// Turns a rule's example into seeded models and inputs.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "lower/rule.hpp"

namespace opgraft::test {

/// A graph in ONNX's text syntax, without a name, with its shapes inferred.
Model parse_graph(std::int64_t opset, std::string_view graph);

/// Floats from -2 to 2 and integers from -4 to 4, or over all of an 8-bit type. Named extents get sizes from 5 to 9.
Tensors seeded_inputs(const Model& model, unsigned seed);

struct ExampleCase {
  /// The graph, with its choices made.
  std::string text;
  Model model;
  /// What ONNX Runtime runs for the right answer.
  Model reference;
};

/// At most `count` different ones.
std::vector<ExampleCase> cases_of(const lowering::Example& example, unsigned count);

}  // namespace opgraft::test
