// The passes of a mixed-radix Stockham FFT. Each reads one buffer and writes another, and the result is in order.
#pragma once

#include <opgraft/op.hpp>

#include <cmath>
#include <numbers>

#include "../common/index.hpp"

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

/// An odd factor p costs p operations for each element. Beyond this, a convolution is cheaper.
inline constexpr int largest_radix = 64;

/// The next factor to take out of `rest`, or 0 if all are too large.
inline int next_radix(int rest) {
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

/// Joins transforms of length `span` into ones `radix` times as long.
struct Pass {
  int length = 0;
  int radix = 0;
  int gap = 0;        ///< Between a butterfly's inputs.
  int root_step = 0;  ///< From a root of the joined length to its place among those of the whole length.
  Divisor span;
  Divisor joined;
  Divisor tasks;  ///< In one row: a butterfly each for an even radix, an output each for an odd one.

  Pass() = default;
  Pass(int whole_length, int done)
      : length(whole_length),
        radix(next_radix(length / done)),
        gap(length / radix),
        root_step(gap / done),
        span(done),
        joined(done * radix),
        tasks(radix % 2 == 0 ? gap : length) {}

  /// Does one task, of rows that lie `pitch` apart.
  OPGRAFT_HD void run(int index, int pitch, const Complex* roots, const Complex* from, Complex* to) const {
    const auto [row, task] = tasks.divide(index);
    if (radix % 2 == 0) {
      butterfly(task, roots, from + (row * pitch), to + (row * pitch));
    } else {
      to[(row * pitch) + task] = sum(task, roots, from + (row * pitch));
    }
  }

 private:
  OPGRAFT_HD void butterfly(int task, const Complex* roots, const Complex* from, Complex* to) const {
    const int k = span.divide(task).remainder;
    const int turn = k * root_step;
    const int step = span.value();
    Complex* out = to + (((task - k) * radix) + k);
    const Complex a = from[task];
    const Complex b = from[task + gap] * roots[turn];
    if (radix == 2) {
      out[0] = a + b;
      out[step] = a - b;
      return;
    }
    const Complex c = from[task + (2 * gap)] * roots[2 * turn];
    const Complex d = from[task + (3 * gap)] * roots[3 * turn];
    const Complex turned = (b - d).times_minus_i();
    out[0] = (a + c) + (b + d);
    out[step] = (a - c) + turned;
    out[2 * step] = (a + c) - (b + d);
    out[3 * step] = (a - c) - turned;
  }

  OPGRAFT_HD Complex sum(int output, const Complex* roots, const Complex* from) const {
    const auto [group, frequency] = joined.divide(output);
    const Complex* in = from + ((group * span.value()) + span.divide(frequency).remainder);
    Complex total = in[0];
    for (int r = 1, turn = 0; r < radix; ++r) {
      turn += frequency * root_step;
      if (turn >= length) turn -= length;
      total = total + (in[r * gap] * roots[turn]);
    }
    return total;
  }
};

/// Some consecutive lines of a tensor whose last axis holds a real part and perhaps an imaginary one. An inverse
/// transform is a forward one between two conjugations, which `im_factor` does.
template <class T>
struct Signals {
  T* data;
  Lines lines;  ///< In whole numbers, not parts.
  int parts = 2;
  float re_factor = 1;
  float im_factor = 1;
  int first = 0;

  OPGRAFT_HD Complex load(int row, int place) const {
    const T* number = data + (lines.offset(first + row, place) * parts);
    return {re_factor * number[0], parts == 2 ? im_factor * number[1] : 0};
  }

  /// Places beyond the lines' length are dropped.
  OPGRAFT_HD void store(int row, int place, Complex value) const {
    if (place >= lines.length) return;
    T* number = data + (lines.offset(first + row, place) * 2);
    number[0] = re_factor * value.re;
    number[1] = im_factor * value.im;
  }
};

/// Numbers the elements of some rows in the order that is nearest to memory's.
struct Sweep {
  bool along_rows;
  Divisor minor;

  Sweep(const Lines& lines, int rows, int length)
      : along_rows(lines.stride.value() == 1), minor(along_rows ? length : rows) {}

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
