#include "call_thresholds.hpp"

namespace opgraft::ops {
namespace {

thread_local CallThresholds* this_threads_thresholds = nullptr;

}  // namespace

CallThresholds* call_thresholds() { return this_threads_thresholds; }

extern "C" __attribute__((visibility("default"))) void opgraft_set_thresholds(CallThresholds* thresholds) {
  this_threads_thresholds = thresholds;
}

}  // namespace opgraft::ops
