// Bilinear interpolation of a packet of neighbouring channels, with one set of weights.
#pragma once

#include "../common/packet.hpp"
#include "bilinear.hpp"

namespace opgraft::ops {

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

}  // namespace opgraft::ops
