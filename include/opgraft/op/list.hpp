// Attribute values of any length. They only view their elements, which the operator's instance owns.
#pragma once

#include <opgraft/op/device.hpp>

#include <initializer_list>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <vector>

namespace opgraft::kit {
namespace detail {

/// Owns what attributes point to.
class Storage {
 public:
  template <class T>
  const T& keep(T value) {
    return *static_cast<const T*>(adopt(std::make_shared<T>(std::move(value))));
  }
  const void* adopt(std::shared_ptr<const void> object);

 private:
  std::vector<std::shared_ptr<const void>> objects_;
};

/// A lasting copy of a default value; equal values share one.
template <class T>
std::span<const T> intern(std::initializer_list<T> values) {
  static std::mutex mutex;
  static std::set<std::vector<T>> defaults;
  const std::scoped_lock lock(mutex);
  return *defaults.emplace(values).first;
}

template <class T>
struct Codec;

}  // namespace detail

/// A list in host memory. For use in device code, declare a std::array or Weights instead.
template <class T>
class List {
 public:
  List() = default;
  List(std::initializer_list<T> values) : List(detail::intern(values)) {}
  explicit List(std::span<const T> values) : data_(values.data()), size_(values.size()) {}

  OPGRAFT_HD std::size_t size() const { return size_; }
  OPGRAFT_HD bool empty() const { return size_ == 0; }
  const T* data() const { return data_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  const T& operator[](std::size_t index) const { return data_[index]; }

 private:
  const T* data_ = nullptr;
  std::size_t size_ = 0;
};

/// A tensor attribute, flat. Each CUDA context gets a copy on its GPU, and indexing reads the one that is local.
template <class T>
class Weights {
  static_assert(std::is_arithmetic_v<T>, "Weights hold float, int or int64_t");

 public:
  Weights() = default;
  Weights(std::initializer_list<T> values) : Weights(detail::intern(values)) {}
  explicit Weights(std::span<const T> values) : host_(values.data()), size_(values.size()) {}

  OPGRAFT_HD std::size_t size() const { return size_; }
  const T* data(const Cpu& /*on*/) const { return host_; }
  const T* data(const Cuda& /*on*/) const { return device_; }
  const T* begin() const { return host_; }
  const T* end() const { return host_ + size_; }

  OPGRAFT_HD T operator[](std::size_t index) const {
#ifdef __CUDA_ARCH__
    return device_[index];
#else
    return host_[index];
#endif
  }

 private:
  friend struct detail::Codec<Weights>;

  void upload([[maybe_unused]] detail::Storage& storage) {
#ifdef OPGRAFT_CUDA
    if (size_ == 0) return;
    void* copy = nullptr;
    require(cudaMalloc(&copy, size_ * sizeof(T)));
    device_ = static_cast<const T*>(storage.adopt(std::shared_ptr<void>(copy, cudaFree)));
    // The kernels' stream need not wait for the default one, so the copy must be complete on return.
    require(cudaMemcpyAsync(copy, host_, size_ * sizeof(T), cudaMemcpyHostToDevice, cudaStreamPerThread));
    require(cudaStreamSynchronize(cudaStreamPerThread));
#endif
  }

  const T* host_ = nullptr;
  const T* device_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace opgraft::kit
