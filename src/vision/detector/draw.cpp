// Boxes and labels. Shapes are painted from their signed distance, which gives smooth edges at any size.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "media/image/font.hpp"
#include "opgraft/detector.hpp"

namespace opgraft {
namespace {

using Colour = std::array<float, 3>;

constexpr std::array<Colour, 12> palette{{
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

const Colour& colour_of(const Detection& detection) {
  return palette[static_cast<unsigned>(detection.class_id) % palette.size()];
}

Colour readable_on(const Colour& ground) {
  const float brightness = (0.299F * ground[0]) + (0.587F * ground[1]) + (0.114F * ground[2]);
  return brightness > 155 ? Colour{17, 24, 39} : Colour{255, 255, 255};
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

struct Size {
  float x;
  float y;
};

Box grown(const Box& box, float by) { return {box.x1 - by, box.y1 - by, box.x2 + by, box.y2 + by}; }

bool overlap(const Box& a, const Box& b) { return a.x1 < b.x2 && b.x1 < a.x2 && a.y1 < b.y2 && b.y1 < a.y2; }

/// Negative inside.
float distance_to_rounded(const Box& box, float radius, float x, float y) {
  const float dx = std::max(box.x1 - x, x - box.x2) + radius;
  const float dy = std::max(box.y1 - y, y - box.y2) + radius;
  return (dx > 0 && dy > 0 ? std::hypot(dx, dy) : std::max(dx, dy)) - radius;
}

void blend(std::uint8_t* rgb, const Colour& colour, float cover) {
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

/// The outer edge of a detection's outline: on whole pixels, so that it is crisp, and within the image.
Box outline_of(const Box& box, const Style& style, const Image& image) {
  const auto snap = [](float at, int size) {
    return std::fmin(std::fmax(std::round(at), 0.F), static_cast<float>(size));
  };
  const Box outer = grown(box, style.line / 2);
  return {snap(outer.x1, image.width()), snap(outer.y1, image.height()), snap(outer.x2, image.width()),
          snap(outer.y2, image.height())};
}

void draw_outline(Image& image, const Box& outline, const Colour& colour, const Style& style) {
  const auto distance = [&](float x, float y) {
    const float outside = distance_to_rounded(outline, style.line, x, y);
    return std::max(outside, -style.line - outside);
  };
  // Side by side, so that the cost follows the perimeter rather than the area.
  const auto [x1, y1, x2, y2] = outline;
  const Box inner = grown(outline, -style.line);
  for (const Box& side : {Box{x1, y1, x2, inner.y1}, Box{x1, inner.y2, x2, y2}, Box{x1, inner.y1, inner.x1, inner.y2},
                          Box{inner.x2, inner.y1, x2, inner.y2}}) {
    paint(image, side, colour, distance);
  }
}

std::string caption_of(const Detection& detection) {
  const bool legible = image::is_legible(detection.name);
  return fmt::format("{:.60} {:.2f}", legible ? detection.name : std::to_string(detection.class_id), detection.score);
}

/// Above the outline's left corner if that is free and in the image; otherwise in another corner.
Box place_label(const Box& outline, Size size, float line, const Image& image, std::span<const Box> taken) {
  std::vector<Box> places;
  for (const float wanted_x : {outline.x1, outline.x2 - size.x}) {
    const float x = std::max(0.F, std::min(wanted_x, static_cast<float>(image.width()) - size.x));
    for (const float y : {outline.y1 + (2 * line) - size.y, outline.y1, outline.y2 - size.y}) {
      if (y >= 0) places.push_back({x, y, x + size.x, y + size.y});
    }
  }
  const auto free = std::ranges::find_if(places, [&](const Box& place) {
    return std::ranges::none_of(taken, [&](const Box& other) { return overlap(place, other); });
  });
  return free == places.end() ? places.front() : *free;
}

/// `x` and `y` are where the baseline starts.
void draw_text(Image& image, const image::Lettering& text, int x, int y, const Colour& colour) {
  const int left = x + text.left;
  const int top = y + text.top;
  for (int row = std::max(0, -top); row < std::min(text.height, image.height() - top); ++row) {
    for (int column = std::max(0, -left); column < std::min(text.width, image.width() - left); ++column) {
      blend(image.at(left + column, top + row), colour, text.cover[(row * text.width) + column]);
    }
  }
}

}  // namespace

void draw_detections(Image& image, std::span<const Detection> detections) {
  const Style style(image);
  const float margin = std::round(0.55F * style.capital);
  std::vector<Box> labels;
  for (const Detection& detection : detections) {
    const float width = image::width_of(caption_of(detection), style.capital);
    const Size size{std::ceil(width) + (2 * margin), style.capital + (2 * margin) + 1};
    labels.push_back(place_label(outline_of(detection.box, style, image), size, style.line, image, labels));
  }

  // The best detection ends on top, and no outline crosses a label.
  for (std::size_t i = detections.size(); i-- > 0;) {
    draw_outline(image, outline_of(detections[i].box, style, image), colour_of(detections[i]), style);
  }
  for (std::size_t i = detections.size(); i-- > 0;) {
    const Box& label = labels[i];
    const Colour& colour = colour_of(detections[i]);
    paint(image, label, colour, [&](float x, float y) { return distance_to_rounded(label, style.line, x, y); });
    draw_text(image, image::letter(caption_of(detections[i]), style.capital), static_cast<int>(label.x1 + margin),
              static_cast<int>(label.y1 + margin + style.capital), readable_on(colour));
  }
}

}  // namespace opgraft
