#pragma once

#include <random>

#include "opgraft/image.hpp"

namespace opgraft::test {

inline Image noise(int width, int height, unsigned seed) {
  Image image(width, height);
  std::minstd_rand random(seed + 1);
  for (std::uint8_t& value : image.pixels()) value = random() >> 8U;
  return image;
}

}  // namespace opgraft::test
