#pragma once

#include <cstdlib>
#include <random>

#include "opgraft/image.hpp"

namespace opgraft::test {

inline Image noise(int width, int height, unsigned seed) {
  Image image(width, height);
  std::minstd_rand random(seed + 1);
  for (std::uint8_t& value : image.pixels()) value = random() >> 8U;
  return image;
}

inline double mean_distance(const Image& a, const Image& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.pixels().size(); ++i) sum += std::abs(a.pixels()[i] - b.pixels()[i]);
  return sum / static_cast<double>(a.pixels().size());
}

}  // namespace opgraft::test
