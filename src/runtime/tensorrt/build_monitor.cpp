#include "runtime/tensorrt/build_monitor.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"

namespace opgraft::trt {

void BuildMonitor::phase_started(const char* phase, const char* /*parent*/, std::int32_t steps) noexcept {
  const std::lock_guard lock(mutex_);
  phases_.push_back({phase, 0, static_cast<std::size_t>(std::max(steps, 1))});
  report_phases();
}

bool BuildMonitor::step_completed(const char* phase, std::int32_t step) noexcept {
  const std::lock_guard lock(mutex_);
  for (OpenPhase& open : phases_) {
    if (open.name == phase) open.done = std::min(static_cast<std::size_t>(step) + 1, open.steps);
  }
  report_phases();
  return !failure_;
}

void BuildMonitor::phase_finished(const char* phase) noexcept {
  const std::lock_guard lock(mutex_);
  std::erase_if(phases_, [&](const OpenPhase& open) { return open.name == phase; });
}

/// An inner phase divides one step of the phase around it.
void BuildMonitor::report_phases() {
  if (phases_.empty()) return;
  constexpr std::size_t resolution = 1000;
  std::size_t done = 0;
  for (const OpenPhase& phase : std::views::reverse(phases_)) {
    done = std::min((phase.done * resolution + done) / phase.steps, resolution);
  }
  report({phases_.back().name, done, resolution});
}

void BuildMonitor::read_log(std::string_view message) noexcept {
  const std::lock_guard lock(mutex_);
  constexpr std::string_view layers = " layers";
  if (logged_.done == 0 && message.starts_with("After ") && message.ends_with(layers)) {
    // Each optimization pass states what is left, as in "After vertical fusions: 143 layers". One follows the timing.
    message.remove_suffix(layers.size());
    logged_ = {"Fusing layers", 0,
               static_cast<std::size_t>(parse_integer(message.substr(message.rfind(' ') + 1)).value_or(0))};
  } else if (message.starts_with("=============== Computing reformatting costs")) {
    logged_.phase = "Timing reformats";
  } else if (message.starts_with("=============== Computing costs for")) {
    logged_.phase = "Timing layers";
    logged_.done = std::min(logged_.done + 1, logged_.total);
  } else {
    return;
  }
  report(logged_);
}

void BuildMonitor::report(const BuildProgress& progress) {
  if (!callback_ || failure_) return;
  try {
    callback_(progress);
  } catch (...) {
    failure_ = std::current_exception();
  }
}

void BuildMonitor::rethrow() const {
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace opgraft::trt
