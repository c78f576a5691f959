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
      tasks::blend(image.at(left + column, top + row), colour, text.cover[(row * text.width) + column]);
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
    labels.push_back(place_label(tasks::outline_of(detection.box, style, image), size, style.line, image, labels));
  }

  // The best detection ends on top, and no outline crosses a label.
  for (const tasks::Task* task : tasks::all_tasks()) {
    for (std::size_t i = detections.size(); i-- > 0;) task->draw(image, detections[i]);
  }
  for (std::size_t i = detections.size(); i-- > 0;) {
    const Box& label = labels[i];
    const Colour& colour = colour_of(detections[i]);
    tasks::paint(image, label, colour,
                 [&](float x, float y) { return tasks::distance_to_rounded(label, style.line, x, y); });
    draw_text(image, image::letter(caption_of(detections[i]), style.capital), static_cast<int>(label.x1 + margin),
              static_cast<int>(label.y1 + margin + style.capital), readable_on(colour));
  }
}

}  // namespace opgraft
