#include "vision/reports/polygon.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

#include "vision/tasks/runs.hpp"

namespace opgraft::reports {
namespace {

using Loop = std::vector<Corner>;

/// Walks along the edges between pixels, with the object on the right.
class EdgeWalker {
 public:
  explicit EdgeWalker(const Mask& mask) : width_(mask.width), height_(mask.height), pixels_(mask.pixels()) {}

  /// The middles of the edges of the loop that runs above this pixel; empty if it has been walked.
  Loop walk_from(int start_x, int start_y) {
    Loop loop;
    if (pixels_[index(start_x, start_y)] == walked) return loop;
    int x = start_x;
    int y = start_y;
    int dx = 1;
    int dy = 0;
    do {
      if (dx == 1) pixels_[index(x, y)] = walked;
      loop.push_back({static_cast<float>(x + (0.5 * dx)), static_cast<float>(y + (0.5 * dy))});
      x += dx;
      y += dy;
      // The two pixels ahead of this corner. Those that touch only at a corner are one part.
      const bool left = inside(x + ((dx + dy - 1) / 2), y + ((dy - dx - 1) / 2));
      const bool right = inside(x + ((dx - dy - 1) / 2), y + ((dy + dx - 1) / 2));
      if (left) {
        dy = -std::exchange(dx, dy);
      } else if (!right) {
        dx = -std::exchange(dy, dx);
      }
    } while (x != start_x || y != start_y || dx != 1);
    return loop;
  }

 private:
  static constexpr std::uint8_t walked = 2;

  std::size_t index(int x, int y) const { return (static_cast<std::size_t>(y) * width_) + x; }
  bool inside(int x, int y) const { return x >= 0 && y >= 0 && x < width_ && y < height_ && pixels_[index(x, y)] != 0; }

  int width_;
  int height_;
  std::vector<std::uint8_t> pixels_;
};

float distance_between(const Corner& a, const Corner& b) { return std::hypot(a.x - b.x, a.y - b.y); }

float distance_to_segment(const Corner& point, const Corner& a, const Corner& b) {
  const float dx = b.x - a.x;
  const float dy = b.y - a.y;
  const float along = (((point.x - a.x) * dx) + ((point.y - a.y) * dy)) / std::max((dx * dx) + (dy * dy), 1e-6F);
  const float within = std::clamp(along, 0.F, 1.F);
  return distance_between(point, {a.x + (within * dx), a.y + (within * dy)});
}

/// Douglas and Peucker's: the farthest point is kept until none is far.
Loop simplified(const Loop& loop) {
  constexpr float tolerance = 0.45F;
  Loop kept;
  std::vector<std::pair<std::size_t, std::size_t>> stretches{{0, loop.size()}};
  while (!stretches.empty()) {
    const auto [first, last] = stretches.back();
    stretches.pop_back();
    std::size_t farthest = first;
    float largest = tolerance;
    for (std::size_t i = first + 1; i < last; ++i) {
      const float distance = distance_to_segment(loop[i], loop[first], loop[last % loop.size()]);
      if (distance > largest) std::tie(farthest, largest) = std::pair(i, distance);
    }
    if (farthest == first) {
      kept.push_back(loop[first]);
    } else {
      stretches.insert(stretches.end(), {{farthest, last}, {first, farthest}});
    }
  }
  return kept;
}

/// There and back, where the two are nearest.
void join(Loop& polygon, Loop part) {
  std::size_t from = 0;
  std::size_t to = 0;
  float shortest = std::numeric_limits<float>::max();
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    for (std::size_t j = 0; j < part.size(); ++j) {
      const float distance = std::abs(polygon[i].x - part[j].x) + std::abs(polygon[i].y - part[j].y);
      if (distance < shortest) std::tie(from, to, shortest) = std::tuple(i, j, distance);
    }
  }
  std::rotate(part.begin(), part.begin() + static_cast<std::ptrdiff_t>(to), part.end());
  part.insert(part.end(), {part.front(), polygon[from]});
  polygon.insert(polygon.begin() + static_cast<std::ptrdiff_t>(from) + 1, part.begin(), part.end());
}

}  // namespace

std::vector<Corner> polygon_of(const Mask& mask) {
  constexpr std::size_t most_loops = 64;  // A mask of noise has thousands.
  EdgeWalker walker(mask);
  std::vector<Loop> loops;
  tasks::for_each_stretch(mask, [&](int x, int top, int /*bottom*/) {
    if (Loop loop = walker.walk_from(x, top); !loop.empty()) loops.push_back(std::move(loop));
  });
  std::ranges::stable_sort(loops, std::greater(), &Loop::size);
  loops.resize(std::min(loops.size(), most_loops));
  Loop polygon;
  for (const Loop& loop : loops) {
    if (polygon.empty()) {
      polygon = simplified(loop);
    } else {
      join(polygon, simplified(loop));
    }
  }
  return polygon;
}

}  // namespace opgraft::reports
