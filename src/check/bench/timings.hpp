#pragma once

#include <string>
#include <vector>

#include "check/bench/rounds.hpp"
#include "opgraft/tensor.hpp"

namespace opgraft::bench {

struct LayerTiming {
  std::string name;
  Spread time;
};

struct Timing {
  std::string name;
  std::vector<TensorInfo> inputs;
  Spread time;
  /// False for an engine that waits for the GPU as it runs, and so cannot be recorded.
  bool is_replayed = true;
  /// As in Subject.
  bool is_baseline = false;
  /// In the order in which they run.
  std::vector<LayerTiming> layers;
};

struct Timings {
  std::string device;
  std::string tensorrt;
  std::vector<Timing> subjects;

  std::string text() const;
  std::string json() const;
};

}  // namespace opgraft::bench
