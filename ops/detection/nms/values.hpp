#pragma once

#include <cstdint>
#include <type_traits>

#include "math.hpp"

namespace opgraft::nms {

/// How many scores one thread reads at a time.
inline constexpr int group_size = 16;

/// Evenly spaced fp32 or fp16 values. The type is a run-time flag, which halves the kernels to compile and costs one
/// uniform branch for each group.
struct Values {
  const void* data = nullptr;
  int stride = 1;
  bool is_half = false;

  template <class T>
  static Values of(const T* data, std::int64_t stride = 1) {
    return {data, static_cast<int>(stride), std::is_same_v<T, kit::Half>};
  }

  OPGRAFT_HD float operator[](int i) const {
    const int at = i * stride;
    return is_half ? static_cast<float>(static_cast<const kit::Half*>(data)[at]) : static_cast<const float*>(data)[at];
  }
  /// Moves by elements of the tensor, whatever the stride.
  OPGRAFT_HD Values shifted(std::int64_t elements) const {
    return {static_cast<const char*>(data) + (elements << (is_half ? 1 : 2)), stride, is_half};
  }
  OPGRAFT_HD Values from(int i) const { return shifted(i * stride); }
};

/// Up to `group_size` values in registers; the rest are -infinity.
class Group {
 public:
  OPGRAFT_HD Group(Values values, int count) {
    if (values.is_half) {
      load(static_cast<const kit::Half*>(values.data), values.stride, count);
    } else {
      load(static_cast<const float*>(values.data), values.stride, count);
    }
  }

  OPGRAFT_HD float operator[](int i) const { return values_[i]; }

  /// Passes over NaN.
  OPGRAFT_HD float largest() const {
    float result = -INFINITY;
    for (const float value : values_) result = larger(value, result);
    return result;
  }

  /// A bit for each value above `cutoff`.
  OPGRAFT_HD std::uint32_t above(float cutoff) const {
    if (!(largest() > cutoff)) return 0;
    std::uint32_t bits = 0;
    for (int i = 0; i < group_size; ++i) bits |= values_[i] > cutoff ? 1U << i : 0U;
    return bits;
  }

 private:
  template <class T>
  OPGRAFT_HD void load(const T* data, int stride, int count) {
#ifdef __CUDA_ARCH__
    if (stride == 1 && count >= group_size && reinterpret_cast<std::uintptr_t>(data) % sizeof(uint4) == 0) {
      constexpr int vectors = group_size * sizeof(T) / sizeof(uint4);
      uint4 raw[vectors];
      for (int i = 0; i < vectors; ++i) raw[i] = __ldg(reinterpret_cast<const uint4*>(data) + i);
      for (int i = 0; i < group_size; ++i) values_[i] = static_cast<float>(reinterpret_cast<const T*>(raw)[i]);
      return;
    }
#endif
    T raw[group_size];  // NOLINT(modernize-avoid-c-arrays)
    const T missing(-INFINITY);
    for (int i = 0; i < group_size; ++i) raw[i] = i < count ? data[i * stride] : missing;
    for (int i = 0; i < group_size; ++i) values_[i] = static_cast<float>(raw[i]);
  }

  float values_[group_size];  // NOLINT(modernize-avoid-c-arrays): std::array is not available in device code
};

struct Best {
  float value;
  int index;  ///< -1 if nothing was above the cutoff.
};

/// The first of the largest among `count` values, if it is above `cutoff`.
OPGRAFT_HD inline Best best_above(Values values, int count, float cutoff) {
  Best best{cutoff, -1};
  for (int first = 0; first < count; first += group_size) {
    const Group group(values.from(first), count - first);
    if (!(group.largest() > best.value)) continue;
    for (int i = 0; i < group_size; ++i) {
      if (group[i] > best.value) best = {group[i], first + i};
    }
  }
  return best;
}

}  // namespace opgraft::nms
