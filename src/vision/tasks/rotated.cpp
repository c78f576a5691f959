// Oriented boxes. The angle decides which boxes overlap, so this task changes the node that selects them.
#include <fmt/format.h>

#include <cmath>

#include "base/fail.hpp"
#include "vision/tasks/canvas.hpp"
#include "vision/tasks/kept.hpp"
#include "vision/tasks/task.hpp"

namespace opgraft::tasks {
namespace {

constexpr std::int64_t rotated_values = 5;

void append_rotated(conversion::TailBuilder& graph, conversion::Network& network,
                    const conversion::Settings& settings) {
  if (settings[&ConvertOptions::diou]) fail("--diou does not apply: oriented boxes overlap by ProbIoU");
  const conversion::Carried& angles = *network.find("angle");
  Strings inputs = selecting_node(network).inputs;
  inputs.insert(inputs.end(), angles.tensors.begin(), angles.tensors.end());
  if (!angles.in_heads) {
    for (std::string& input : inputs) input = as_float32(graph, input);
    if (network.decoding.rows.channels_first) inputs.back() = graph.transpose(inputs.back(), {0, 2, 1});
  }

  const std::string rotated = graph.unique_name("rotated");
  Node& node = selecting_node(network);
  node.op_type = "DetectRotated";
  node.inputs = std::move(inputs);
  node.outputs.push_back(rotated);
  if (angles.squashed) node.set("squashed_angles", std::int64_t{1});
  add_output(graph, network, {"rotated", rotated, Space::pixels},
             {settings[&ConvertOptions::max_detections], rotated_values});
}

/// A picture that was stretched shears its boxes. The width's side is followed exactly, and the area is kept.
RotatedBox in_picture(const RotatedBox& box, const detector::PictureMap& map) {
  const float cos = std::cos(box.angle);
  const float sin = std::sin(box.angle);
  const float along_x = cos * map.x.scale();
  const float along_y = sin * map.y.scale();
  const float growth = std::hypot(along_x, along_y);
  const float turn = std::atan2((cos * along_y) - (sin * along_x), (cos * along_x) + (sin * along_y));
  return {map.x.unclipped(box.cx), map.y.unclipped(box.cy), box.width * growth,
          box.height * map.x.scale() * map.y.scale() / growth, box.angle + turn};
}

void decode_rotated(const ImageOutputs& outputs, Detections& detections) {
  const auto values = outputs.first("rotated", detections.size() * rotated_values).to_vector<float>();
  const detector::PictureMap map = outputs.to_picture("rotated");
  for (const float* next = values.data(); Detection& detection : detections) {
    RotatedBox box = in_picture({next[0], next[1], next[2], next[3], next[4]}, map);
    for (float* value : {&box.cx, &box.cy, &box.width, &box.height, &box.angle}) *value = finite_or_zero(*value);
    const auto [x1, y1, x2, y2] = box.bounds();
    detection.box = {finite_or_zero(x1), finite_or_zero(y1), finite_or_zero(x2), finite_or_zero(y2)};
    detection.rotated = box;
    next += rotated_values;
  }
}

void draw_rotated(Image& image, const Detection& detection) {
  if (!detection.rotated) return;
  const std::array<Corner, 4> corners = detection.rotated->corners();
  for (Corner from = corners.back(); const Corner& to : corners) {
    paint_line(image, from, to, Style(image).line / 2, colour_of(detection));
    from = to;
  }
}

void write_rotated(const Detection& detection, Strings& members) {
  if (!detection.rotated) return;
  const auto [cx, cy, width, height, angle] = *detection.rotated;
  members.push_back(fmt::format(R"("rotated": [{}, {}, {}, {}, {}])", cx, cy, width, height, angle));
}

const Enrolled<Task> rotated_task({
    .name = "obb",
    .inputs = {"angle"},
    .outputs = {"rotated"},
    .append = append_rotated,
    .decode = decode_rotated,
    .draw = draw_rotated,
    .write_json = write_rotated,
    .served = {{"rotated",
                DataType::float32,
                {rotated_values},
                [](const Detection& it) { return bytes_of(it.rotated.value_or(RotatedBox())); }}},
});

}  // namespace
}  // namespace opgraft::tasks
