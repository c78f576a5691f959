#include <fmt/ranges.h>

#include <cmath>

#include "base/fail.hpp"
#include "vision/reports/coco_ids.hpp"
#include "vision/reports/report.hpp"
#include "vision/reports/text_output.hpp"
#include "vision/tasks/task.hpp"

namespace opgraft::reports {
namespace {

/// JSON has no other numbers.
float finite(float value) { return std::isfinite(value) ? value : 0; }

std::string coco_shapes(const Detection& detection) {
  const auto [x1, y1, x2, y2] = detection.box;
  std::string members =
      fmt::format(R"("bbox": [{}, {}, {}, {}])", finite(x1), finite(y1), finite(x2 - x1), finite(y2 - y1));
  if (const auto& mask = detection.mask) {
    members += fmt::format(R"(, "segmentation": {{"size": [{}, {}], "counts": {}}})", mask->height, mask->width,
                           tasks::json_string(mask->coco_counts()));
  } else if (detection.rotated) {
    std::vector<float> values;
    for (const auto [x, y] : detection.rotated->corners()) values.insert(values.end(), {finite(x), finite(y)});
    members += fmt::format(R"(, "segmentation": [[{}]])", fmt::join(values, ", "));
  }
  if (!detection.keypoints.empty()) {
    std::vector<float> values;
    for (const auto [x, y, score] : detection.keypoints) values.insert(values.end(), {x, y, finite(score)});
    members += fmt::format(R"(, "keypoints": [{}])", fmt::join(values, ", "));
  }
  return members;
}

class CocoReport : public Report {
 public:
  CocoReport(const std::filesystem::path& file, const std::filesystem::path& annotations, const Inputs& inputs)
      : list_(file, json_starting("a file of COCO results", R"([{"image_id":)", ".json")), ids_(annotations) {
    std::map<std::string, const frames::Input*> owners;
    for (const frames::Input& input : inputs.listed) {
      if (input.kind != frames::Kind::photo)
        fail("COCO's results are for photos, and {} is video: use --jsonl", input.name());
      const auto [owner, is_new] = owners.emplace(photo_ids_.emplace_back(ids_.of_photo(input.address)), &input);
      if (!is_new)
        fail("{} and {} would both have the COCO id {}", owner->second->address, input.address, owner->first);
    }
  }

  void start(const DetectorInfo& info) override { category_ids_ = ids_.of_classes(info.names); }

  void add(FrameDetections& result) override {
    has_photos_ = true;
    for (const Detection& detection : result.detections) {
      const auto index = static_cast<std::size_t>(detection.class_id);
      if (index >= category_ids_.size() || !category_ids_[index]) continue;
      list_.add(fmt::format(R"({{"image_id": {}, "category_id": {}, "score": {}, {}}})", photo_ids_[result.frame.input],
                            *category_ids_[index], finite(detection.score), coco_shapes(detection)));
    }
  }

  void finish() override {
    if (has_photos_) list_.finish();
  }

 private:
  JsonList list_;
  CocoIds ids_;
  std::vector<std::string> photo_ids_;
  std::vector<std::optional<std::string>> category_ids_;
  bool has_photos_ = false;
};

}  // namespace

std::unique_ptr<Report> coco(const std::filesystem::path& file, const std::filesystem::path& annotations,
                             const Inputs& inputs) {
  return std::make_unique<CocoReport>(file, annotations, inputs);
}

}  // namespace opgraft::reports
