#include "vision/layouts/families.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "opgraft/convert.hpp"

namespace opgraft {
namespace conversion {
namespace {

const std::vector<Family>& families() {
  static const Floats yolov5_anchors{10, 13, 16, 30, 33, 23, 30, 61, 62, 45, 59, 119, 116, 90, 156, 198, 373, 326};
  static const Floats yolov7_anchors{12, 16, 19, 36, 40, 28, 36, 75, 76, 55, 72, 146, 142, 110, 192, 243, 459, 401};
  static const std::vector<Family> all{
      {"yolov3", Kind::darknet, {.fit = Fit::stretch}},
      {"yolov5", Kind::yolov5, {}, yolov5_anchors},
      {"yolov5-lite", Kind::yolov5, {}, yolov5_anchors},
      {"yolov6", Kind::yolov6},
      {"yolov7", Kind::yolov5, {}, yolov7_anchors},
      {"yolov7-tiny", Kind::yolov5, {}, yolov5_anchors},
      {"yolov8", Kind::yolov8},
      {"yolov9", Kind::yolov8},
      {"yolov10", Kind::end_to_end},
      {"yolo11", Kind::yolov8},
      {"yolo12", Kind::yolov8},
      {"yolo26", Kind::end_to_end},
      {"yolox", Kind::yolox, {.fit = Fit::corner, .bgr = true, .deviation = {1, 1, 1}}},
      {"rtdetr", Kind::detr, {.fit = Fit::stretch}},
      {"rfdetr",
       Kind::detr,
       {.fit = Fit::stretch, .mean = {123.675F, 116.28F, 103.53F}, .deviation = {58.395F, 57.12F, 57.375F}}},
  };
  return all;
}

/// People write RT-DETR, rtdetr, YOLOv11 and yolo11.
std::string simplified(std::string_view name) {
  std::string letters = to_lower(name);
  std::erase_if(letters, [](char c) { return c == '-' || c == '_' || c == 'v'; });
  return letters;
}

}  // namespace

const Family& find_family(std::string_view name) {
  for (const Family& family : families()) {
    if (simplified(family.name) == simplified(name)) return family;
  }
  fail("unknown family '{}': the families are {}", printable(name), fmt::join(detector_families(), ", "));
}

const Family& family_of(Kind kind, std::string_view description) {
  const std::string text = simplified(description);
  for (const Family& family : families()) {
    if (family.kind == kind && text.find(simplified(family.name)) != std::string::npos) return family;
  }
  return *std::ranges::find(families(), kind, &Family::kind);
}

}  // namespace conversion

std::vector<std::string> detector_families() {
  std::vector<std::string> names;
  for (const conversion::Family& family : conversion::families()) names.emplace_back(family.name);
  return names;
}

}  // namespace opgraft
