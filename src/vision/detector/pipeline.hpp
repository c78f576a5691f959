#pragma once

#include "opgraft/detector.hpp"

namespace opgraft::detector {

struct PipelineShape {
  std::size_t decoders = 1;   ///< Threads that read and decode files.
  std::size_t detectors = 1;  ///< Threads that each detect in one batch.
  std::size_t batch = 1;
};

using DetectBatch = std::function<std::vector<Detections>(std::span<const ImageView>)>;

/// Decodes ahead of detecting, and detects ahead of `consume`, which gets the files in order on the calling thread.
/// However many files there are, at most `2 * decoders + (detectors + 2) * batch` images exist at a time.
void run_pipeline(std::span<const std::filesystem::path> files, const PipelineShape& shape, const DetectBatch& detect,
                  const std::function<void(FileDetections&)>& consume);

}  // namespace opgraft::detector
