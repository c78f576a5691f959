#include "vision/layouts/extras.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "opgraft/limits.hpp"
#include "vision/convert/names.hpp"

namespace opgraft::conversion {
namespace {

/// Ultralytics' `kpt_shape`: the points, and the values of each.
std::optional<std::pair<std::int64_t, int>> keypoint_shape(const Export& original) {
  const Strings shape = parse_names_literal(original.metadata("kpt_shape"));
  if (shape.size() != 2 || (shape[1] != "2" && shape[1] != "3")) return std::nullopt;
  const std::int64_t points = parse_integer(shape[0]).value_or(0);
  if (points < 1 || points > limits::detector_classes) return std::nullopt;
  return std::pair(points, shape[1] == "2" ? 2 : 3);
}

/// The ways in which exporters decode the role. YOLOv8 and 11 have the first of each pair, and YOLO26 the second.
std::vector<Carried> codings_of(const Carried& plain) {
  std::vector<Carried> all;
  if (plain.role == "keypoints") {
    for (const int point_size : {3, 2}) {
      for (const auto& [gain, origin] : {std::pair(2.F, 0.F), std::pair(1.F, 0.5F)}) {
        if (plain.count % point_size != 0) continue;
        Carried& points = all.emplace_back(plain);
        points.point_size = point_size;
        points.gain = gain;
        points.origin = origin;
      }
    }
    return all;
  }
  if (plain.role == "angle") all.emplace_back(plain).squashed = true;
  all.push_back(plain);
  return all;
}

}  // namespace

Widths known_widths(Inquiry& inquiry, const Layout& layout) {
  Widths widths{{"angle", 1}};
  if (!inquiry.original.names().empty()) widths["classes"] = std::ssize(inquiry.original.names());
  const auto is_grid = [](const TensorInfo& output) { return output.dims.size() == 4; };
  if (std::ranges::count_if(inquiry.outputs, is_grid) == 1) {
    widths["coefficients"] = std::ranges::find_if(inquiry.outputs, is_grid)->dims[layout.has_prototypes_last() ? 3 : 1];
  }
  if (!layout.has("keypoints")) return widths;
  if (const auto shape = keypoint_shape(inquiry.original)) {
    widths["keypoints"] = shape->first * shape->second;
  } else if (inquiry.outputs.size() == 1 && !widths.contains("classes")) {
    const Ints& channels = inquiry.tail({inquiry.outputs.front().name}).channels;
    if (channels.size() == 3) widths["keypoints"] = channels.back();
  }
  return widths;
}

int stated_point_size(const Export& original) {
  const auto shape = keypoint_shape(original);
  return shape ? shape->second : 3;
}

bool turns_boxes(const Export& original, const Tail& tail) {
  return original.metadata("task") == "obb" ||
         (tail.has("Cos") && tail.has("Sin") && tail.channels.size() == 3 && std::ranges::count(tail.channels, 1) != 0);
}

std::vector<Proposal> propose_readings(const Tail& tail, const Coding& coding, int boxes_per_cell,
                                       const Columns* extra) {
  std::optional<Decoding> whole = propose_decoding(tail, coding, boxes_per_cell);
  if (extra == nullptr) return whole ? std::vector<Proposal>{{*whole}} : std::vector<Proposal>();
  Carried carried{
      .role = extra->role, .space = Space::pixels, .count = static_cast<int>(extra->count), .in_heads = true};

  // With anchors, each record goes on after its classes.
  if (coding.has_anchors) {
    if (!whole || whole->classes <= carried.count || carried.role != "coefficients") return {};
    whole->classes -= carried.count;
    carried.tensors = whole->tensors();
    carried.first = whole->record_size();
    return {{*whole, {carried}}};
  }

  // Otherwise they have a convolution of their own. A box that is turned meets its angle before its classes.
  std::vector<Proposal> proposals;
  for (std::ptrdiff_t part = 1; part < std::ssize(tail.channels); ++part) {
    if (tail.channels[part] != carried.count) continue;
    Tail rest = tail;
    rest.channels.erase(rest.channels.begin() + part);
    carried.tensors.clear();
    for (Head& head : rest.heads) {
      carried.tensors.push_back(head.tensors[part]);
      head.tensors.erase(head.tensors.begin() + part);
    }
    if (auto decoding = propose_decoding(rest, coding, boxes_per_cell))
      proposals.push_back({*decoding, codings_of(carried)});
  }
  return proposals;
}

}  // namespace opgraft::conversion
