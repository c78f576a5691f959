// Turns what the builder reports into BuildProgress: through its monitor from TensorRT 10, and through its log before.
#pragma once

#include <exception>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "opgraft/engine.hpp"
#include "tensorrt/abi/callbacks.hpp"

namespace opgraft::trt {

class BuildMonitor final : public ProgressMonitor {
 public:
  explicit BuildMonitor(std::function<void(const BuildProgress&)> callback) : callback_(std::move(callback)) {}

  void phase_started(const char* phase, const char* parent, std::int32_t steps) noexcept override;
  bool step_completed(const char* phase, std::int32_t step) noexcept override;
  void phase_finished(const char* phase) noexcept override;

  /// For TensorRT 8, which has no monitor.
  void read_log(std::string_view message) noexcept;

  /// Throws what the callback threw, if it did.
  void rethrow() const;

 private:
  struct OpenPhase {
    std::string name;
    std::size_t done;
    std::size_t steps;
  };

  void report_phases();
  void report(const BuildProgress& progress);

  std::function<void(const BuildProgress&)> callback_;
  std::mutex mutex_;
  std::vector<OpenPhase> phases_;
  BuildProgress logged_;
  std::exception_ptr failure_;
};

}  // namespace opgraft::trt
