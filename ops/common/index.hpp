// Index arithmetic in 32 bits, which on a GPU is several times as fast as in 64.
#pragma once

#include <opgraft/op.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>

namespace opgraft::ops {

/// It leaves an index room to be rounded up to whole blocks.
inline constexpr std::int64_t max_elements = (std::int64_t{1} << 31) - 65536;

/// Fails the call if `count` is too large to index with an int.
inline int indexable(std::int64_t count) {
  kit::require(count <= max_elements, "a tensor has ", count, " elements; the limit is ", max_elements);
  return static_cast<int>(count);
}

/// Up to this extent, every index is exact as a float.
inline int float_indexable(std::int64_t extent) {
  kit::require(extent <= 1 << 24, "a sampled axis has ", extent, " elements; the limit is 2^24");
  return static_cast<int>(extent);
}

/// For `a` of at least 0 and `b` of at least 1.
OPGRAFT_HD constexpr int divide_up(int a, int b) { return a == 0 ? 0 : ((a - 1) / b) + 1; }

/// The place that an index from a tensor names, counting negative ones from the end; -1 if there is none.
OPGRAFT_HD inline int place_of(int index, int extent) {
  const int place = index < 0 ? index + extent : index;
  return place >= 0 && place < extent ? place : -1;
}

/// Divides numbers that are not negative by a multiplication and a shift.
class Divisor {
 public:
  struct Result {
    int quotient;
    int remainder;
  };

  Divisor() = default;
  /// An extent of 0 has no index to divide, and is taken as 1.
  explicit Divisor(std::int64_t value)
      : value_(std::max(indexable(value), 1)),
        shift_(std::bit_width(static_cast<std::uint32_t>(value_ - 1))),
        multiplier_(static_cast<std::uint32_t>((((std::int64_t{1} << shift_) - value_) << 32) / value_) + 1) {}

  OPGRAFT_HD int value() const { return value_; }

  OPGRAFT_HD Result divide(int number) const {
    const auto bits = static_cast<std::uint32_t>(number);
    const auto high = static_cast<std::uint32_t>((std::uint64_t{bits} * multiplier_) >> 32U);
    const auto quotient = static_cast<int>((high + bits) >> shift_);
    return {quotient, number - (quotient * value_)};
  }

 private:
  int value_ = 1;
  int shift_ = 0;
  std::uint32_t multiplier_ = 1;
};

inline void require_axis(int axis, const kit::Shape<>& shape) {
  kit::require(axis < shape.rank(), "axis ", axis, " is not an axis of ", shape);
}

/// The one-dimensional lines that run along one axis of a tensor. Neighbouring lines are neighbours in memory, unless
/// the axis is the last.
struct Lines {
  int count = 0;
  int length = 0;
  Divisor stride;

  /// The tensor must not be empty.
  template <class T, int Rank>
  static Lines along(int axis, const kit::View<T, Rank>& tensor) {
    const auto length = static_cast<int>(tensor.dim(axis));
    return {indexable(tensor.size()) / length, length, Divisor(tensor.stride(axis))};
  }

  /// The same lines in a tensor that differs only along the axis.
  Lines with_length(std::int64_t other) const {
    indexable(count * other);
    return {count, static_cast<int>(other), stride};
  }

  OPGRAFT_HD int offset(int line, int place = 0) const {
    const auto [outer, inner] = stride.divide(line);
    return (((outer * length) + place) * stride.value()) + inner;
  }
};

/// How many channels a thread takes with one set of weights: many, so long as enough threads remain to fill a GPU.
inline int channels_per_thread(std::int64_t outputs, int channels) {
  return static_cast<int>(std::min<std::int64_t>(channels, std::clamp<std::int64_t>(outputs >> 19 << 2, 1, 16)));
}

}  // namespace opgraft::ops
