// What the rules for If, Loop and Scan share.
#pragma once

#include "lower/site.hpp"

namespace opgraft::lowering {

inline constexpr std::int64_t longest_unrolled = 256;

/// For a loop that TensorRT cannot run, because of `why`, and whose length is unknown or beyond that.
[[noreturn]] void refuse_to_unroll(const std::string& why);

const Graph& body_of(const Site& at, std::string_view attribute);
void set_body(Node& node, std::string_view attribute, Graph body);

/// That gap, if a lowered body has a node that TensorRT 8 cannot run in a branch or a loop.
Finding unfit_node_in(const Graph& body, const Site& at, trt::GapKey gap);

/// With one more axis, if its rank is known.
ValueInfo with_axis(ValueInfo info, std::int64_t axis, const Dimension& extent);

/// Keeps a node whose bodies are lowered, and whose outputs have these types and shapes.
Values keep_with_outputs(Driver& driver, Node node, const std::vector<ValueInfo>& outputs);

}  // namespace opgraft::lowering
