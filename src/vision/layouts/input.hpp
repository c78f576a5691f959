// What an export's first nodes say about its input.
#pragma once

#include <optional>
#include <string>

#include "opgraft/graph.hpp"

namespace opgraft::conversion {

/// Makes an image input of bytes, or with its channels last, one of floats [B,C,H,W], in the model and in `input`.
/// False if it is neither.
bool make_planar_float(Model& model, ValueInfo& input);

/// The nodes that move, resize and scale the input's pixels before the network proper, in order.
std::vector<const Node*> preparing_nodes(const GraphIndex& index, const std::string& input);

/// Whether the graph turns RGB into BGR, or back, before the network proper.
bool reverses_colours(const GraphIndex& index, const std::string& input);

/// If the graph normalises its input itself: the value of a white pixel there, which is 255 or 1.
std::optional<float> range_taken(const GraphIndex& index, const std::string& input);

/// The range of inputs over which the first convolution's weights count as much as its biases, or 0 if that cannot be
/// told. Trained networks take from 4 to some hundreds of times as much.
float least_range(const Graph& graph, const GraphIndex& index, const std::string& input);

}  // namespace opgraft::conversion
