// The passes of a mixed-radix Stockham FFT. Each reads one buffer and writes another, and the result is in order.
#pragma once

#include <opgraft/op.hpp>

#include <cmath>
#include <numbers>

#include "../common/index.hpp"
#include "../common/packet.hpp"
#include "../common/unroll.hpp"

namespace opgraft::ops::fourier {

struct alignas(8) Complex {
  float re;
  float im;

  OPGRAFT_HD Complex operator+(Complex other) const { return {re + other.re, im + other.im}; }
  OPGRAFT_HD Complex operator-(Complex other) const { return {re - other.re, im - other.im}; }
  OPGRAFT_HD Complex operator*(Complex other) const {
    return {(re * other.re) - (im * other.im), (re * other.im) + (im * other.re)};
  }
  OPGRAFT_HD Complex scaled(float factor) const { return {re * factor, im * factor}; }
  OPGRAFT_HD Complex conjugate() const { return {re, -im}; }
  OPGRAFT_HD Complex times_minus_i() const { return {im, -re}; }
};

/// exp(-2πi k/n), for k below n. Whole quarter turns are taken off exactly, so that the angle left loses no bits.
OPGRAFT_HD inline Complex root_of_unity(int k, int n) {
  const auto quarters = static_cast<int>(rintf(4 * static_cast<float>(k) / static_cast<float>(n)));
  const auto rest = static_cast<float>((std::int64_t{4} * k) - (std::int64_t{quarters} * n));
  const float half_turns = rest / (2 * static_cast<float>(n));
  Complex root{};
#ifdef __CUDA_ARCH__
  sincospif(-half_turns, &root.im, &root.re);
#else
  const double angle = -std::numbers::pi * half_turns;
  root = {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))};
#endif
  if ((quarters & 1) != 0) root = root.times_minus_i();
  return (quarters & 2) != 0 ? root.scaled(-1) : root;
}

/// Up to this, a thread transforms a factor in its registers.
inline constexpr int largest_butterfly = 8;
/// A larger factor p costs p operations for each element. Beyond this, a convolution is cheaper.
inline constexpr int largest_radix = 128;
inline constexpr int frequencies_per_task = 4;

/// The next factor to take out of `rest`, or 0 if all are too large.
inline int next_radix(int rest) {
  if (rest % 8 == 0) return 8;
  if (rest % 4 == 0) return 4;
  for (int radix = 2; radix <= largest_radix; ++radix) {
    if (rest % radix == 0) return radix;
  }
  return 0;
}

inline bool is_smooth(int length) {
  while (length > 1 && next_radix(length) != 0) length /= next_radix(length);
  return length == 1;
}

/// The transform of a few numbers, in place. `roots` holds the first powers of an odd radix's root of unity.
template <int Radix>
OPGRAFT_HD void butterfly(Complex (&v)[Radix], [[maybe_unused]] const Complex* roots) {
  constexpr int half = Radix / 2;
  if constexpr (Radix % 2 == 0) {
    Complex even[half];
    Complex odd[half];
    OPGRAFT_UNROLL
    for (int i = 0; i < half; ++i) {
      even[i] = v[2 * i];
      odd[i] = v[(2 * i) + 1];
    }
    butterfly(even, roots);
    butterfly(odd, roots);
    OPGRAFT_UNROLL
    for (int i = 0; i < half; ++i) {
      const int eighths = 8 * i / Radix;
      Complex turned = eighths >= 2 ? odd[i].times_minus_i() : odd[i];
      if (eighths % 2 != 0) turned = (turned + turned.times_minus_i()).scaled(std::numbers::sqrt2_v<float> / 2);
      v[i] = even[i] + turned;
      v[i + half] = even[i] - turned;
    }
  } else if constexpr (Radix > 1) {
    // Frequencies k and -k share their cosines and, but for the sign, their sines.
    Complex sums[half];
    Complex differences[half];
    const Complex first = v[0];
    OPGRAFT_UNROLL
    for (int i = 0; i < half; ++i) {
      sums[i] = v[i + 1] + v[Radix - 1 - i];
      differences[i] = v[i + 1] - v[Radix - 1 - i];
      v[0] = v[0] + sums[i];
    }
    OPGRAFT_UNROLL
    for (int k = 1; k <= half; ++k) {
      Complex cosines = first;
      Complex sines{};
      OPGRAFT_UNROLL
      for (int i = 0; i < half; ++i) {
        const int turn = k * (i + 1) % Radix;
        const Complex root = turn <= half ? roots[turn - 1] : roots[Radix - turn - 1].conjugate();
        cosines = cosines + sums[i].scaled(root.re);
        sines = sines + differences[i].scaled(root.im);
      }
      v[k] = cosines - sines.times_minus_i();
      v[Radix - k] = cosines + sines.times_minus_i();
    }
  }
}

