// Checks a TensorRT engine against ONNX Runtime, and finds the node at which a wrong one departs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "opgraft/engine.hpp"
#include "opgraft/graph.hpp"

namespace opgraft {

/// Which engine compare_engine() runs, and on which inputs.
struct CompareOptions {
  /// How the engine is built, or was. Inner tensors are reached by building again with these.
  BuildOptions build = {};
  /// An engine of the model. Without one, it is built.
  std::filesystem::path engine = {};
  /// Inputs that are left out are seeded.
  Tensors inputs = {};
  std::uint64_t seed = 0;
};

/// How one of the engine's outputs compares with ONNX Runtime's.
struct OutputComparison {
  std::string name;
  /// False only for a difference that rounding and near-ties do not explain.
  bool agrees = true;
  /// The largest absolute difference; infinite for another shape, or a value that is finite on one side only.
  double error = 0;
  /// One line for people.
  std::string summary;
};

/// The first tensor that the engine computes wrongly.
struct Departure {
  std::string tensor;
  /// The node that writes it: its name, which may be empty, and its operator.
  std::string node;
  std::string op_type;
  /// The PyTorch module that the node came from; empty if the export does not say.
  std::string module;
  /// As in OutputComparison, with both sides starting from the engine's values of the tensors before it.
  double error = 0;
  /// All of this, as one line for people.
  std::string summary;
};

/// What compare_engine() found.
struct ComparisonReport {
  enum class Outcome : std::uint8_t { agrees, differs, skipped };

  Outcome outcome = Outcome::agrees;
  /// The arithmetic that the tolerances allow for: "float32", "float16", "bfloat16" or "int8".
  std::string precision;
  /// For the inputs on which the engine differs, or else for the first that were tried.
  std::vector<OutputComparison> outputs;
  /// Nothing if the engine agrees, or if no inner tensor shows the difference.
  std::optional<Departure> departure;
  /// Why the comparison was skipped, or what limits it, a sentence each.
  Strings notes;

  /// The outcome, the departure and the notes, in one line.
  std::string summary() const;
  std::string to_json() const;
};

/// The enumerator's name.
std::string to_string(ComparisonReport::Outcome outcome);

/// Runs the same inputs through ONNX Runtime and the engine. A wrong engine is no Error, and neither is a model that
/// ONNX Runtime cannot run: see the outcome.
ComparisonReport compare_engine(const Model& model, const CompareOptions& options = {});

}  // namespace opgraft
