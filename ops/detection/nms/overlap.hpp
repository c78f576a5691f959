#pragma once

#include "math.hpp"

namespace opgraft::nms {

struct alignas(16) Box {
  float x1, y1, x2, y2;
};

/// Swaps the ends of an inverted axis.
OPGRAFT_HD inline Box ordered(Box box) {
  if (box.x1 > box.x2) box = {box.x2, box.y1, box.x1, box.y2};
  if (box.y1 > box.y2) box = {box.x1, box.y2, box.x2, box.y1};
  return box;
}

/// When one box suppresses another. The options reproduce the arithmetic of each plugin that we stand in for.
struct Overlap {
  float threshold = 0;      ///< Suppresses above this.
  bool order_ends = false;  ///< Otherwise an inverted box overlaps nothing.
  bool half_sides = false;  ///< Side lengths are rounded to fp16.
  float area_pad = 0;       ///< Added to each side of a box.
  float overlap_pad = 0;    ///< Added to each side of an intersection, even an empty one.
  float diou_exponent = 0;

  /// The form of a box that `area` and `suppresses` take.
  OPGRAFT_HD Box comparable(Box box) const { return order_ends ? ordered(box) : box; }

  OPGRAFT_HD float area(Box box) const {
    const float width = rounded(box.x2 - box.x1, half_sides);
    const float height = rounded(box.y2 - box.y1, half_sides);
    return width < 0 || height < 0 ? 0 : (width + area_pad) * (height + area_pad);
  }

  /// IoU > t means that the intersection exceeds t / (1 + t) of the summed areas. Beyond a margin for rounding on
  /// either side of that share, `roughly_shared` settles a pair without a division.
  struct Shares {
    float least;  ///< Below this, no box suppresses.
    float most;   ///< Above this, every box does.
  };
  OPGRAFT_HD Shares shares() const {
    const float share = threshold > 0 ? threshold / (1 + threshold) : 0;
    return {0.997F * share, diou_exponent == 0 && overlap_pad == 0 ? 1.003F * share : INFINITY};
  }

  OPGRAFT_HD float roughly_shared(Box a, Box b) const {
    return (larger(smaller(a.x2, b.x2) - larger(a.x1, b.x1), 0) + overlap_pad) *
           (larger(smaller(a.y2, b.y2) - larger(a.y1, b.y1), 0) + overlap_pad);
  }

  OPGRAFT_HD bool suppresses(Box a, Box b, float areas) const {
    float width = smaller(a.x2, b.x2) - larger(a.x1, b.x1);
    float height = smaller(a.y2, b.y2) - larger(a.y1, b.y1);
    if (width < 0 || height < 0) width = height = 0;
    const float intersection = (rounded(width, half_sides) + overlap_pad) * (rounded(height, half_sides) + overlap_pad);
    const float united = areas - intersection;
    const float iou = intersection > 0 && united > 0 ? intersection / united : 0;
    return iou > threshold && (diou_exponent == 0 || iou - distance_penalty(a, b) > threshold);
  }

 private:
  OPGRAFT_HD float distance_penalty(Box a, Box b) const {
    const float width = larger(a.x2, b.x2) - smaller(a.x1, b.x1);
    const float height = larger(a.y2, b.y2) - smaller(a.y1, b.y1);
    const float dx = ((a.x1 + a.x2) - (b.x1 + b.x2)) / 2;
    const float dy = ((a.y1 + a.y2) - (b.y1 + b.y2)) / 2;
    return exponential(diou_exponent * logf((dx * dx + dy * dy) / (width * width + height * height)));
  }
};

}  // namespace opgraft::nms
