// A warp takes a row through time, 16 steps to a lane. For each state a lane runs its steps from zero, a scan over
// the lanes finds what each really starts from, and it runs them again. Short rows share a warp.
#pragma once

#include <bit>
#include <numbers>

#include "../common/launch.cuh"
#include "../common/packet.hpp"
#include "../common/warp.cuh"
#include "selective_scan.hpp"

namespace opgraft::ops::selective_scan {

inline constexpr int block_threads = 128;
inline constexpr int lane_steps = 16;
inline constexpr int warp_steps = warp_lanes * lane_steps;

template <class T>
inline constexpr int lane_packets = lane_steps / full_packet<T>;

/// A row has 2^lane_bits lanes.
inline int lane_bits(int length) {
  return std::bit_width(static_cast<unsigned>(std::clamp(divide_up(length, lane_steps), 1, +warp_lanes) - 1));
}

inline std::int64_t padded_length(int length) {
  return std::int64_t{std::max(1, divide_up(length, warp_steps))} * (lane_steps << lane_bits(length));
}

/// Every row of a group reads the whole projection, so it is first copied: aligned, padded, and with the lanes'
/// packets side by side. A line that does not vary is one packet.
template <class T>
struct Packed {
  T* data;
  Divisor line_packets;
  int packets;

  static Packed in(kit::Workspace& workspace, const Projection<T>& projection, int length) {
    const std::int64_t line = projection.varies ? padded_length(length) : full_packet<T>;
    const int size = indexable(projection.lines * line);
    return {workspace.take<T>(size), Divisor(line / full_packet<T>), size / full_packet<T>};
  }

  __device__ void fill(int index, const Projection<T>& from, int length, int bits) const {
    const auto [line, place] = line_packets.divide(index);
    const int lane = place & ((1 << bits) - 1);
    const int round = place >> bits;
    const int start =
        (round / lane_packets<T> * warp_steps) + (lane * lane_steps) + (round % lane_packets<T> * full_packet<T>);
    T values[full_packet<T>] = {};
#pragma unroll
    for (int i = 0; i < full_packet<T>; ++i) {
      if (start + i < length) values[i] = from.data[from.varies ? (line * length) + start + i : line];
    }
    Packet<T>::of(values).store(data + (index * full_packet<T>));
  }
};

template <class T>
__global__ void __launch_bounds__(block_threads)
    pack_projections(const Problem<T> p, const Packed<T> b, const Packed<T> c, int bits) {
  release_next_kernel();
  const int index = (block_index() * block_threads) + thread_index();
  if (index < b.packets) b.fill(index, p.b, p.length, bits);
  if (index < c.packets) c.fill(index, p.c, p.length, bits);
}

/// A lane's part of a line.
template <class T>
struct Steps {
  Packet<T> packets[lane_packets<T>];

  __device__ float operator[](int step) const { return packets[step / full_packet<T>][step % full_packet<T>]; }

  /// Those from `count` on are zeros.
  __device__ static Steps load(const T* from, int count, bool aligned) {
    if (aligned && count >= lane_steps) return load_apart(from, full_packet<T>);
    T values[lane_steps];
#pragma unroll
    for (int i = 0; i < lane_steps; ++i) values[i] = i < count ? from[i] : T{};
    Steps steps;
#pragma unroll
    for (int i = 0; i < lane_packets<T>; ++i) steps.packets[i] = Packet<T>::of(values + (i * full_packet<T>));
    return steps;
  }

  __device__ static Steps load_apart(const T* from, int gap) {
    Steps steps;
#pragma unroll
    for (int i = 0; i < lane_packets<T>; ++i) steps.packets[i] = Packet<T>::load(from + (i * gap));
    return steps;
  }

  __device__ static void store(const float* values, T* to, int count, bool aligned) {
    if (aligned && count >= lane_steps) {
#pragma unroll
      for (int i = 0; i < lane_packets<T>; ++i) {
        Packet<T>::of(values + (i * full_packet<T>)).store(to + (i * full_packet<T>));
      }
    } else {
#pragma unroll
      for (int i = 0; i < lane_steps; ++i) {
        if (i < count) to[i] = values[i];
      }
    }
  }
};

/// Gives a lane its steps of one state after another.
template <class T>
class ProjectionReader {
 public:
  __device__ ProjectionReader(const Packed<T>& packed, bool varies, int first_line, int time, int lane, int bits)
      : line_size_(packed.line_packets.value() * full_packet<T>),
        gap_(varies ? full_packet<T> << bits : 0),
        next_(packed.data + ((first_line * line_size_) + (varies ? time + (lane * full_packet<T>) : 0))) {}

  __device__ Steps<T> next() {
    const Steps<T> steps = Steps<T>::load_apart(next_, gap_);
    next_ += line_size_;
    return steps;
  }

