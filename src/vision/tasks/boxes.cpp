// Boxes: where each object is, what it is, and how sure the model is.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "vision/convert/forms/forms.hpp"
#include "vision/tasks/canvas.hpp"
#include "vision/tasks/task.hpp"

namespace opgraft::tasks {
namespace {

void append_boxes(conversion::TailBuilder& graph, conversion::Network& network, const conversion::Settings& settings) {
  network.info.outputs = append_form(graph, network, settings);
}

void decode_boxes(const ImageOutputs& outputs, Detections& detections) {
  const std::size_t count = std::max(0, outputs.first("count", 1).to_vector<std::int32_t>().front());
  const auto corners = outputs.first("boxes", 4 * count).to_vector<float>();
  const auto scores = outputs.first("scores", count).to_vector<float>();
  const auto classes = outputs.first("classes", count).to_vector<std::int32_t>();
  const auto [x, y] = outputs.to_picture("boxes");
  const Strings& names = outputs.info().names;

  detections.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    const float* corner = &corners[4 * i];
    const bool named = classes[i] >= 0 && classes[i] < std::ssize(names);
    detections.push_back({.class_id = classes[i],
                          .name = named ? names[classes[i]] : std::to_string(classes[i]),
                          .score = scores[i],
                          .box = {x(corner[0]), y(corner[1]), x(corner[2]), y(corner[3])}});
  }
}

void draw_box(Image& image, const Detection& detection) {
  if (detection.rotated) return;
  const Style style(image);
  const Box outline = outline_of(detection.box, style, image);
  const auto distance = [&](float x, float y) {
    const float outside = distance_to_rounded(outline, style.line, x, y);
    return std::max(outside, -style.line - outside);
  };
  // Side by side, so that the cost follows the perimeter rather than the area.
  const auto [x1, y1, x2, y2] = outline;
  const Box inner = grown(outline, -style.line);
  for (const Box& side : {Box{x1, y1, x2, inner.y1}, Box{x1, inner.y2, x2, y2}, Box{x1, inner.y1, inner.x1, inner.y2},
                          Box{inner.x2, inner.y1, x2, inner.y2}}) {
    paint(image, side, colour_of(detection), distance);
  }
}

void write_box(const Detection& detection, Strings& members) {
  const auto [x1, y1, x2, y2] = detection.box;
  const float score = finite_or_zero(detection.score);
  members.push_back(fmt::format(R"("class": {}, "name": {}, "score": {}, "box": [{}, {}, {}, {}])", detection.class_id,
                                json_string(detection.name), score, x1, y1, x2, y2));
}

const Enrolled<Task> boxes_task({
    .name = "detect",
    .inputs = {},
    .outputs = {"count", "boxes", "scores", "classes"},
    .append = append_boxes,
    .decode = decode_boxes,
    .draw = draw_box,
    .write_json = write_box,
    .served =
        {{"boxes",
          DataType::float32,
          {4},
          [](const Detection& it) { return bytes_of(it.box.x1, it.box.y1, it.box.x2, it.box.y2); }},
         {"scores", DataType::float32, {}, [](const Detection& it) { return bytes_of(it.score); }},
         {"classes", DataType::int32, {}, [](const Detection& it) { return bytes_of(std::int32_t{it.class_id}); }},
         {"names", DataType::string, {}, [](const Detection& it) { return it.name; }}},
});

}  // namespace
}  // namespace opgraft::tasks
