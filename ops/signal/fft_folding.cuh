// Half the work for a real signal.
#pragma once

#include "fft.hpp"

namespace opgraft::ops::fourier {

/// A real signal of even length is *folded* when it is transformed as the complex numbers that its memory holds. Its
/// one-sided spectrum then has one number more than those.
template <class T>
__host__ __device__ bool is_folded(const Signals<const T>& x, const Signals<T>& y) {
  return y.lines.length > x.lines.length;
}

/// Stores the frequencies k and `half - k` of a folded signal, from those of its `half` complex numbers.
template <class Number, class T>
__device__ void unfold(int k, int half, const Number& number_at, const Signals<T>& y, int row) {
  const Complex own = number_at(k).scaled(0.5F);
  const Complex mirrored = number_at(k == 0 ? 0 : half - k).conjugate().scaled(0.5F);
  const Complex evens = own + mirrored;
  Complex root{};
  sincospif(-__fdividef(static_cast<float>(k), static_cast<float>(half)), &root.im, &root.re);
  const Complex odds = (own - mirrored).times_minus_i() * root;
  y.store(row, k, half - (2 * k), {evens + odds, (evens - odds).conjugate()});
}

}  // namespace opgraft::ops::fourier
