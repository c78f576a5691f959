// Runs a sampling and its replacement on the same seeded inputs. All that the search let through merely moves elements,
// so one set of random numbers tells whether the two agree at those shapes.
#pragma once

#include <map>

#include "lower/attention/reading.hpp"
#include "lower/evaluator.hpp"

namespace opgraft::lowering::attention {

class Prover {
 public:
  Prover(const Model& model, const GraphIndex& index, Evaluator evaluate)
      : model_(&model), index_(&index), evaluate_(std::move(evaluate)) {}

  /// At the shapes of this trace. The evaluator's Error passes through.
  bool agree(const Sampling& sampling, const Reading& reading, const Graph& replacement, const graph::Inference& trace);

 private:
  const Model* model_;
  const GraphIndex* index_;
  Evaluator evaluate_;
  /// By the trial's bytes: a network's layers mostly make the same one.
  std::map<std::string, bool> outcomes_;
};

}  // namespace opgraft::lowering::attention
