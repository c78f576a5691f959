// Sorts many rows at once. A `Rows` type has:
//   count(), length(), kept()       the number of rows, their length, and how many places of each are wanted
//   rank(row, index)                an unsigned key of 32 or 64 bits: the smallest comes first, then the lowest index
//   write(row, place, index)        takes one place of the result
#pragma once

#include <opgraft/op.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>
#include <vector>

#include "arithmetic.hpp"

namespace opgraft::ops {

/// An unsigned number that is ordered as `value` is, with NaN greatest and -0 equal to 0.
template <class T>
OPGRAFT_HD auto ordered_bits(T value) {
  if constexpr (std::is_integral_v<T>) {
    using Bits = std::make_unsigned_t<T>;
    return static_cast<Bits>(value) ^ (Bits{1} << (8 * sizeof(T) - 1));
  } else {
    const float number = value;
    std::uint32_t bits = 0;
    if (number != 0) memcpy(&bits, &number, sizeof bits);
    if (is_nan(number)) return UINT32_MAX;
    return (bits >> 31U) != 0 ? ~bits : bits | 0x80000000U;
  }
}

/// A key with its index. No two in a row are equal, so any sort of them is stable.
template <class Key>
struct Ranked;

template <>
struct Ranked<std::uint32_t> {
  std::uint64_t bits;

  OPGRAFT_HD static Ranked of(std::uint32_t key, int index) {
    return {(std::uint64_t{key} << 32U) | static_cast<std::uint32_t>(index)};
  }
  OPGRAFT_HD static Ranked last() { return {UINT64_MAX}; }
  OPGRAFT_HD int index() const { return static_cast<int>(bits); }
  OPGRAFT_HD bool operator<(Ranked other) const { return bits < other.bits; }
};

template <>
struct Ranked<std::uint64_t> {
  std::uint32_t high;  // In halves, it takes 12 bytes and not 16.
  std::uint32_t low;
  std::uint32_t position;

  OPGRAFT_HD static Ranked of(std::uint64_t key, int index) {
    return {static_cast<std::uint32_t>(key >> 32U), static_cast<std::uint32_t>(key), static_cast<std::uint32_t>(index)};
  }
  OPGRAFT_HD static Ranked last() { return {UINT32_MAX, UINT32_MAX, UINT32_MAX}; }
  OPGRAFT_HD int index() const { return static_cast<int>(position); }
  OPGRAFT_HD std::uint64_t key() const { return (std::uint64_t{high} << 32U) | low; }
  OPGRAFT_HD bool operator<(Ranked other) const {
    return key() < other.key() || (key() == other.key() && position < other.position);
  }
};

template <class Rows>
using RankedOf = Ranked<decltype(std::declval<const Rows&>().rank(0, 0))>;

template <class Rows>
void sort_rows(const kit::Cpu& on, const Rows& rows) {
  const auto batch = static_cast<std::size_t>(std::max(1, 4096 / rows.length()));
  const auto count = static_cast<std::size_t>(rows.count());
  on.parallel_for((count + batch - 1) / batch, [&](std::size_t task) {
    std::vector<RankedOf<Rows>> items(rows.length());
    const auto end = static_cast<int>(std::min((task + 1) * batch, count));
    for (auto row = static_cast<int>(task * batch); row < end; ++row) {
      for (int i = 0; i < rows.length(); ++i) items[i] = RankedOf<Rows>::of(rows.rank(row, i), i);
      std::nth_element(items.begin(), items.begin() + rows.kept(), items.end());
      std::sort(items.begin(), items.begin() + rows.kept());
      for (int place = 0; place < rows.kept(); ++place) rows.write(row, place, items[place].index());
    }
  });
}

}  // namespace opgraft::ops
