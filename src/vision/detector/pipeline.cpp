#include "vision/detector/pipeline.hpp"

#include <utility>

#include "base/fail.hpp"

namespace opgraft::detector {
namespace {

std::deque<FrameDetections> detect_in(std::vector<Frame> frames, const DetectBatch& detect) {
  std::vector<ImageView> images;
  for (const Frame& frame : frames) {
    if (frame.error.empty()) images.push_back(frame.view());
  }
  std::vector<Detections> found = detect(images);
  auto next = found.begin();
  std::deque<FrameDetections> results;
  for (Frame& frame : frames) {
    Detections detections = frame.error.empty() ? std::move(*next++) : Detections();
    results.push_back({std::move(frame), std::move(detections)});
  }
  return results;
}

}  // namespace

Pipeline::Pipeline(std::unique_ptr<FrameSource> source, const PipelineShape& shape, DetectBatch detect)
    : source_(std::move(source)), shape_(shape), detect_(std::move(detect)), detecting_(shape.detectors) {
  if (!source_) fail("the source of frames is a null pointer");
}

std::optional<FrameDetections> Pipeline::next() {
  if (ready_.empty()) {
    read_ahead();
    if (detecting_.size() == 0) {
      if (source_failure_) std::rethrow_exception(std::exchange(source_failure_, nullptr));
      return std::nullopt;
    }
    ready_ = detecting_.pop();
  }
  FrameDetections result = std::move(ready_.front());
  ready_.pop_front();
  return result;
}

void Pipeline::read_ahead() {
  // One batch more than there are threads, so that none idles while the caller works.
  while (!ended_ && detecting_.size() <= (source_->live() ? 0 : shape_.detectors)) {
    std::vector<Frame> frames;
    try {
      frames = source_->read(shape_.batch);
    } catch (...) {
      source_failure_ = std::current_exception();
    }
    ended_ = frames.empty();
    if (ended_) return;
    detecting_.push(std::packaged_task<Batch()>(
        [this, frames = std::move(frames)]() mutable { return detect_in(std::move(frames), detect_); }));
  }
}

}  // namespace opgraft::detector
