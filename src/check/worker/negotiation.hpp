// The builder's search for the types and formats that a plugin accepts.
#pragma once

#include <vector>

#include "check/worker/plugin.hpp"

namespace opgraft::check {

struct Negotiation {
  trt::Major major = trt::Major::v8;
  /// Weak typing asks for output types as if every real input were float32.
  bool weakly_typed = false;
  /// The types to offer for each input, best first.
  std::vector<Types> offers;
  /// The search stops at this many.
  std::size_t limit = 1;
  /// Whether to ask each question again with garbage after `pos`, and find fault with a different answer.
  bool poison = false;
};

/// `ports` gives the shapes.
std::vector<Combination> negotiate(Plugin& plugin, const Ports& ports, const Negotiation& negotiation);

/// `type` first, then those that the builder may convert it to.
Types interchangeable_with(trt::ElementType type, trt::Major major);
Types all_types(trt::Major major);

/// What the plugin says its outputs are for these inputs, asked as TensorRT would ask.
std::optional<Types> declared_types(Plugin& plugin, Types inputs, bool weakly_typed);

Types types_of(std::span<const Encoding> encodings);

}  // namespace opgraft::check
