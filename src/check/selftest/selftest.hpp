// Runs every operator inside real engines on this machine, and compares with its CPU kernel.
#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "opgraft/engine.hpp"

namespace opgraft::selftest {

inline constexpr std::array precisions{DataType::float32, DataType::float16};

struct Outcome {
  bool ran = false;
  /// Empty if it passed.
  std::string failure;
};

struct OperatorResult {
  std::string name;
  std::array<Outcome, precisions.size()> outcomes;
};

struct Report {
  cuda::DeviceInfo device;
  std::string tensorrt;
  std::vector<OperatorResult> operators;

  /// Something ran, and nothing failed.
  bool passed() const;
  std::string text() const;
};

/// Fails, naming all that is missing, without a GPU and a TensorRT that can build.
Report run(const std::vector<std::filesystem::path>& plugins,
           const std::function<void(const BuildProgress&)>& progress);

}  // namespace opgraft::selftest
