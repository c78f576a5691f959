// What the copies of an Instance share.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kit/op/instance.hpp"
#include "kit/op/refuse.hpp"

namespace opgraft::op {

struct Instance::Bound {
  Operator op;
  Attributes attributes;
  /// For each string attribute, pointers into `attributes`.
  std::vector<std::vector<const char*>> strings;
  std::unique_ptr<opgraft_instance, void (*)(opgraft_instance*)> handle;
  std::vector<int> signatures;
};

/// Receives an operator's messages during one call.
class CallLog {
 public:
  explicit CallLog(const Operator& op, const WarningHandler* warn = nullptr) : op_(op), warn_(warn) {}
  CallLog(const CallLog&) = delete;
  CallLog& operator=(const CallLog&) = delete;

  const opgraft_log* get() { return &log_; }
  /// Throws the operator's error unless the call succeeded.
  void check(bool succeeded) const {
    if (!succeeded) refuse(op_.name(), ": ", error_);
  }

 private:
  static void report(void* context, std::int32_t severity, const char* message) noexcept {
    auto& self = *static_cast<CallLog*>(context);
    try {
      if (severity == OPGRAFT_LOG_ERROR) {
        self.error_ = message;
      } else if (self.warn_ != nullptr && *self.warn_) {
        (*self.warn_)(self.op_.name() + ": " + message);
      }
    } catch (...) {  // NOLINT(bugprone-empty-catch): an exception must not cross the C interface.
    }
  }

  const Operator& op_;
  const WarningHandler* warn_;
  std::string error_ = "failed";
  opgraft_log log_{this, report};
};

/// The first of the instance's signatures that agrees with these inputs and outputs, or -1.
int find_signature(const Instance& instance, std::span<const Tensor> inputs, std::span<const Tensor> outputs);

/// Throws, naming what was given and what the instance takes.
[[noreturn]] void refuse_types(const Instance& instance, std::span<const Tensor> inputs,
                               std::span<const Tensor> outputs);

}  // namespace opgraft::op
