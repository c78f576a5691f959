// ONNX Runtime's C API, with exceptions and ownership.
#pragma once

#include <onnxruntime_c_api.h>

#include <exception>
#include <memory>

#include "kit/op/tensor.hpp"

namespace opgraft::hosts::onnxruntime {

/// ONNX Runtime 1.18, the first that lends a kernel scratch memory.
inline constexpr std::uint32_t oldest_api = 18;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// One copy of ONNX Runtime. A process may hold two: Python's module has its own, beside the shared library.
class Api {
 public:
  Api(const OrtApi& table, std::uint32_t release) : table_(&table), release_(release) {}

  const OrtApi* operator->() const { return table_; }
  /// 24 for ONNX Runtime 1.24.
  std::uint32_t release() const { return release_; }

  /// Both release the status.
  bool succeeds(OrtStatus* status) const;
  void check(OrtStatus* status) const;

  /// Runs `body`; an exception becomes the status.
  template <class Body>
  OrtStatus* guard(const Body& body) const noexcept {
    try {
      body();
      return nullptr;
    } catch (const std::exception& error) {
      return table_->CreateStatus(ORT_FAIL, error.what());
    }
  }

  /// Type and shape, without data.
  op::Tensor describe(const OrtTensorTypeAndShapeInfo& info) const;
  op::Tensor view(const OrtValue& value) const;

 private:
  const OrtApi* table_;
  std::uint32_t release_;
};

}  // namespace opgraft::hosts::onnxruntime
