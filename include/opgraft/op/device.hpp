// A kernel's first parameter: where it runs, and what the host lends it there.
#pragma once

#include <opgraft/descriptor.h>

#include <opgraft/op/captures.hpp>
#include <opgraft/op/messages.hpp>
#include <opgraft/op/number.hpp>
#include <opgraft/op/view.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#ifdef OPGRAFT_CUDA
#include <cuda_runtime_api.h>
#endif

struct CUstream_st;  // What a cudaStream_t points to.

namespace opgraft::kit {

/// Scratch memory on the kernel's device, of the size that workspace() asked for. It is dirty on entry, and nothing in
/// it survives the call.
class Workspace {
 public:
  Workspace() = default;
  Workspace(void* data, std::size_t size) : data_(static_cast<std::byte*>(data)), size_(size) {}

  /// What take<T>(count) uses up: workspace() returns the sum of these.
  template <class T>
  static std::size_t bytes(Dim count) {
    constexpr std::size_t step = OPGRAFT_WORKSPACE_ALIGNMENT;
    return (static_cast<std::size_t>(count.value()) * sizeof(T) + step - 1) / step * step;
  }

  /// The next `count` elements, aligned to 256 bytes.
  template <class T>
  T* take(Dim count) {
    const std::size_t taken = bytes<T>(count);
    require(taken <= size_, "the kernel takes ", taken - size_, " bytes more than workspace() asked for");
    size_ -= taken;
    return reinterpret_cast<T*>(std::exchange(data_, data_ + taken));
  }

  /// What is left.
  void* data() const { return data_; }
  std::size_t size() const { return size_; }

 private:
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

namespace detail {

/// Turns a body that takes an index per axis into one that takes a flat index.
template <class Body, int Rank>
class Unflatten {
  static_assert(Rank > 0, "each() needs a tensor of a fixed rank; for any rank, pass its size()");

 public:
  template <class T>
  Unflatten(const View<T, Rank>& view, const Body& body) : body_(body), narrow_(view.size() <= UINT32_MAX) {
    for (int axis = 0; axis < Rank; ++axis) dims_[axis] = view.dim(axis);
  }

  OPGRAFT_HD void operator()(std::int64_t flat) const { call(flat, std::make_index_sequence<Rank>{}); }

 private:
  template <class Unsigned>
  OPGRAFT_HD void split(Unsigned flat, int* indices) const {
    for (int axis = Rank - 1; axis > 0; --axis) {
      indices[axis] = static_cast<int>(flat % static_cast<Unsigned>(dims_[axis]));
      flat /= static_cast<Unsigned>(dims_[axis]);
    }
    indices[0] = static_cast<int>(flat);
  }

  template <std::size_t... Axis>
  OPGRAFT_HD void call(std::int64_t flat, std::index_sequence<Axis...> /*axes*/) const {
    int indices[Rank];  // std::array is not for device code.
    // 64-bit division is several times slower on a GPU.
    if (narrow_) {
      split(static_cast<std::uint32_t>(flat), indices);
    } else {
      split(static_cast<std::uint64_t>(flat), indices);
    }
    body_(indices[Axis]...);
  }

  Body body_;
  std::int64_t dims_[Rank] = {};
  bool narrow_;
};

void parallel_for(opgraft_threads threads, std::size_t count, void (*task)(const void*, std::size_t), const void* body);
/// The versions are CUDA's own numbers: 13000 for 13.0.
[[noreturn]] void throw_cuda_error(int status, const char* text, int runtime_version, int driver_version);

#ifdef __CUDACC__
inline constexpr int each_threads = 256;

template <class Body>
__global__ void __launch_bounds__(each_threads) each_kernel(std::int64_t count, const Body body) {
  const std::int64_t index = std::int64_t{blockIdx.x} * each_threads + threadIdx.x;
  if (index < count) body(index);
}
#endif

}  // namespace detail

/// The host's processor, with its thread pool.
struct Cpu {
  Workspace workspace;
  opgraft_threads threads = {};

  /// Runs body(i) for each i < count on the host's thread pool, as a task each. An exception in one fails the call.
  template <class Body>
  void parallel_for(std::size_t count, const Body& body) const {
    const auto task = [](const void* erased, std::size_t i) { (*static_cast<const Body*>(erased))(i); };
    detail::parallel_for(threads, count, task, &body);
  }

  /// Runs body(i) for each i < count, in any order. For light bodies: they are batched into tasks.
  template <class Body>
  void each(std::int64_t count, const Body& body) const {
    constexpr std::int64_t batch = 8192;
    parallel_for(static_cast<std::size_t>((count + batch - 1) / batch), [&](std::size_t task) {
      const std::int64_t begin = static_cast<std::int64_t>(task) * batch;
      const std::int64_t end = std::min(begin + batch, count);
      for (std::int64_t i = begin; i < end; ++i) body(i);
    });
  }

  /// Runs body(int, ...) with the indices of each element of `view`.
  template <class T, int Rank, class Body>
  void each(const View<T, Rank>& view, const Body& body) const {
    each(view.size(), detail::Unflatten<Body, Rank>(view, body));
  }
};

/// Put all work on `stream`, and neither allocate nor synchronise: hosts capture kernels in CUDA graphs.
/// A failed launch is reported for you.
struct Cuda {
  Workspace workspace;
  CUstream_st* stream = nullptr;
  /// From 0, the default, to the operator's `tactics` - 1.
  int tactic = 0;

#ifdef __CUDACC__
  /// Launches a thread for each i < count.
  template <class Body>
  void each(std::int64_t count, const Body& body) const {
    detail::refuse_captured_this<Body>();
    if (count == 0) return;
    const auto blocks = static_cast<unsigned>((count + detail::each_threads - 1) / detail::each_threads);
    detail::each_kernel<<<blocks, detail::each_threads, 0, stream>>>(count, body);
  }

  /// Launches a thread for each element of `view`, with its indices.
  template <class T, int Rank, class Body>
  void each(const View<T, Rank>& view, const Body& body) const {
    detail::refuse_captured_this<Body>();
    each(view.size(), detail::Unflatten<Body, Rank>(view, body));
  }
#endif
};

#ifdef OPGRAFT_CUDA
/// Fails the current call if a CUDA runtime function did.
inline void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  int driver = 0;
  cudaDriverGetVersion(&driver);
  detail::throw_cuda_error(status, cudaGetErrorString(status), CUDART_VERSION, driver);
}
#endif

}  // namespace opgraft::kit
