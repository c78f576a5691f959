// The memory through which one host tensor enters or leaves an engine.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>

#include "opgraft/cuda.hpp"
#include "opgraft/tensor.hpp"
#include "tensorrt/abi/callbacks.hpp"
#include "tensorrt/abi/elements.hpp"

namespace opgraft::trt {

struct Staging {
  TensorInfo tensor;
  /// Whether TensorRT is given `host` itself. It is pinned, so this also serves a tensor that kernels read too.
  bool stays_on_host = false;
  cuda::Buffer host;
  cuda::Buffer device;
  /// An OutputAllocator, for an output whose shape is only known once it has been computed.
  std::shared_ptr<void> allocator;

  std::size_t bytes() const { return element_count(tensor.dims) * size_of(tensor.type); }
  std::byte* address() const { return stays_on_host ? host.data() : device.data(); }

  /// TensorRT wants an address even for an empty tensor.
  void reserve(std::size_t size) {
    size = std::max<std::size_t>(size, 1);
    if (size <= host.size() && size <= device.size()) return;
    host = cuda::Buffer(size, cuda::Memory::pinned);
    device = cuda::Buffer(size);
  }
};

template <Major M>
class StagingAllocator final : public OutputAllocator<M> {
 public:
  explicit StagingAllocator(Staging& staging) : staging_(&staging) {}

  void* allocate(const char* /*tensor*/, void* /*current*/, std::uint64_t size,
                 std::uint64_t /*alignment*/) noexcept override {
    try {
      staging_->reserve(size);
      return staging_->address();
    } catch (const Error&) {
      return nullptr;
    }
  }
  void shape_known(const char* /*tensor*/, const Extents<Extent<M>>& dims) noexcept override {
    staging_->tensor.dims = to_shape(dims).value_or(Dims{});
  }

 private:
  Staging* staging_;
};

}  // namespace opgraft::trt
