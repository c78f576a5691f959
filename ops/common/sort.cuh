// A merge sort of the rows that sort.hpp describes. A block sorts a tile in shared memory: several short rows, or a
// part of a long one. Then each launch merges pairs of runs, and drops what lies beyond the places that are wanted.
// Where those are few, a short list stands in for each row.
#pragma once

#include <bit>

#include "index.hpp"
#include "shortlist.cuh"
#include "sort.hpp"
#include "warp.cuh"

namespace opgraft::ops {
namespace merge_sort {

inline constexpr int threads = 256;
inline constexpr int per_thread = 8;
inline constexpr int tile_size = threads * per_thread;

template <class Item>
class Tile {
 public:
  /// A gap after each thread's items spreads them over the banks.
  __device__ Item& operator[](int slot) { return items_[slot + (static_cast<unsigned>(slot) / per_thread)]; }

  /// Merges the runs [begin, middle) and [middle, end), and gives this thread the items from place `skip` on.
  __device__ void merge(int begin, int middle, int end, int skip, Item (&own)[per_thread]) {
    int low = max(0, skip - (end - middle));
    int high = min(skip, middle - begin);
    while (low < high) {
      const int taken = (low + high) / 2;
      if ((*this)[middle + skip - 1 - taken] < (*this)[begin + taken]) {
        high = taken;
      } else {
        low = taken + 1;
      }
    }
    int left = begin + low;
    int right = middle + skip - low;
    Item a = before(left, middle);
    Item b = before(right, end);
#pragma unroll
    for (Item& item : own) {
      const bool from_right = b < a;
      item = from_right ? b : a;
      const Item next = before(from_right ? ++right : ++left, from_right ? end : middle);
      a = from_right ? a : next;
      b = from_right ? next : b;
    }
  }

  /// Once every thread has done reading, replaces the tile with the threads' items.
  __device__ void replace(const Item (&own)[per_thread]) {
    __syncthreads();
#pragma unroll
    for (int i = 0; i < per_thread; ++i) (*this)[(thread_index() * per_thread) + i] = own[i];
    __syncthreads();
  }

 private:
  __device__ Item before(int slot, int end) { return slot < end ? (*this)[slot] : Item::last(); }

