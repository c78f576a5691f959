// Where a picture lands in a network's input. Whoever maps boxes back to the picture needs the same answer.
#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>

namespace opgraft::letterbox {

struct Size {
  int width;
  int height;
};

struct Placement {
  int left;
  int top;
  int width;
  int height;
};

/// `fit` is "stretch", "letterbox" or "corner". Sizes are rounded as in the code that trains such networks: to the
/// nearest in YOLOv5's letterbox, and down in YOLOX's corner.
inline Placement place(Size picture, Size input, std::string_view fit) {
  if (fit == "stretch") return {0, 0, input.width, input.height};
  const bool centred = fit == "letterbox";
  const double scale = std::min(static_cast<double>(input.width) / picture.width,  //
                                static_cast<double>(input.height) / picture.height);
  const auto scaled = [&](int extent) {
    return std::max(1, static_cast<int>(centred ? std::nearbyint(extent * scale) : extent * scale));
  };
  const int width = scaled(picture.width);
  const int height = scaled(picture.height);
  if (!centred) return {0, 0, width, height};
  return {(input.width - width) / 2, (input.height - height) / 2, width, height};
}

}  // namespace opgraft::letterbox
