// A warp multiplies strips of 16 outputs' weights by the samples of a tile of points, a slice of the depth at a time,
// and sums in float. No other warp needs those weights, so they come straight from memory, in the order that lanes take
// them.
#pragma once

#include "../../common/warp.cuh"
#include "../packet_sample.cuh"

namespace opgraft::ops::deformable_conv {

/// A tile has this many points at most, and half as many at least, in steps of 8.
inline constexpr int tile_points = 64;
inline constexpr int strip_outputs = 16;
/// A slice is this many packs deep: one cache line of a pixel.
inline constexpr int slice_packs = 8;
inline constexpr int strip_packs = strip_outputs * slice_packs;

/// Known when compiling for the first half of a tile.
__device__ inline bool is_beyond(int point, int points) { return point >= tile_points / 2 && point >= points; }

/// Where an element of a strip's slice comes from. It is the sum of its slot's part and its own.
struct WeightSource {
  int output;
  int pack;
  int channel;
};

/// For each strip, a lane has the outputs `lane / 4` and 8 more, at 16 points.
template <int Strips>
struct LaneSums {
  static constexpr int pairs = 8;
  float values[Strips][pairs][4] = {};  ///< Two points of the first output, then of the second.
};

template <class T, int Strips>
struct Products;

/// On tensor cores. A sum's order is free, so a lane's 16 bytes of samples serve two of their steps as they lie.
template <int Strips>
struct Products<kit::Half, Strips> : LaneSums<Strips> {
  using Pack = Packet<kit::Half>;
  /// Packs from one point's samples to the next's, which keeps lanes in different banks.
  static constexpr int pitch = slice_packs + 4;

  __device__ static int point(int pair, int which) { return (8 * pair) + (2 * (lane_index() % 4)) + which; }

  __device__ static WeightSource source(int slot, int element) {
    const int lane = slot % warp_lanes;
    const int step = slot / warp_lanes;
    const int word = element / 2;
    return {(lane / 4) + (8 * (word % 2)), (4 * (step / 2)) + (lane % 4),
            (4 * (step % 2)) + (2 * (word / 2)) + (element % 2)};
  }

  /// Starts reading a slice's weights, past the cache that the samples need.
  __device__ void fetch(const Pack* strips, int strip_stride) {
    OPGRAFT_UNROLL
    for (int i = 0; i < 4 * Strips; ++i) {
      const int step = i / Strips;
      const Pack* first = strips + ((i % Strips * strip_stride) + (step * warp_lanes) + lane_index());
      weights[i % Strips][step] = __ldcg(reinterpret_cast<const uint4*>(first));
    }
  }

  __device__ void add(const Pack* samples, int points, const Pack* /*strips*/, int /*strip_stride*/) {
    OPGRAFT_UNROLL
    for (int pair = 0; pair < this->pairs; ++pair) {
      if (is_beyond(8 * pair, points)) break;
      OPGRAFT_UNROLL
      for (int half = 0; half < 2; ++half) {
        const Pack b = samples[(((8 * pair) + (lane_index() / 4)) * pitch) + (4 * half) + (lane_index() % 4)];
        OPGRAFT_UNROLL
        for (int strip = 0; strip < Strips; ++strip) {
          multiply(this->values[strip][pair], weights[strip][2 * half], b.words[0], b.words[1]);
          multiply(this->values[strip][pair], weights[strip][(2 * half) + 1], b.words[2], b.words[3]);
        }
      }
    }
  }

  __device__ static void multiply(float (&sums)[4], const uint4& a, std::uint32_t b0, std::uint32_t b1) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
#else
    const auto add_half = [&](std::uint32_t upper, std::uint32_t lower, std::uint32_t b) {
      asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
          : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
          : "r"(upper), "r"(lower), "r"(b));
    };
    add_half(a.x, a.y, b0);
    add_half(a.z, a.w, b1);
#endif
  }

  uint4 weights[Strips][4];
};

/// In full precision, on the ordinary cores.
template <int Strips>
struct Products<float, Strips> : LaneSums<Strips> {
  using Pack = Packet<float>;
  static constexpr int pitch = slice_packs + 1;

  __device__ static int point(int pair, int which) { return (8 * pair) + (4 * which) + (lane_index() % 4); }

  __device__ static WeightSource source(int slot, int element) {
    return {slot % strip_outputs, slot / strip_outputs, element};
  }

  __device__ static void fetch(const Pack* /*strips*/, int /*strip_stride*/) {}

  __device__ void add(const Pack* samples, int points, const Pack* strips, int strip_stride) {
    OPGRAFT_KEEP_ROLLED
    for (int pack = 0; pack < slice_packs; ++pack) {
      Pack a[2 * Strips];
      OPGRAFT_UNROLL
      for (int i = 0; i < 2 * Strips; ++i) {
        a[i] = strips[(i / 2 * strip_stride) + (pack * strip_outputs) + (i % 2 * 8) + (lane_index() / 4)];
      }
      OPGRAFT_UNROLL
      for (int j = 0; j < 2 * this->pairs; ++j) {
        if (is_beyond(8 * (j / 2), points)) break;
        const Pack b = samples[(point(j / 2, j % 2) * pitch) + pack];
        OPGRAFT_UNROLL
        for (int i = 0; i < 2 * Strips; ++i) {
          float& sum = this->values[i / 2][j / 2][(i % 2 * 2) + (j % 2)];
          OPGRAFT_UNROLL
          for (int channel = 0; channel < Pack::size; ++channel) sum += a[i][channel] * b[channel];
        }
      }
    }
  }
};

}  // namespace opgraft::ops::deformable_conv