/// Joins transforms of length `span` into ones `radix` times as long.
struct Pass {
  int length = 0;
  int radix = 0;
  int gap = 0;        ///< Between a butterfly's inputs.
  int root_step = 0;  ///< From a root of the joined length to its place among those of the whole length.
  Divisor span;
  Divisor butterflies;
  Divisor tasks;  ///< In one row: a butterfly each, or for a large radix some of its outputs.
  Complex own_roots[3] = {};

  Pass() = default;
  Pass(int whole_length, int done) : Pass(whole_length, done, next_radix(whole_length / done)) {}
  /// A `factor` of 1 copies.
  Pass(int whole_length, int done, int factor)
      : length(whole_length),
        radix(factor),
        gap(length / radix),
        root_step(gap / done),
        span(done),
        butterflies(gap),
        tasks(has_butterflies() ? gap : gap * divide_up((radix / 2) + 1, frequencies_per_task)) {
    for (int i = 0; i < std::min(3, radix / 2); ++i) own_roots[i] = root_of_unity(i + 1, radix);
  }

  OPGRAFT_HD bool has_butterflies() const { return radix <= largest_butterfly; }

  /// Does one task of a row. `from.load(first, step, numbers)` fills an array, and `to.store` takes one likewise.
  template <class From, class To>
  OPGRAFT_HD void run(int task, const Complex* roots, const From& from, const To& to) const {
    has_butterflies() ? run_butterfly(task, roots, from, to) : sum(task, roots, from, to);
  }

  template <class From, class To>
  OPGRAFT_HD void run_butterfly(int task, const Complex* roots, const From& from, const To& to) const {
    switch (radix) {
      case 8: return join<8>(task, roots, from, to);
      case 4: return join<4>(task, roots, from, to);
      case 2: return join<2>(task, roots, from, to);
      case 3: return join<3>(task, roots, from, to);
      case 5: return join<5>(task, roots, from, to);
      case 7: return join<7>(task, roots, from, to);
      default: return join<1>(task, roots, from, to);
    }
  }

  /// A few frequencies of a large odd radix and their negatives, in the way of `butterfly`.
  template <class From, class To>
  OPGRAFT_HD void sum(int task, const Complex* roots, const From& from, const To& to) const {
    const auto [part, first] = butterflies.divide(task);
    const int lowest = part * frequencies_per_task;
    const int k = span.divide(first).remainder;
    Complex start[1];
    from.load(first, 0, start);
    Complex cosines[frequencies_per_task] = {};
    Complex sines[frequencies_per_task] = {};
    unsigned turns[frequencies_per_task] = {};
    const int twist = k * root_step;
    OPGRAFT_KEEP_ROLLED
    for (int i = 1, place = first + gap, opposite = first + length - gap; place < opposite;
         ++i, place += gap, opposite -= gap) {
      Complex pair[2];
      from.load(place, opposite - place, pair);
      if (twist != 0) {
        pair[0] = pair[0] * roots[i * twist];
        pair[1] = pair[1] * roots[(radix - i) * twist];
      }
      OPGRAFT_UNROLL
      for (int j = 0; j < frequencies_per_task; ++j) {
        turns[j] += (lowest + j) * gap;
        turns[j] = std::min(turns[j], turns[j] - length);  // Modulo the length.
        cosines[j] = cosines[j] + (pair[0] + pair[1]).scaled(roots[turns[j]].re);
        sines[j] = sines[j] + (pair[0] - pair[1]).scaled(roots[turns[j]].im);
      }
    }
    OPGRAFT_UNROLL
    for (int j = 0; j < frequencies_per_task; ++j) {
      const int frequency = lowest + j;
      if (2 * frequency > radix) break;
      const Complex even = start[0] + cosines[j];
      const Complex results[] = {even - sines[j].times_minus_i(), even + sines[j].times_minus_i()};
      to.store(((first - k) * radix) + k + (frequency * span.value()),
               frequency == 0 ? 0 : (radix - (2 * frequency)) * span.value(), results);
    }
  }