  Item items_[tile_size + threads];
};

template <class Item>
__device__ void sort_own(Item (&own)[per_thread]) {
#pragma unroll
  for (int round = 0; round < per_thread; ++round) {
#pragma unroll
    for (int i = round % 2; i + 1 < per_thread; i += 2) {
      const Item a = own[i];
      const Item b = own[i + 1];
      own[i] = b < a ? b : a;
      own[i + 1] = b < a ? a : b;
    }
  }
}

/// Each row has 2^span_bits slots of a tile. Without `runs` to write to, the result is final. `lists`, which may be
/// null or `runs`, stand in for the rows.
template <class Rows, class Item>
__global__ void __launch_bounds__(threads)
    sort_tiles(const Rows rows, const Item* lists, int length, int span_bits, Divisor tiles_per_row, Item* runs) {
  __shared__ Tile<Item> tile;
  const int span = 1 << span_bits;
  const auto [group, part] = tiles_per_row.divide(block_index());
  const int first_row = group * (tile_size >> span_bits);
  const int first_index = part * tile_size;

  if (lists != nullptr) {
#pragma unroll
    for (int i = 0; i < tile_size; i += threads)
      tile[i + thread_index()] = lists[(block_index() * tile_size) + i + thread_index()];
  } else {
#pragma unroll
    for (int i = 0; i < per_thread; ++i) {
      const int slot = (i * threads) + thread_index();
      const int row = first_row + (slot >> span_bits);
      const int index = first_index + (slot & (span - 1));
      tile[slot] = row < rows.count() && index < length ? Item::of(rows.rank(row, index), index) : Item::last();
    }
  }
  __syncthreads();

  const int own_slot = thread_index() * per_thread;
  Item own[per_thread];
#pragma unroll
  for (int i = 0; i < per_thread; ++i) own[i] = tile[own_slot + i];
  sort_own(own);
  tile.replace(own);
  for (int width = per_thread; width < span; width *= 2) {
    const int begin = own_slot & -(2 * width);
    tile.merge(begin, begin + width, begin + (2 * width), own_slot - begin, own);
    tile.replace(own);
  }

  for (int slot = thread_index(); slot < tile_size; slot += threads) {
    const int row = first_row + (slot >> span_bits);
    const int place = slot & (span - 1);
    if (row >= rows.count() || place >= rows.kept() || first_index + place >= length) continue;
    if (runs == nullptr) {
      rows.write(row, place, tile[slot].index());
    } else {
      runs[(row * length) + first_index + place] = tile[slot];
    }
  }
}

/// How many of the first `places` of two merged runs come from `a`. A warp probes 32 answers at a time.
template <class Item>
__device__ int taken_from_first(const Item* a, int a_size, const Item* b, int b_size, int places) {
  int low = max(0, places - b_size);
  int high = min(places, a_size);
  while (low < high) {
    const int step = divide_up(high - low, warp_lanes);
    const int probe = low + (lane_index() * step);
    const int below = __popc(__ballot_sync(whole_warp, probe < high && a[probe] < b[places - 1 - probe]));
    high = min(high, low + (below * step));
    if (below > 0) low += ((below - 1) * step) + 1;
  }
  return low;
}

/// A block for each tile of the merger of two runs that start `width` apart. Without `merged`, the result is final.
template <class Rows, class Item>
__global__ void __launch_bounds__(threads) merge_runs(const Rows rows, int length, int width, Divisor pairs_per_row,
                                                      Divisor tiles_per_pair, const Item* runs, Item* merged) {
  __shared__ Tile<Item> tile;
  __shared__ int taken[2];
  const auto [pair_of_all, part] = tiles_per_pair.divide(block_index());
  const auto [row, pair] = pairs_per_row.divide(pair_of_all);
  const int start = 2 * pair * width;
  const int a_span = min(width, length - start);
  const int a_size = min(a_span, rows.kept());
  const int b_size = min(min(width, length - start - a_span), rows.kept());
  const int first = part * tile_size;
  const int size = min(tile_size, min(a_size + b_size, rows.kept()) - first);
  if (size <= 0) return;

  const int origin = (row * length) + start;
  const Item* a = runs + origin;
  const Item* b = a + a_span;
  if (warp_index() < 2) {
    const int count = taken_from_first(a, a_size, b, b_size, first + (warp_index() * size));
    if (lane_index() == 0) taken[warp_index()] = count;
  }
  __syncthreads();

  const int middle = taken[1] - taken[0];
#pragma unroll
  for (int i = 0; i < per_thread; ++i) {
    const int slot = (i * threads) + thread_index();
    if (slot < size) tile[slot] = *(slot < middle ? a + (taken[0] + slot) : b + (first - taken[0] + slot - middle));
  }
  __syncthreads();

  Item own[per_thread];
  tile.merge(0, middle, size, min(thread_index() * per_thread, size), own);
  tile.replace(own);
  for (int slot = thread_index(); slot < size; slot += threads) {
    if (merged == nullptr) {
      rows.write(row, first + slot, tile[slot].index());
    } else {
      merged[origin + first + slot] = tile[slot];
    }
  }
}

}  // namespace merge_sort

/// What sort_rows takes, for keys as wide as Key.
template <class Key>
std::size_t sort_workspace(kit::Dim elements, kit::Dim length) {
  return length.value() > merge_sort::tile_size ? 2 * kit::Workspace::bytes<Ranked<Key>>(elements) : 0;
}

template <class Rows>
void sort_rows(kit::Cuda on, const Rows& rows) {
  using namespace merge_sort;
  using Item = RankedOf<Rows>;
  // A block lists a whole row, which pays only if there are several.
  const bool lists = rows.count() >= 12 && std::max(rows.kept(), +tile_size) <= rows.length() / 4;
  const int length = lists ? divide_up(rows.kept() + (rows.kept() / 8), tile_size) * tile_size : rows.length();
  const int span_bits = std::bit_width(static_cast<unsigned>(std::clamp(length, +per_thread, +tile_size) - 1));
  const int tiles_per_row = divide_up(length, tile_size);
  Item* runs = lists || tiles_per_row > 1 ? on.workspace.take<Item>(rows.count() * length) : nullptr;
  Item* spare = tiles_per_row > 1 ? on.workspace.take<Item>(rows.count() * length) : nullptr;

  const int tiles = divide_up(rows.count(), tile_size >> span_bits) * tiles_per_row;
  if constexpr (!requires { Rows::keeps_all; }) {
    if (lists) shortlist::list_best<<<rows.count(), shortlist::threads, 0, on.stream>>>(rows, length, runs);
  }
  sort_tiles<<<tiles, threads, 0, on.stream>>>(rows, lists ? runs : nullptr, length, span_bits, Divisor(tiles_per_row),
                                               tiles_per_row > 1 ? runs : nullptr);
  for (std::int64_t width = tile_size; width < length; width *= 2) {
    const int pairs = divide_up(divide_up(length, static_cast<int>(width)), 2);
    const int parts = divide_up(static_cast<int>(std::min<std::int64_t>(2 * width, rows.kept())), tile_size);
    merge_runs<<<rows.count() * pairs * parts, threads, 0, on.stream>>>(
        rows, length, static_cast<int>(width), Divisor(pairs), Divisor(parts), runs, pairs > 1 ? spare : nullptr);
    std::swap(runs, spare);
  }
}

}  // namespace opgraft::ops
