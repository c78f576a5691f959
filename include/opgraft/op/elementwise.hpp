// The kernels of an operator that declares only operator().
#pragma once

#include <opgraft/op/broadcast.hpp>
#include <opgraft/op/device.hpp>
#include <opgraft/op/view.hpp>

#include <cstdint>
#include <utility>

namespace opgraft::kit::detail {

template <class T, auto>
using Repeat = T;

template <class T>
struct Operand {
  const T* data;
  float scale;
};

#ifdef __CUDACC__
/// The widest access that a thread can make.
template <class T>
struct alignas(16) Pack {
  static constexpr int width = 16 / sizeof(T);
  T elements[width];
};

inline constexpr int map_threads = 256;

template <class T>
inline constexpr int map_tile = map_threads * Pack<T>::width;

template <class T>
struct LoadedPack {
  Pack<T> pack;
  float scale;
};

template <class T, class Op, class... Loaded>
__device__ Pack<T> map_pack(const Op& op, float scale, const Loaded&... xs) {
  Pack<T> result;
#pragma unroll
  for (int i = 0; i < Pack<T>::width; ++i) {
    result.elements[i] = quantize<T>(op(dequantize(xs.pack.elements[i], xs.scale)...), scale);
  }
  return result;
}

/// A block maps one tile: with a pack for each thread, or element by element if it is partial or unaligned.
template <class Op, class T, class... Operands>
__global__ void __launch_bounds__(map_threads)
    map_kernel(const Op op, std::int64_t count, bool aligned, T* y, float scale, const Operands... xs) {
  const std::int64_t begin = std::int64_t{blockIdx.x} * map_tile<T>;
  const std::int64_t end = begin + map_tile<T>;
  if (aligned && end <= count) {
    reinterpret_cast<Pack<T>*>(y + begin)[threadIdx.x] = map_pack<T>(
        op, scale, LoadedPack<T>{reinterpret_cast<const Pack<T>*>(xs.data + begin)[threadIdx.x], xs.scale}...);
    return;
  }
#pragma unroll 1
  for (std::int64_t i = begin + threadIdx.x; i < end && i < count; i += map_threads) {
    y[i] = quantize<T>(op(dequantize(xs.data[i], xs.scale)...), scale);
  }
}

template <class Op, class T, class... Operands>
void map(const Op& op, const Cuda& on, const View<T>& y, Operands... xs) {
  if (y.size() == 0) return;
  const auto addresses = (reinterpret_cast<std::uintptr_t>(y.data()) | ... | reinterpret_cast<std::uintptr_t>(xs.data));
  const bool aligned = addresses % sizeof(Pack<T>) == 0;
  const auto blocks = static_cast<unsigned>((y.size() + map_tile<T> - 1) / map_tile<T>);
  map_kernel<<<blocks, map_threads, 0, on.stream>>>(op, y.size(), aligned, y.data(), y.scale(), xs...);
}

template <class Op, class T, int Count, std::size_t... Read>
__global__ void __launch_bounds__(map_threads)
    map_repeated_kernel(const Op op, std::int64_t count, const Repeats<Count> repeats, T* y, float scale,
                        const Repeat<Operand<T>, Read>... xs) {
  const std::int64_t i = (std::int64_t{blockIdx.x} * map_threads) + threadIdx.x;
  if (i >= count) return;
  std::int64_t from[Count] = {};
  repeats.locate(i, from);
  y[i] = quantize<T>(op(dequantize(xs.data[from[Read]], xs.scale)...), scale);
}

template <std::size_t... Read, class Op, class T, int Count>
void map_repeated(const Op& op, const Cuda& on, const Repeats<Count>& repeats, const View<T>& y,
                  Repeat<Operand<T>, Read>... xs) {
  if (y.size() == 0) return;
  const auto blocks = static_cast<unsigned>((y.size() + map_threads - 1) / map_threads);
  map_repeated_kernel<Op, T, Count, Read...>
      <<<blocks, map_threads, 0, on.stream>>>(op, y.size(), repeats, y.data(), y.scale(), xs...);
}
#endif

template <class Op, class T, class... Operands>
void map(const Op& op, const Cpu& on, const View<T>& y, Operands... xs) {
  on.each(y.size(), [&](std::int64_t i) { y[i] = quantize<T>(op(dequantize(xs.data[i], xs.scale)...), y.scale()); });
}

template <std::size_t... Read, class Op, class T, int Count>
void map_repeated(const Op& op, const Cpu& on, const Repeats<Count>& repeats, const View<T>& y,
                  Repeat<Operand<T>, Read>... xs) {
  on.each(y.size(), [&](std::int64_t i) {
    std::int64_t from[Count] = {};
    repeats.locate(i, from);
    y[i] = quantize<T>(op(dequantize(xs.data[from[Read]], xs.scale)...), y.scale());
  });
}

/// An operator with a shape rule of its own pairs its inputs' elements by their place in memory.
template <class Op>
concept HasShapeRule = requires { &Op::shape; };

template <class Op, class Read, class Unread>
struct Elementwise;

template <class Op, std::size_t... Read, std::size_t... Unread>
struct Elementwise<Op, std::index_sequence<Read...>, std::index_sequence<Unread...>> {
  static Shape<> broadcast_shape(const Repeat<Shape<>, Read>&... xs) { return broadcast_shapes({xs...}); }
  static Shape<> shape(const Repeat<Shape<>, Read>&... xs) { return common_shape({xs...}); }

  template <class Device, class T>
  static void run(const Op& op, Device on, Repeat<In<T>, Read>... xs, Repeat<Ignored, Unread>... /*unread*/, Out<T> y) {
    const bool all_whole = ((xs.size() == y.size()) && ...);
    if constexpr (sizeof...(Read) > 1 && !HasShapeRule<Op>) {
      if (!all_whole) {
        return map_repeated<Read...>(op, on, Repeats<sizeof...(Read)>(y, xs...), y,
                                     Operand<T>{xs.data(), xs.scale()}...);
      }
    }
    require(all_whole, "every input must have the output's ", y.size(), " elements");
    map(op, on, y, Operand<T>{xs.data(), xs.scale()}...);
  }
};

}  // namespace opgraft::kit::detail
