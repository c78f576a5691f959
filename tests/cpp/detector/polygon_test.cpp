#include "vision/reports/polygon.hpp"

#include <gtest/gtest.h>

#include <random>

namespace opgraft::reports {
namespace {

/// Even-odd: a ray to the right crosses the outline an odd number of times.
bool covers(const std::vector<Corner>& polygon, double x, double y) {
  bool inside = false;
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    const Corner a = polygon[i];
    const Corner b = polygon[(i + 1) % polygon.size()];
    if ((a.y > y) != (b.y > y) && x < a.x + ((y - a.y) * (b.x - a.x) / (b.y - a.y))) inside = !inside;
  }
  return inside;
}

TEST(Polygon, CoversTheMaskWithItsHolesAndParts) {
  EXPECT_TRUE(polygon_of({4, 3, {12}}).empty());
  std::mt19937 random(1);
  for (int trial = 0; trial < 30; ++trial) {
    Mask mask{37, 29, {0}};
    std::vector<std::array<int, 3>> discs(1 + (trial % 4));
    for (auto& disc : discs)
      disc = {static_cast<int>(random() % 37), static_cast<int>(random() % 29), 3 + static_cast<int>(random() % 14)};
    const auto is_set = [&](int x, int y) {
      bool set = false;
      for (const auto [cx, cy, radius] : discs) set ^= ((x - cx) * (x - cx)) + ((y - cy) * (y - cy)) < radius * radius;
      return set;
    };
    for (int at = 0; at < mask.width * mask.height; ++at) {
      if (is_set(at / mask.height, at % mask.height) != (mask.runs.size() % 2 == 0)) mask.runs.push_back(0);
      ++mask.runs.back();
    }
    const std::vector<Corner> polygon = polygon_of(mask);
    int wrong = 0;
    for (int y = 0; y < mask.height; ++y) {
      for (int x = 0; x < mask.width; ++x) wrong += covers(polygon, x + 0.5001, y + 0.5003) != is_set(x, y) ? 1 : 0;
    }
    EXPECT_LE(wrong, mask.area() / 20) << trial;
  }
}

}  // namespace
}  // namespace opgraft::reports
