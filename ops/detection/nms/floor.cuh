#pragma once

#include "block.cuh"

// Selecting the highest of many unsorted keys, with one block.
namespace opgraft::nms {

inline constexpr Key lowest_key = 1;
inline constexpr Key highest_key = ~Key{0} - 1;

/// `size` keys, of which load(i) gives each. Zeros are passed over.
template <class Load>
struct Keys {
  int size;
  Load load;

  /// Calls visit(i, key) for those from `low` to `high`, with several loads in flight.
  template <class Visit>
  __device__ void for_each(Key low, Key high, Visit visit) const {
    constexpr int batch = 8;
    for (int first = thread_id(); first < size; first += batch * block_size) {
      Key keys[batch];
      for (int i = 0; i < batch; ++i) keys[i] = first + i * block_size < size ? load(first + i * block_size) : 0;
      for (int i = 0; i < batch; ++i) {
        if (keys[i] >= low && keys[i] <= high) visit(first + i * block_size, keys[i]);
      }
    }
  }
};

struct Histogram {
  int bins[block_size + 1];
  int crossing_bin;
  int before_crossing;
};

/// A floor that between `least` and `most` of the keys up to `high` reach, or `lowest_key` if there are no more than
/// `most`. Each histogram narrows it by `block_bits` bits.
template <class Load>
__device__ Key find_floor(const Keys<Load>& keys, Key high, int least, int most, Histogram& histogram,
                          BlockScratch& block) {
  if (keys.size <= most) return lowest_key;
  KeyRange range = KeyRange::empty();
  keys.for_each(lowest_key, high, [&](int, Key key) { range.include(key); });
  range = block.unite(range);
  for (int taken = 0;;) {
    histogram.bins[thread_id()] = 0;
    __syncthreads();
    keys.for_each(range.low, range.high, [&](int, Key key) { atomicAdd(&histogram.bins[range.bin(key)], 1); });
    __syncthreads();
    int total = 0;
    const int own = histogram.bins[thread_id()];
    const int before = taken + block.sum_before(own, total);
    if (taken + total <= most) return lowest_key;
    if (before <= most && before + own > most) {
      histogram.crossing_bin = thread_id();
      histogram.before_crossing = before;
    }
    __syncthreads();
    const int shift = range.bin_shift();
    range.high -= static_cast<Key>(histogram.crossing_bin) << shift;
    taken = histogram.before_crossing;
    if (taken >= least) return range.high + 1;
    if ((range.high - range.low) >> shift != 0) range.low = range.high - ((Key{1} << shift) - 1);
  }
}

}  // namespace opgraft::nms
