// Pose: points on each object, such as a person's joints.
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "vision/tasks/canvas.hpp"
#include "vision/tasks/kept.hpp"
#include "vision/tasks/task.hpp"

namespace opgraft::tasks {
namespace {

constexpr std::size_t coco_keypoints = 17;
/// Face, arms, trunk and legs, in COCO's numbering.
constexpr std::array<std::array<int, 2>, 18> coco_limbs{{{0, 1},
                                                         {0, 2},
                                                         {1, 3},
                                                         {2, 4},
                                                         {3, 5},
                                                         {4, 6},
                                                         {5, 7},
                                                         {7, 9},
                                                         {6, 8},
                                                         {8, 10},
                                                         {5, 6},
                                                         {5, 11},
                                                         {6, 12},
                                                         {11, 12},
                                                         {11, 13},
                                                         {13, 15},
                                                         {12, 14},
                                                         {14, 16}}};

void append_keypoints(conversion::TailBuilder& graph, conversion::Network& network,
                      const conversion::Settings& settings) {
  const conversion::Carried& points = *network.find("keypoints");
  const Ints dims{points.count / points.point_size, points.point_size};
  const std::int64_t slots = settings[&ConvertOptions::max_detections];
  const std::string kept = graph.reshape(gather_kept(graph, network, points), {0, slots, dims[0], dims[1]});
  add_output(graph, network, {"keypoints", kept, points.space, points.point_size}, {slots, dims[0], dims[1]});
}

void decode_keypoints(const ImageOutputs& outputs, Detections& detections) {
  const Dims& dims = outputs.dims("keypoints", 4);
  const auto points = static_cast<std::size_t>(dims[2]);
  const auto size = static_cast<std::size_t>(dims[3]);
  if (size != 2 && size != 3) fail("a keypoint has 2 or 3 values, but the model's output is {}", to_string(dims));
  const auto values = outputs.first("keypoints", detections.size() * points * size).to_vector<float>();
  const auto [x, y] = outputs.to_picture("keypoints");
  for (const float* point = values.data(); Detection& detection : detections) {
    detection.keypoints.reserve(points);
    for (std::size_t i = 0; i < points; ++i, point += size) {
      detection.keypoints.push_back({x(point[0]), y(point[1]), size == 3 ? finite_or_zero(point[2]) : 1});
    }
  }
}

void draw_keypoints(Image& image, const Detection& detection) {
  const std::vector<Keypoint>& points = detection.keypoints;
  const Style style(image);
  const auto is_seen = [](const Keypoint& point) { return point.score >= 0.5F; };
  for (const auto [from, to] : coco_limbs) {
    if (points.size() != coco_keypoints || !is_seen(points[from]) || !is_seen(points[to])) continue;
    paint_line(image, {points[from].x, points[from].y}, {points[to].x, points[to].y}, style.line / 2,
               colour_of(detection));
  }
  for (const Keypoint& point : points) {
    if (!is_seen(point)) continue;
    const Corner at{point.x, point.y};
    paint_line(image, at, at, 1.4F * style.line, colour_of(detection));
    paint_line(image, at, at, 0.8F * style.line, {255, 255, 255});
  }
}

void write_keypoints(const Detection& detection, Strings& members) {
  Strings points;
  for (const auto [x, y, score] : detection.keypoints) points.push_back(fmt::format("[{}, {}, {}]", x, y, score));
  if (!points.empty()) members.push_back(fmt::format(R"("keypoints": [{}])", fmt::join(points, ", ")));
}

std::string keypoint_bytes(const Detection& detection) {
  std::string bytes;
  for (const auto [x, y, score] : detection.keypoints) bytes += bytes_of(x, y, score);
  return bytes;
}

const Enrolled<Task> keypoints_task({
    .name = "pose",
    .inputs = {"keypoints"},
    .outputs = {"keypoints"},
    .append = append_keypoints,
    .decode = decode_keypoints,
    .draw = draw_keypoints,
    .write_json = write_keypoints,
    .served = {{"keypoints", DataType::float32, {-1, 3}, keypoint_bytes}},
});

}  // namespace
}  // namespace opgraft::tasks
