// What tasks draw with. Shapes are painted from their signed distance, which gives smooth edges at any size.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "opgraft/detector.hpp"

namespace opgraft::tasks {

using Colour = std::array<float, 3>;

inline constexpr std::array<Colour, 12> palette{{
    {244, 63, 94},
    {37, 99, 235},
    {250, 204, 21},
    {16, 185, 129},
    {168, 85, 247},
    {249, 115, 22},
    {34, 211, 238},
    {219, 39, 119},
    {163, 230, 53},
    {99, 102, 241},
    {13, 148, 136},
    {253, 164, 175},
}};

inline const Colour& colour_of(const Detection& detection) {
  return palette[static_cast<unsigned>(detection.class_id) % palette.size()];
}

/// Sizes in pixels, which follow the image's so that every image looks alike when it fills a screen.
struct Style {
  explicit Style(const Image& image) {
    const auto size = static_cast<float>(image.width() + image.height()) / 2;
    line = std::max(2.F, std::round(size / 260));
    capital = std::clamp(std::round(size / 52), 9.F, 400.F);
  }

  float line;
  float capital;
};

inline Box grown(const Box& box, float by) { return {box.x1 - by, box.y1 - by, box.x2 + by, box.y2 + by}; }

/// Negative inside.
inline float distance_to_rounded(const Box& box, float radius, float x, float y) {
  const float dx = std::max(box.x1 - x, x - box.x2) + radius;
  const float dy = std::max(box.y1 - y, y - box.y2) + radius;
  return (dx > 0 && dy > 0 ? std::hypot(dx, dy) : std::max(dx, dy)) - radius;
}

inline void blend(std::uint8_t* rgb, const Colour& colour, float cover) {
  for (int i = 0; i < 3; ++i) rgb[i] = std::lround(std::lerp(static_cast<float>(rgb[i]), colour[i], cover));
}

/// Paints, within `area`, the shape in which `distance` is negative.
template <class Distance>
void paint(Image& image, const Box& area, const Colour& colour, const Distance& distance) {
  const auto pixel = [](float at, int size) { return static_cast<int>(std::clamp(at, 0.F, static_cast<float>(size))); };
  for (int y = pixel(area.y1, image.height()); y < pixel(std::ceil(area.y2), image.height()); ++y) {
    for (int x = pixel(area.x1, image.width()); x < pixel(std::ceil(area.x2), image.width()); ++x) {
      const float cover = std::min(0.5F - distance(static_cast<float>(x) + 0.5F, static_cast<float>(y) + 0.5F), 1.F);
      if (cover > 0) blend(image.at(x, y), colour, cover);
    }
  }
}

/// With round ends, so that a line of no length is a disc.
inline void paint_line(Image& image, Corner from, Corner to, float radius, const Colour& colour) {
  const float dx = to.x - from.x;
  const float dy = to.y - from.y;
  const float squared = std::max((dx * dx) + (dy * dy), 1e-6F);
  if (!std::isfinite(squared)) return;
  const auto distance = [&](float x, float y) {
    const float along = std::clamp((((x - from.x) * dx) + ((y - from.y) * dy)) / squared, 0.F, 1.F);
    const float off_x = x - from.x - (along * dx);
    const float off_y = y - from.y - (along * dy);
    return std::sqrt((off_x * off_x) + (off_y * off_y)) - radius;
  };
  const Box ends{std::min(from.x, to.x), std::min(from.y, to.y), std::max(from.x, to.x), std::max(from.y, to.y)};
  paint(image, grown(ends, radius + 1), colour, distance);
}

/// The outer edge of a detection's outline: on whole pixels, so that it is crisp, and within the image.
inline Box outline_of(const Box& box, const Style& style, const Image& image) {
  const auto snap = [](float at, int size) {
    return std::fmin(std::fmax(std::round(at), 0.F), static_cast<float>(size));
  };
  const Box outer = grown(box, style.line / 2);
  return {snap(outer.x1, image.width()), snap(outer.y1, image.height()), snap(outer.x2, image.width()),
          snap(outer.y2, image.height())};
}

}  // namespace opgraft::tasks
