// Neighbouring channels of one pixel, which a thread moves with one instruction and interpolates with one set of
// weights.
#pragma once

#include <cuda_fp16.h>

#include "bilinear.hpp"

namespace opgraft::ops {

template <class T, int Size = 16 / sizeof(T)>
struct ChannelPack {
  static constexpr int size = Size;
  static constexpr bool is_halves = std::is_same_v<T, kit::Half> && Size > 1;
  // Halves stay paired, or the compiler would give each a register.
  using Word = std::conditional_t<is_halves, std::uint32_t, T>;
  static constexpr int word_count = is_halves ? Size / 2 : Size;

  alignas(Size * sizeof(T)) Word words[word_count];

  __device__ static ChannelPack of(const float (&values)[Size]) {
    ChannelPack pack;
    OPGRAFT_UNROLL
    for (int i = 0; i < word_count; ++i) {
      if constexpr (is_halves) {
        pack.words[i] = kit::detail::bit_cast<Word>(__floats2half2_rn(values[2 * i], values[(2 * i) + 1]));
      } else {
        pack.words[i] = values[i];
      }
    }
    return pack;
  }

  __device__ float operator[](int i) const {
    if constexpr (is_halves) {
      return __half2float(__ushort_as_half(static_cast<std::uint16_t>(words[i / 2] >> (i % 2 * 16))));
    } else {
      return words[i];
    }
  }
};

/// What a pixel outside the map is read from. Loads without conditions are in flight together.
template <class Pack>
__device__ Pack zero_pack;

template <class Pack>
__device__ Pack read_if(bool inside, const Pack* address) {
  const Pack* chosen = inside ? address : &zero_pack<Pack>;
  __builtin_assume(__isGlobal(chosen));
  return *chosen;
}

/// Reading and adding are apart, so that a thread can have several samples in flight.
template <class Pack>
struct PackSample {
  Pack packs[Neighbours::count];
  float weights[Neighbours::count];

  /// `stride` packs separate the map's pixels.
  __device__ static PackSample read(const Neighbours& at, const Pack* map, int stride) {
    const std::int64_t step = stride * std::int64_t{sizeof(Pack)};
    const std::int64_t upper = reinterpret_cast<std::int64_t>(map) + (at.first * step);
    const std::int64_t lower = upper + (at.width * step);
    const std::int64_t addresses[] = {upper, upper + step, lower, lower + step};
    PackSample sample;
    OPGRAFT_UNROLL
    for (int i = 0; i < Neighbours::count; ++i) {
      sample.packs[i] = read_if(at.inside[i], reinterpret_cast<const Pack*>(addresses[i]));
      sample.weights[i] = at.weights[i];
    }
    return sample;
  }

  __device__ void add_to(float (&sums)[Pack::size]) const {
    OPGRAFT_UNROLL
    for (int i = 0; i < Neighbours::count; ++i) {
      OPGRAFT_UNROLL
      for (int channel = 0; channel < Pack::size; ++channel) sums[channel] += weights[i] * packs[i][channel];
    }
  }
};

template <class Pack>
bool is_aligned_for(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) % sizeof(Pack) == 0;
}

}  // namespace opgraft::ops
