// Shared objects that hold operators. A library is code: load only those you trust.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "opgraft/descriptor.h"

namespace opgraft {

/// A loaded library. It stays loaded until the process ends, since runtimes keep pointers into it.
class OperatorLibrary {
 public:
  /// Also takes a hand-written TensorRT plugin or ONNX Runtime library, which then has no operators().
  explicit OperatorLibrary(const std::filesystem::path& path);

  /// libopgraft_ops.so.
  static const OperatorLibrary& builtin();
  /// Each of `paths`, then the built-in library, without repeats. Where two have an operator, the earlier one serves.
  static std::vector<OperatorLibrary> builtin_and(std::span<const std::filesystem::path> paths);

  /// Absolute.
  const std::filesystem::path& path() const { return path_; }
  std::span<const opgraft_operator* const> operators() const { return operators_; }
  /// An exported function or variable, or null.
  void* symbol(const char* name) const;

 private:
  std::filesystem::path path_;
  void* handle_ = nullptr;
  std::span<const opgraft_operator* const> operators_;
};

}  // namespace opgraft
