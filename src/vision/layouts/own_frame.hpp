// An export that resizes or pads the picture itself may give boxes in the pixels of what it made.
#pragma once

#include <optional>
#include <string>

#include "vision/layouts/box_form.hpp"

namespace opgraft::conversion {

/// The picture that the network proper sees.
struct OwnFrame {
  std::string tensor;
  std::int64_t width = 0;
  std::int64_t height = 0;
  bool has_border = false;
};

/// Nothing if its pixels are where the input's are.
std::optional<OwnFrame> find_own_frame(Export& original);

/// Whether such boxes mean the same in the input. False if that was not measured.
bool follows_input(const Export& original, const OwnFrame& frame, const BoxForm& form);

[[noreturn]] void refuse_own_frame(const OwnFrame& frame);

}  // namespace opgraft::conversion