 private:
  int line_size_;
  int gap_;
  const T* next_;
};

inline constexpr float log2_e = std::numbers::log2e_v<float>;

/// One instruction, where exp2f spends three more on subnormal results.
__device__ inline float power_of_two(float x) {
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
  return power;
}

/// The quick logarithm has an absolute error, which the small steps of a trained model could not bear.
__device__ inline float quick_softplus(float x) {
  const float e = power_of_two(x * log2_e);
  const float series = e * (1 - (e * (0.5F - (e * (1.F / 3 - (e * (0.25F - (e * (0.2F - (e * (1.F / 6)))))))))));
  const float logarithm = __logf(1 + e);
  return x > 20 ? x : e < 0.125F ? series : logarithm;
}

__device__ inline void prefetch(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

/// Each lane brings the state that its own steps leave, and how much of an earlier one they let through.
__device__ inline float state_after_lane(float state, float decay, int lane) {
#pragma unroll
  for (int distance = 1; distance < warp_lanes; distance *= 2) {
    const float earlier_state = __shfl_up_sync(whole_warp, state, distance);
    const float earlier_decay = __shfl_up_sync(whole_warp, decay, distance);
    if (lane >= distance) {
      state += decay * earlier_state;
      decay *= earlier_decay;
    }
  }
  return state;
}

template <class T>
__global__ void __launch_bounds__(block_threads, 3)
    scan_rows(const Problem<T> p, const Packed<T> packed_b, const Packed<T> packed_c, int bits, bool aligned) {
  __shared__ float states_of_warps[block_threads / warp_lanes][most_states];
  float* carried = states_of_warps[warp_index()];  // Only the first lane uses it, and only in a row that fills a warp.
  const int lane = thread_index() & ((1 << bits) - 1);
  const int own_row = (block_index() * (block_threads >> bits)) + (thread_index() >> bits);
  const bool is_spare = own_row >= p.rows;
  const int row = is_spare ? 0 : own_row;
  const int channel = p.channels.divide(row).remainder;
  const float bias = p.delta_bias != nullptr ? p.delta_bias[channel] : 0;
  const float skip = p.skip != nullptr ? p.skip[channel] : 0;
  const float* rates = p.a + (channel * p.states);

  for (int time = 0; time < p.length; time += warp_steps) {
    const int count = is_spare ? 0 : p.length - time - (lane * lane_steps);
    const int offset = (row * p.length) + time + (lane * lane_steps);
    const bool is_last = p.length - time <= warp_steps;
    const Steps<T> u = Steps<T>::load(p.u + offset, count, aligned);
    const Steps<T> delta = Steps<T>::load(p.delta + offset, count, aligned);
    if (count > 0 && p.z != nullptr) prefetch(p.z + offset);
    if (count > warp_steps) {
      prefetch(p.u + offset + warp_steps);
      prefetch(p.delta + offset + warp_steps);
    }

    float durations[lane_steps];
    float inputs[lane_steps];
    float outputs[lane_steps];
    float elapsed = 0;
#pragma unroll
    for (int i = 0; i < lane_steps; ++i) durations[i] = delta[i] + bias;
    if (p.softplus) {
#pragma unroll
      for (float& duration : durations) duration = quick_softplus(duration);
    }
#pragma unroll
    for (int i = 0; i < lane_steps; ++i) {
      if (i >= count) durations[i] = 0;  // A step that takes no time leaves the state as it is.
      inputs[i] = durations[i] * u[i];
      outputs[i] = skip * u[i];
      elapsed += durations[i];
    }

    await_previous_kernel();
    ProjectionReader<T> b_lines(packed_b, p.b.varies, p.b.group(row, channel) * p.states, time, lane, bits);
    ProjectionReader<T> c_lines(packed_c, p.c.varies, p.c.group(row, channel) * p.states, time, lane, bits);
    float next_rate = p.states > 0 ? rates[0] : 0;
#pragma unroll 1
    for (int n = 0; n < p.states; ++n) {
      const Steps<T> b = b_lines.next();
      const Steps<T> c = c_lines.next();
      const float rate = next_rate * log2_e;
      next_rate = rates[min(n + 1, p.states - 1)];
      const float initial = lane == 0 && time > 0 ? carried[n] : 0;

      float decays[lane_steps];
      float drives[lane_steps];
      float state = initial;
#pragma unroll
      for (int i = 0; i < lane_steps; ++i) {
        decays[i] = power_of_two(durations[i] * rate);
        drives[i] = inputs[i] * b[i];
        state = (decays[i] * state) + drives[i];
      }
      state = state_after_lane(state, power_of_two(elapsed * rate), lane);
      state = __shfl_sync(whole_warp, state, lane - 1, 1 << bits);  // The first lane gets the last one's.
      if (lane == 0) {
        if (!is_last) carried[n] = state;
        if (is_last && !is_spare && p.last_state != nullptr) p.last_state[(row * p.states) + n] = state;
        state = initial;
      }
#pragma unroll
      for (int i = 0; i < lane_steps; ++i) {
        state = (decays[i] * state) + drives[i];
        outputs[i] += state * c[i];
      }
    }

    if (p.z != nullptr) {
      const Steps<T> z = Steps<T>::load(p.z + offset, count, aligned);
#pragma unroll
      for (int i = 0; i < lane_steps; ++i) outputs[i] *= __fdividef(z[i], 1 + power_of_two(-log2_e * z[i]));
    }
    Steps<T>::store(outputs, p.y + offset, count, aligned);
  }
}

template <class T>
void scan(kit::Cuda on, const Problem<T>& p) {
  if (p.length == 0) {
    if (p.last_state == nullptr) return;
    return kit::require(cudaMemsetAsync(p.last_state, 0, sizeof(float) * p.rows * p.states, on.stream));
  }
  const int bits = lane_bits(p.length);
  const auto b = Packed<T>::in(on.workspace, p.b, p.length);
  const auto c = Packed<T>::in(on.workspace, p.c, p.length);
  const int packing_blocks = divide_up(std::max({b.packets, c.packets, 1}), block_threads);
  pack_projections<<<packing_blocks, block_threads, 0, on.stream>>>(p, b, c, bits);
  const bool aligned = p.length % full_packet<T> == 0 && Packet<T>::can_start_at(p.u, p.delta, p.z, p.y);
  launch_chained(scan_rows<T>, divide_up(p.rows, block_threads >> bits), block_threads, 0, on.stream, p, b, c, bits,
                 aligned);
}

}  // namespace opgraft::ops::selective_scan
