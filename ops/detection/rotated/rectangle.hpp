// Rotated rectangles, and the exact area that two of them share.
#pragma once

#include <cmath>

#include "../../common/arithmetic.hpp"
#include "../../common/unroll.hpp"

namespace opgraft::rotated {

/// The upright box round a rectangle, as a centre and half its sides. Most pairs are settled by these alone.
struct alignas(16) Bounds {
  float x, y, reach_x, reach_y;

  OPGRAFT_HD bool meets(Bounds other) const {
    return fabsf(x - other.x) < reach_x + other.reach_x && fabsf(y - other.y) < reach_y + other.reach_y;
  }
};

struct alignas(16) Sides {
  float half_width, half_height, cos, sin;
};

struct Rectangle {
  Bounds bounds;
  Sides sides;

  /// In double, the devices' sines round to the same float.
  OPGRAFT_HD static Rectangle of(float x, float y, float width, float height, float angle) {
    const Sides sides{fabsf(width) / 2, fabsf(height) / 2, static_cast<float>(cos(static_cast<double>(angle))),
                      static_cast<float>(sin(static_cast<double>(angle)))};
    const float c = fabsf(sides.cos);
    const float s = fabsf(sides.sin);
    return {{x, y, (c * sides.half_width) + (s * sides.half_height), (s * sides.half_width) + (c * sides.half_height)},
            sides};
  }

  OPGRAFT_HD float area() const { return 4 * sides.half_width * sides.half_height; }
};

/// The integral of y dx along an edge, with both held inside a box round the origin. Round a polygon these add up to
/// its area within the box. Unlike clipping, this takes no decision that a rounding could overturn, so edges may
/// coincide.
OPGRAFT_HD inline float area_under(float x0, float y0, float x1, float y1, Sides box) {
  const float from = ops::clamped(x0, -box.half_width, box.half_width);
  const float to = ops::clamped(x1, -box.half_width, box.half_width);
  if (from == to) return 0;
  const float slope = (y1 - y0) / (x1 - x0);
  const float y_from = y0 + ((from - x0) * slope);
  const float y_to = y1 + ((to - x1) * slope);
  const float low = y_from < y_to ? y_from : y_to;
  const float high = y_from < y_to ? y_to : y_from;
  const float bottom = ops::clamped(low, -box.half_height, box.half_height);
  const float top = ops::clamped(high, -box.half_height, box.half_height);
  if (bottom == top) return (to - from) * top;
  const float integral = (bottom * (bottom - low)) + ((top - bottom) * (top + bottom) / 2) + (top * (high - top));
  return (to - from) * (integral / (high - low));
}

OPGRAFT_HD inline float shared_area(const Rectangle& first, const Rectangle& second) {
  // The second, as seen from the first's centre along the first's sides.
  const Sides a = first.sides;
  const Sides b = second.sides;
  const float dx = second.bounds.x - first.bounds.x;
  const float dy = second.bounds.y - first.bounds.y;
  const float x = (dx * a.cos) + (dy * a.sin);
  const float y = (dy * a.cos) - (dx * a.sin);
  const float c = (b.cos * a.cos) + (b.sin * a.sin);
  const float s = (b.sin * a.cos) - (b.cos * a.sin);

  // Rectangles that a side's direction separates share exactly nothing, which the sum would miss by a rounding.
  const auto overlap_along = [&](float distance, float own, float parallel, float across) {
    return fabsf(distance) < own + (fabsf(c) * parallel) + (fabsf(s) * across);
  };
  if (!(overlap_along(x, a.half_width, b.half_width, b.half_height) &&
        overlap_along(y, a.half_height, b.half_height, b.half_width) &&
        overlap_along((x * c) + (y * s), b.half_width, a.half_width, a.half_height) &&
        overlap_along((y * c) - (x * s), b.half_height, a.half_height, a.half_width))) {
    return 0;
  }

  float xs[4];
  float ys[4];
  OPGRAFT_UNROLL
  for (int corner = 0; corner < 4; ++corner) {
    const float u = corner < 2 ? b.half_width : -b.half_width;
    const float v = corner == 0 || corner == 3 ? b.half_height : -b.half_height;
    xs[corner] = x + ((u * c) - (v * s));
    ys[corner] = y + ((u * s) + (v * c));
  }
  float sum = 0;
  OPGRAFT_UNROLL
  for (int i = 0; i < 4; ++i) sum += area_under(xs[i], ys[i], xs[(i + 1) % 4], ys[(i + 1) % 4], a);
  return fabsf(sum);
}

/// Whether the IoU is above a threshold that is not negative. An empty rectangle, or one with a NaN, overlaps nothing.
OPGRAFT_HD inline bool suppresses(const Rectangle& kept, const Rectangle& other, float threshold) {
  const float smaller = kept.area() < other.area() ? kept.area() : other.area();
  const float both = kept.area() + other.area();
  if (!(smaller > threshold * (both - smaller))) return false;
  const float shared = shared_area(kept, other);
  return shared > threshold * (both - shared);
}

}  // namespace opgraft::rotated
