// Each task's shapes, and a label for each detection.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "media/image/font.hpp"
#include "opgraft/detector.hpp"
#include "vision/tasks/canvas.hpp"
#include "vision/tasks/task.hpp"

namespace opgraft {
namespace {

using tasks::Colour;
using tasks::colour_of;
using tasks::Style;

Colour readable_on(const Colour& ground) {
  const float brightness = (0.299F * ground[0]) + (0.587F * ground[1]) + (0.114F * ground[2]);
  return brightness > 155 ? Colour{17, 24, 39} : Colour{255, 255, 255};
}

struct Size {
  float x;
  float y;
};

bool overlap(const Box& a, const Box& b) { return a.x1 < b.x2 && b.x1 < a.x2 && a.y1 < b.y2 && b.y1 < a.y2; }

bool hides(const Box& label, const Box& object) {
  const float across = std::min(label.x2, object.x2) - std::max(label.x1, object.x1);
  const float down = std::min(label.y2, object.y2) - std::max(label.y1, object.y1);
  return overlap(label, object) && 2 * across * down > (object.x2 - object.x1) * (object.y2 - object.y1);
}

std::string caption_of(const Detection& detection) {
  const bool legible = image::is_legible(detection.name);
  return fmt::format("{:.60} {:.2f}", legible ? detection.name : std::to_string(detection.class_id), detection.score);
}

/// Where a label may go, best first: above the outline's left corner, then in another or below it.
std::vector<Box> places_for(const Box& outline, Size size, float line, const Image& image) {
  std::vector<Box> places;
  for (const float wanted_x : {outline.x1, outline.x2 - size.x}) {
    const float x = std::max(0.F, std::min(wanted_x, static_cast<float>(image.width()) - size.x));
    for (const float y : {outline.y1 + (2 * line) - size.y, outline.y1, outline.y2 - size.y}) {
      if (y >= 0) places.push_back({x, y, x + size.x, y + size.y});
    }
  }
  if (const Box first = places.front(); outline.y2 + size.y <= static_cast<float>(image.height()))
    places.push_back({first.x1, outline.y2, first.x2, outline.y2 + size.y});
  return places;
}

struct Label {
  const Detection* detection;
  Box box;
};

/// In a crowd, labels would hide the objects and each other, so those that find no room are left out.
std::vector<Label> place_labels(std::span<const Detection> detections, const Style& style, float margin,
                                const Image& image) {
  std::vector<Label> labels;
  const auto is_free = [&](const Box& place) {
    return std::ranges::none_of(labels, [&](const Label& other) { return overlap(place, other.box); }) &&
           std::ranges::none_of(detections, [&](const Detection& other) { return hides(place, other.box); });
  };
  for (const Detection& detection : detections) {
    const float width = image::width_of(caption_of(detection), style.capital);
    const Size size{std::ceil(width) + (2 * margin), style.capital + (2 * margin) + 1};
    const std::vector<Box> places = places_for(tasks::outline_of(detection.box, style, image), size, style.line, image);
    if (const auto free = std::ranges::find_if(places, is_free); free != places.end()) {
      labels.push_back({&detection, *free});
    } else if (labels.empty()) {
      labels.push_back({&detection, places.front()});
    }
  }
  return labels;
}

/// `x` and `y` are where the baseline starts.
void draw_text(Image& image, const image::Lettering& text, int x, int y, const Colour& colour) {
  const int left = x + text.left;
  const int top = y + text.top;
  for (int row = std::max(0, -top); row < std::min(text.height, image.height() - top); ++row) {
    for (int column = std::max(0, -left); column < std::min(text.width, image.width() - left); ++column) {
      tasks::blend(image.at(left + column, top + row), colour, text.cover[(row * text.width) + column]);
    }
  }
}

}  // namespace

void draw_detections(Image& image, std::span<const Detection> detections) {
  const Style style(image);
  const float margin = std::round(0.55F * style.capital);

  // The best detection ends on top, and no outline crosses a label.
  for (const tasks::Task* task : tasks::all_tasks()) {
    for (std::size_t i = detections.size(); i-- > 0;) task->draw(image, detections[i]);
  }
  for (const Label& each : place_labels(detections, style, margin, image)) {
    const Box& label = each.box;
    const Colour& colour = colour_of(*each.detection);
    tasks::paint(image, label, colour,
                 [&](float x, float y) { return tasks::distance_to_rounded(label, style.line, x, y); });
    draw_text(image, image::letter(caption_of(*each.detection), style.capital), static_cast<int>(label.x1 + margin),
              static_cast<int>(label.y1 + margin + style.capital), readable_on(colour));
  }
}

}  // namespace opgraft
