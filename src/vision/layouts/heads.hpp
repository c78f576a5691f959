// Finds the convolutions that an output is decoded from, and proves how.
#pragma once

#include <optional>

#include "vision/layouts/export.hpp"

namespace opgraft::conversion {

/// The part of a graph between its last convolutions and one output.
struct Tail {
  std::string output;
  /// The convolutions' results, grouped by grid, in the order that the output joins them.
  std::vector<Head> heads;
  /// The channels of each tensor of a head. Empty unless all heads agree.
  Ints channels;
  /// The first operator that does more than move values and apply smooth arithmetic; empty if there is none.
  std::string obstacle;
  bool has_top_k = false;
  /// The weights of the convolution that follows a softmax, if there is one.
  Floats projection;

  /// The cells of all grids together.
  [[nodiscard]] std::int64_t cells() const;
};

Tail find_tail(Export& original, const std::string& output);

/// What heads with these channels would mean, given the boxes per cell. Anchors are left at 1.
std::optional<Decoding> propose_decoding(const Tail& tail, int boxes_per_cell);

/// What the tail was proved to compute.
enum class Proof {
  none,
  decoded,    ///< Boxes and scores, as the decoding describes them.
  undecoded,  ///< Only the decoding's sigmoids.
};

/// Runs the tail alone on random heads and compares every value of its output with what `decoding` gives. A smooth
/// function that agrees at so many random points is the same function. Decoded boxes also reveal the anchors, which
/// are filled in. `layout` says how the output is arranged; whether it holds corners is left open.
Proof prove_decoding(Export& original, const Tail& tail, const RowLayout& layout, Decoding& decoding);

/// Tells the user why the heads are not read directly.
void note_fallback(const Export& original, const Tail& tail);

}  // namespace opgraft::conversion
