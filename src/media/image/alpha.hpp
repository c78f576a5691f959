// A file's transparent parts are shown on white, as a viewer shows them. What they hide must not be detected.
#pragma once

#include <cstdint>
#include <span>

#include "opgraft/image.hpp"

namespace opgraft::image {

constexpr std::uint8_t on_white(unsigned colour, unsigned alpha) {
  return ((colour * alpha) + (255 * (255 - alpha)) + 127) / 255;
}

/// From packed RGBA pixels, whose colours are not multiplied by their alpha.
inline void flatten(std::span<const std::uint8_t> rgba, Image& image) {
  std::uint8_t* to = image.pixels().data();
  for (std::size_t at = 0; at < rgba.size(); at += 4) {
    for (std::size_t channel = 0; channel < 3; ++channel) *to++ = on_white(rgba[at + channel], rgba[at + 3]);
  }
}

}  // namespace opgraft::image
