// Cuts a graft out of its model, and out of the original the subgraph that it replaced, so that each is timed alone.
#pragma once

#include "check/bench/subjects.hpp"

namespace opgraft::bench {

/// The model with the subgraphs replaced that lowering would replace.
Model with_own_grafts(const Model& model, const PluginPaths& plugins);

/// For each operator node that only `grafted` has, the subgraph and then the graft. Of several with the same shapes,
/// the first stands for all. Both get the values that `original` computes there from `inputs`.
std::vector<Subject> graft_subjects(const Model& original, const Model& grafted, const Tensors& inputs,
                                    const BuildOptions& options);

}  // namespace opgraft::bench