 private:
  template <int Radix, class From, class To>
  OPGRAFT_HD void join(int task, const Complex* roots, const From& from, const To& to) const {
    Complex v[Radix];
    from.load(task, gap, v);
    const int k = span.divide(task).remainder;
    if (span.value() > 1) {
      OPGRAFT_UNROLL
      for (int i = 1; i < Radix; ++i) v[i] = v[i] * roots[i * k * root_step];
    }
    butterfly(v, own_roots);
    to.store(((task - k) * Radix) + k, span.value(), v);
  }
};

/// A row of the workspace.
struct PlainRow {
  Complex* numbers;

  template <int Count>
  OPGRAFT_HD void load(int first, int step, Complex (&values)[Count]) const {
    OPGRAFT_UNROLL
    for (int i = 0; i < Count; ++i) values[i] = numbers[first + (i * step)];
  }

  template <int Count>
  OPGRAFT_HD void store(int first, int step, const Complex (&values)[Count]) const {
    OPGRAFT_UNROLL
    for (int i = 0; i < Count; ++i) numbers[first + (i * step)] = values[i];
  }
};

/// Some consecutive lines of a tensor whose last axis holds a real part and perhaps an imaginary one. An inverse
/// transform is a forward one between two conjugations, which `im_factor` does.
template <class T>
struct Signals {
  using Pair = Packet<std::remove_const_t<T>, 2>;

  T* data;
  Lines lines;  ///< In whole numbers, not parts.
  int parts = 2;
  float im_factor = 1;
  float re_factor = 1;  ///< Only for storing.
  int first = 0;

  OPGRAFT_HD bool is_in_pairs() const { return parts == 2 && Pair::can_start_at(data); }

  template <int Count>
  OPGRAFT_HD void load(int row, int place, int step, Complex (&values)[Count]) const {
    const T* numbers = data + (lines.offset(first + row, place) * parts);
    const int stride = step * lines.stride.value() * parts;
    if (is_in_pairs()) {
      OPGRAFT_UNROLL
      for (int i = 0; i < Count; ++i) {
        const Pair pair = Pair::load(numbers + (i * stride));
        values[i] = {pair[0], im_factor * pair[1]};
      }
      return;
    }
    OPGRAFT_UNROLL
    for (int i = 0; i < Count; ++i) {
      values[i] = {numbers[i * stride], parts == 2 ? im_factor * numbers[(i * stride) + 1] : 0};
    }
  }

  /// Places beyond the lines' length are dropped.
  template <int Count>
  OPGRAFT_HD void store(int row, int place, int step, const Complex (&values)[Count]) const {
    T* line = data + (lines.offset(first + row) * 2);
    OPGRAFT_UNROLL
    for (int i = 0; i < Count; ++i, place += step) {
      if (place >= lines.length) break;
      const float scaled[] = {re_factor * values[i].re, im_factor * values[i].im};
      T* number = line + (place * lines.stride.value() * 2);
      if (is_in_pairs()) {
        Pair::of(scaled).store(number);
      } else {
        number[0] = scaled[0];
        number[1] = scaled[1];
      }
    }
  }
};

/// Numbers the elements of some rows in the order that is nearest to memory's.
struct Sweep {
  bool along_rows = true;
  Divisor minor;

  Sweep() = default;
  Sweep(bool places_first, int rows, int length) : along_rows(places_first), minor(along_rows ? length : rows) {}
  Sweep(const Lines& lines, int rows, int length) : Sweep(lines.stride.value() == 1, rows, length) {}

  struct Element {
    int row;
    int place;
  };
  OPGRAFT_HD Element operator[](int index) const {
    const auto [slow, fast] = minor.divide(index);
    return along_rows ? Element{slow, fast} : Element{fast, slow};
  }
};

}  // namespace opgraft::ops::fourier
