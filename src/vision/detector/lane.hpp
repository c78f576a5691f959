// A lane takes one batch at a time from pixels to a network's outputs. Each concurrent caller has its own.
#pragma once

#include <memory>
#include <span>

#include "opgraft/detector.hpp"
#include "vision/detector/run_thresholds.hpp"

namespace opgraft::detector {

/// A small network leaves most of a GPU idle, so several batches run side by side. Each costs an execution context.
inline constexpr unsigned gpu_lanes = 4;

/// The batch sizes that a network is run at.
struct BatchRange {
  int min = 1;
  int max = 1;
};

class Lane {
 public:
  virtual ~Lane() = default;

  /// Takes checked views, no more than the largest batch. The outputs may have further rows, for padding, and last
  /// until the next run.
  virtual const Tensors& run(std::span<const ImageView> pictures, cuda::StreamHandle stream) = 0;
  /// Of a large output that is mostly unused, such as masks, only the parts that are fetched hold the last run's
  /// values.
  virtual void fetch(std::span<std::byte> /*part*/) {}
  /// Says which thresholds the next runs will have in their ThresholdScope.
  virtual void expect(const RunThresholds& /*thresholds*/) {}
};

/// Prepares the pictures on the CPU. `session` and `info` must outlive the lane.
std::unique_ptr<Lane> make_host_lane(const Session& session, const DetectorInfo& info, BatchRange batches);

/// Sends 8-bit pixels to the GPU and fetches only the detections. `info` must outlive the lane.
std::unique_ptr<Lane> make_gpu_lane(const Engine& engine, const DetectorInfo& info, BatchRange batches);

}  // namespace opgraft::detector
