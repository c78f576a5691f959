#pragma once

#include <string_view>
#include <vector>

#include "opgraft/detector.hpp"
#include "serve/server/memory_budget.hpp"

namespace opgraft::serve {

/// Decoded images that wait for a run. A small file may hold a huge picture, so each is paid for out of a budget that
/// a model's instances share.
class WaitingImages {
 public:
  /// With Triton's own memory, this stays under 1 GiB.
  static constexpr std::int64_t budget_bytes = std::int64_t{800} << 20;

  WaitingImages(const Detector& detector, MemoryBudget& budget) : detector_(&detector), budget_(&budget) {}
  ~WaitingImages();
  WaitingImages(const WaitingImages&) = delete;
  WaitingImages& operator=(const WaitingImages&) = delete;

  /// Decodes a file, or its base64, and throws an Error if it cannot. Returns false if the images that wait must run
  /// first, which an empty list never does.
  bool add(std::string_view file, const ImageThresholds& thresholds, Detections& result);
  /// Fills the results, and empties the list.
  void run();

 private:
  void claim(std::int64_t bytes);
  void keep_only_the_images();

  const Detector* detector_;
  MemoryBudget* budget_;
  std::vector<Image> images_;
  std::vector<ImageThresholds> thresholds_;
  std::vector<Detections*> results_;
  std::int64_t held_ = 0;
};

}  // namespace opgraft::serve
