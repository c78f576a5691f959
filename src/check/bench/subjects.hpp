// What `opgraft bench` times, made ready without a GPU.
#pragma once

#include <filesystem>
#include <string>
#include <variant>
#include <vector>

#include "opgraft/engine.hpp"
#include "opgraft/graph.hpp"

namespace opgraft::bench {

struct Subject {
  std::string name;
  /// A model, or the path of an engine.
  std::variant<Model, std::filesystem::path> source;
  BuildOptions build = {};
  /// Any others are seeded.
  Tensors inputs = {};
  /// Its time is told relative to that of the last subject with this mark, or else of the first.
  bool is_baseline = false;
};

/// An operator's name, and then the words of an example, as in "NearestZoom 8,3,64,64 scale=3". Without inputs, those
/// of its first example serve. A named extent is at the top of its range. Inputs are named as the operator names them.
Subject operator_subject(const std::string& text, const BuildOptions& options);

/// `given`, and seeded values for the model's other inputs, in the shapes for which its kernels are chosen.
Tensors complete_inputs(const Model& model, const Tensors& given, const BuildOptions& options);

}  // namespace opgraft::bench
