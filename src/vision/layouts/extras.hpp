// The columns that go with a box for another task: mask coefficients, keypoints or an angle.
#pragma once

#include "vision/layouts/binding.hpp"
#include "vision/layouts/inquiry.hpp"

namespace opgraft::conversion {

/// How many columns the model shows each wide role to have, where it shows that.
Widths known_widths(Inquiry& inquiry, const Layout& layout);

/// The values of one keypoint, by the metadata, or else 3.
int stated_point_size(const Export& original);

/// Whether the export turns its boxes by an angle, so that without it their sides mean nothing.
bool turns_boxes(const Export& original, const Tail& tail);

/// What a tail's heads may mean.
struct Proposal {
  Decoding decoding;
  /// How the extra columns may come from the heads, if there are any. The proof keeps the one that holds.
  std::vector<Carried> extras = {};
};

/// Every way in which the heads have the channels of this coding and, unless it is null, of `extra`.
std::vector<Proposal> propose_readings(const Tail& tail, const Coding& coding, int boxes_per_cell,
                                       const Columns* extra);

}  // namespace opgraft::conversion
