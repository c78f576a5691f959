#include "opgraft/detection.hpp"

#include <algorithm>
#include <cmath>

#include "vision/tasks/runs.hpp"

namespace opgraft {

std::array<Corner, 4> RotatedBox::corners() const {
  const Corner along{width / 2 * std::cos(angle), width / 2 * std::sin(angle)};
  const Corner across{-height / 2 * std::sin(angle), height / 2 * std::cos(angle)};
  const auto corner = [&](float u, float v) {
    return Corner{cx + (u * along.x) + (v * across.x), cy + (u * along.y) + (v * across.y)};
  };
  return {corner(1, 1), corner(1, -1), corner(-1, -1), corner(-1, 1)};
}

Box RotatedBox::bounds() const {
  Box box{cx, cy, cx, cy};
  for (const auto [x, y] : corners()) {
    box = {std::min(box.x1, x), std::min(box.y1, y), std::max(box.x2, x), std::max(box.y2, y)};
  }
  return box;
}

std::int64_t Mask::area() const {
  std::int64_t inside = 0;
  for (std::size_t i = 1; i < runs.size(); i += 2) inside += runs[i];
  return inside;
}

std::vector<std::uint8_t> Mask::pixels() const {
  std::vector<std::uint8_t> all(static_cast<std::size_t>(std::max(width, 0)) * std::max(height, 0));
  tasks::for_each_stretch(*this, [&](int x, int top, int bottom) {
    for (int y = top; y < bottom; ++y) all[(static_cast<std::size_t>(y) * width) + x] = 1;
  });
  return all;
}

// From the fourth on, a run is given as its difference from the last of its kind. Each number is written in groups of
// five bits, lowest first and in two's complement; a sixth bit says that more follow.
std::string Mask::coco_counts() const {
  std::string text;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    std::int64_t rest = std::int64_t{runs[i]} - (i > 2 ? runs[i - 2] : 0);
    for (bool more = true; more; rest >>= 5) {
      more = rest < -16 || rest > 15;
      text += static_cast<char>('0' + (rest & 31) + (more ? 32 : 0));
    }
  }
  return text;
}

}  // namespace opgraft
