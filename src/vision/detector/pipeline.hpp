#pragma once

#include <deque>
#include <exception>

#include "base/ordered_workers.hpp"
#include "opgraft/detector.hpp"

namespace opgraft::detector {

struct PipelineShape {
  std::size_t detectors = 1;  ///< Threads that each detect in one batch.
  std::size_t batch = 1;
};

using DetectBatch = std::function<std::vector<Detections>(std::span<const ImageView>)>;

/// Detects ahead of its caller, who gets the results in the source's order. It holds at most `detectors + 1` batches,
/// and of a live source only one.
class Pipeline {
 public:
  Pipeline(std::unique_ptr<FrameSource> source, const PipelineShape& shape, DetectBatch detect);

  /// Nothing at the end. What the source throws comes after the frames that it gave before.
  std::optional<FrameDetections> next();
  void stop() { source_->stop(); }

 private:
  using Batch = std::deque<FrameDetections>;

  void read_ahead();

  std::unique_ptr<FrameSource> source_;
  PipelineShape shape_;
  DetectBatch detect_;
  bool ended_ = false;
  std::exception_ptr source_failure_;
  Batch ready_;
  OrderedWorkers<Batch> detecting_;
};

}  // namespace opgraft::detector
