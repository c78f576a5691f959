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
  static const Floats yolov5{10, 13, 16, 30, 33, 23, 30, 61, 62, 45, 59, 119, 116, 90, 156, 198, 373, 326};
  static const Floats yolov7{12, 16, 19, 36, 40, 28, 36, 75, 76, 55, 72, 146, 142, 110, 192, 243, 459, 401};
  static const Floats p6{19,  27,  44,  40,  38,  94,  96,  68,  86,  152, 180, 137,
                         140, 301, 303, 264, 238, 542, 436, 615, 739, 380, 925, 792};
  constexpr Preprocessing imagenet{
      .fit = Fit::stretch, .mean = {123.675F, 116.28F, 103.53F}, .deviation = {58.395F, 57.12F, 57.375F}};
  const auto imagenet_bgr = [](Fit fit) {
    return Preprocessing{.fit = fit,
                         .bgr = true,
                         .border = 0,
                         .mean = {103.53F, 116.28F, 123.675F},
                         .deviation = {57.375F, 57.12F, 58.395F}};
  };
  static const std::vector<Family> all{
      {"yolov3", "yolov3", {.fit = Fit::stretch}},
      {"yolov5", "yolov5", {}, {yolov5, p6}},
      {"yolov5-lite", "yolov5", {}, {yolov5}},
      {"yolov6", "yolov6"},
      {"yolov7", "yolov5", {}, {yolov7, p6}, true},
      {"yolov7-tiny", "yolov5", {}, {yolov5}, true},
      {"yolov8", "yolov8"},
      {"yolov9", "yolov8"},
      {"yolov10", "yolov10"},
      {"yolo11", "yolov8"},
      {"yolo12", "yolov8"},
      {"yolo26", "yolov10"},
      {"yolo-nas", "yolov8"},
      {"yolox", "yolox", {.fit = Fit::corner, .bgr = true, .deviation = {1, 1, 1}}},
      {"nanodet", "nanodet", imagenet_bgr(Fit::letterbox)},
      {"nanodet-plus", "nanodet-plus", imagenet_bgr(Fit::stretch), {}, false, 0},
      {"detr", "detr", imagenet},
      {"rtdetr", "rtdetr", {.fit = Fit::stretch}},
      {"rfdetr", "rtdetr", imagenet},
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

const Family& unknown_family() {
  static const Family unknown{"other", "other"};
  return unknown;
}

const Family& family_of(const Family& usual, std::string_view description) {
  const std::string text = simplified(description);
  const auto is_mentioned = [&](const Family& family) {
    return family.kind == usual.kind && text.find(simplified(family.name)) != std::string::npos;
  };
  const auto mentioned = std::ranges::find_if(families(), is_mentioned);
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): families are static.
  return is_mentioned(usual) || mentioned == families().end() ? usual : *mentioned;
}

}  // namespace conversion

std::vector<std::string> detector_families() {
  std::vector<std::string> names;
  for (const conversion::Family& family : conversion::families()) names.emplace_back(family.name);
  return names;
}

}  // namespace opgraft
