// When few places of a long row are wanted, most of it need not be sorted. A block narrows down, a digit at a time,
// where the last wanted item lies, until all up to there fit a short list.
#pragma once

#include "block_sum.cuh"
#include "sort.hpp"
#include "warp.cuh"

namespace opgraft::ops::shortlist {

inline constexpr int threads = 1024;
inline constexpr int digit_bits = 12;
inline constexpr int digits = 1 << digit_bits;
inline constexpr int digits_per_thread = digits / threads;

/// Calls visit(key, index) for a whole row, with several loads in flight.
template <class Rows, class Visit>
__device__ void visit_row(const Rows& rows, int row, const Visit& visit) {
  constexpr int batch = 8;
  for (int first = thread_index(); first < rows.length(); first += batch * threads) {
    decltype(rows.rank(0, 0)) keys[batch];
#pragma unroll
    for (int i = 0; i < batch; ++i) keys[i] = rows.rank(row, min(first + (i * threads), rows.length() - 1));
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      if (first + (i * threads) < rows.length()) visit(keys[i], first + (i * threads));
    }
  }
}

/// Each row's list has `room` items in no order: its first kept(), some that come next, and then Item::last().
template <class Rows, class Item>
__global__ void __launch_bounds__(threads, 1) list_best(const Rows rows, int room, Item* lists) {
  using Key = decltype(rows.rank(0, 0));
  using Number = std::conditional_t<sizeof(Key) == 4, std::uint64_t, __uint128_t>;
  const auto number_of = [](Key key, int index) { return (Number{key} << 32U) | static_cast<unsigned>(index); };
  __shared__ int counts[digits];
  __shared__ int found_digit, found_below, listed;
  const int row = block_index();
  if (thread_index() == 0) listed = 0;

  // The last wanted item is in [low, low + 2^open_bits), before which `below` items lie.
  Number low = 0;
  int open_bits = (8 * sizeof(Key)) + 32;
  int below = 0;
  Number span = ~Number{0} >> ((8 * sizeof(Number)) - open_bits);
  for (int within = rows.length(); below + within > room;) {
    open_bits = max(0, open_bits - digit_bits);
    for (int digit = thread_index(); digit < digits; digit += threads) counts[digit] = 0;
    __syncthreads();
    visit_row(rows, row, [&](Key key, int index) {
      const Number excess = number_of(key, index) - low;
      if (excess <= span) atomicAdd(&counts[static_cast<int>(excess >> open_bits)], 1);
    });
    __syncthreads();

    const int first = thread_index() * digits_per_thread;
    int own = 0;
    for (int i = 0; i < digits_per_thread; ++i) own += counts[first + i];
    int before = below + sum_before(own);
    for (int digit = first; digit < first + digits_per_thread; before += counts[digit++]) {
      if (before >= rows.kept() || before + counts[digit] < rows.kept()) continue;
      found_digit = digit;
      found_below = before;
    }
    __syncthreads();
    low += Number{static_cast<unsigned>(found_digit)} << open_bits;
    span = (Number{1} << open_bits) - 1;
    below = found_below;
    within = counts[found_digit];
    __syncthreads();
  }

  Item* list = lists + (row * room);
  visit_row(rows, row, [&](Key key, int index) {
    if (number_of(key, index) <= low + span) list[atomicAdd(&listed, 1)] = Item::of(key, index);
  });
  __syncthreads();
  for (int place = listed + thread_index(); place < room; place += threads) list[place] = Item::last();
}

}  // namespace opgraft::ops::shortlist
