// Finds the convolutions that an output is decoded from, and proves how.
#pragma once

#include <optional>
#include <set>
#include <span>

#include "vision/codings/coding.hpp"
#include "vision/layouts/export.hpp"

namespace opgraft::conversion {

/// The part of a graph between its last convolutions and some of its outputs.
struct Tail {
  Strings outputs;
  /// The convolutions' results, grouped by grid, in the order that the output joins them.
  std::vector<Head> heads;
  /// The channels of each tensor of a head. Empty unless all heads agree.
  Ints channels;
  /// The first operator that does more than move values and apply smooth arithmetic; empty if there is none.
  std::string obstacle;
  std::set<std::string, std::less<>> op_types;
  /// What the last Softmax gives, if there is one.
  std::string softmax;
  /// The weights of the convolution that follows a softmax, if there is one.
  Floats projection;

  [[nodiscard]] bool has(std::string_view op_type) const { return op_types.contains(op_type); }
};

/// The cells of all grids together.
std::int64_t count_cells(std::span<const Head> grids);

Tail find_tail(Export& original, const Strings& outputs);

/// The tail with the heads as its inputs. The image stays an input, since a tail may ask for its shape.
Model tail_alone(const Export& original, const Tail& tail, const std::vector<TensorInfo>& heads);

/// What heads with these channels would mean in this coding, given the boxes per cell. Anchors are left at 1.
std::optional<Decoding> propose_decoding(const Tail& tail, const Coding& coding, int boxes_per_cell);

/// What the tail was proved to compute.
enum class Proof {
  none,
  decoded,    ///< Boxes and scores, as the decoding describes them.
  undecoded,  ///< Only the decoding's sigmoids.
  crossed,    ///< The decoding, but with the height before the width.
};

/// Runs the tail alone on random heads and compares every value of its output with what `decoding` gives. A smooth
/// function that agrees at so many random points is the same function. Decoded boxes also reveal the anchors, which
/// are filled in. `layout` says how the output is arranged; whether it holds corners is left open. If the rows go on
/// with extra columns, `extras` are the ways in which the heads may give those, and only the one that holds is left.
Proof prove_decoding(Export& original, const Tail& tail, const RowLayout& layout, Decoding& decoding,
                     std::vector<Carried>& extras);

/// Tells the user why the heads are not read directly.
void note_fallback(const Export& original, const Tail& tail);

}  // namespace opgraft::conversion
