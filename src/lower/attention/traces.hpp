// A model's shapes. Those of a dynamic model are mostly unknown, but follow once its inputs are given sizes.
#pragma once

#include <deque>

#include "graph/inference.hpp"

namespace opgraft::lowering::attention {

class Traces {
 public:
  /// `model` is sorted.
  Traces(const Model& model, const PluginPaths& plugins);

  /// What holds for every input.
  const graph::Inference& general() const { return traces_.front(); }
  /// What holds at sample sizes: two sets of them, or the model's own if it has fixed ones.
  const std::vector<const graph::Inference*>& samples() const { return samples_; }

 private:
  graph::Rules rules_;
  std::deque<graph::Inference> traces_;
  std::vector<const graph::Inference*> samples_;
};

/// Empty unless every extent is known and above 0.
Dims fixed_dims(const graph::Inference& trace, const std::string& tensor);

}  // namespace opgraft::lowering::attention
