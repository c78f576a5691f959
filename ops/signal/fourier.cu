// Fourier: ONNX's DFT along one axis, in O(n log n) for every length.
#include <opgraft/op.hpp>

#include <bit>

#include "fft.hpp"
#ifdef __CUDACC__
#include "fft_block.cuh"
#endif

namespace opgraft::ops::fourier {

using namespace kit;

inline constexpr std::int64_t longest = std::int64_t{1} << 28;

/// The length of the cyclic convolution that stands in for a transform.
inline std::int64_t padded_length(std::int64_t length) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(2 * length)));
}

/// The numbers in a buffer. Rows go through it in batches, which bounds the workspace and keeps the passes in cache.
inline std::int64_t buffer_size(std::int64_t rows, std::int64_t length) {
  const std::int64_t padded = padded_length(length);
  return std::min((rows + 1) * padded, std::max(std::int64_t{1} << 21, 2 * padded));
}

/// Rows of one smooth length in the workspace.
struct Batch {
  int length;
  Complex* roots;
  Complex* numbers;
  Complex* spare;
};

template <class Device>
Batch prepare_batch(Device& on, int length, std::int64_t size) {
  auto* roots = on.workspace.template take<Complex>(length);
  auto* numbers = on.workspace.template take<Complex>(size);
  on.each(length, [=] OPGRAFT_HD(int k) { roots[k] = root_of_unity(k, length); });
  return {length, roots, numbers, on.workspace.template take<Complex>(size)};
}

template <class Device>
void run_pass(const Device& on, const Pass& pass, const Batch& batch, int rows) {
  on.each(rows * pass.tasks.value(), [=] OPGRAFT_HD(int index) {
    const auto [row, task] = pass.tasks.divide(index);
    pass.run(task, batch.roots, PlainRow{batch.numbers + (row * batch.length)},
             PlainRow{batch.spare + (row * batch.length)});
  });
}

/// Leaves the transforms of the first `rows` in `batch.numbers`.
template <class Device>
void transform(const Device& on, Batch& batch, int rows) {
#ifdef __CUDACC__
  if constexpr (std::is_same_v<Device, Cuda>) {
    if (fits_block(batch.length)) {
      const Lines lines{rows, batch.length, {}};
      auto* parts = reinterpret_cast<float*>(batch.numbers);
      transform_in_blocks<float>(on, {parts, lines}, {parts, lines});
      return;
    }
  }
#endif
  for (int done = 1; done < batch.length;) {
    const Pass pass(batch.length, done);
    run_pass(on, pass, batch, rows);
    std::swap(batch.numbers, batch.spare);
    done *= pass.radix;
  }
}

/// exp(-πi k²/n).
OPGRAFT_HD inline Complex chirp(int k, int n) {
  return root_of_unity(static_cast<int>(std::int64_t{k} * k % (2 * n)), 2 * n);
}

/// Copies rows into the batch. Where that is longer, they are multiplied by the chirp and padded with zeros.
template <class Device, class T>
void load_rows(const Device& on, const Signals<const T>& x, const Batch& batch, int rows) {
  const int n = x.lines.length;
  const Sweep sweep(x.lines, rows, batch.length);
  on.each(rows * batch.length, [=] OPGRAFT_HD(int index) {
    const auto [row, place] = sweep[index];
    Complex value[1] = {};
    if (place < n) x.load(row, place, 0, value);
    batch.numbers[(row * batch.length) + place] =
        batch.length == n || place >= n ? value[0] : value[0] * chirp(place, n);
  });
}

/// Bluestein's algorithm: a transform of length `n` is a convolution with the conjugate chirp, which takes the row
/// after the last. The batch is left with the conjugate of that convolution.
template <class Device>
void convolve_with_chirp(const Device& on, Batch& batch, int rows, int n) {
  const int padded = batch.length;
  Complex* filter = batch.numbers + (rows * padded);
  on.each(padded, [=] OPGRAFT_HD(int place) {
    const int distance = place < n ? place : padded - place;
    filter[place] = distance < n ? chirp(distance, n).conjugate().scaled(1 / static_cast<float>(padded)) : Complex{};
  });
  transform(on, batch, rows + 1);
  Complex* spectra = batch.numbers;
  on.each(rows * padded, [=] OPGRAFT_HD(int index) {
    spectra[index] = (spectra[index] * spectra[(rows * padded) + (index & (padded - 1))]).conjugate();
  });
  transform(on, batch, rows);
}

template <class Device, class T>
void store_rows(const Device& on, const Batch& batch, int rows, int n, const Signals<T>& y) {
  const Sweep sweep(y.lines, rows, y.lines.length);
  on.each(rows * y.lines.length, [=] OPGRAFT_HD(int index) {
    const auto [row, place] = sweep[index];
    const Complex value = batch.numbers[(row * batch.length) + place];
    y.store(row, place, 0, {batch.length == n ? value : value.conjugate() * chirp(place, n)});
  });
}

template <class Device, class T>
void transform_in_batches(Device on, Signals<const T> x, Signals<T> y) {
  const int n = x.lines.length;
  const bool smooth = is_smooth(n);
  const std::int64_t size = buffer_size(x.lines.count, n);
  Batch batch = prepare_batch(on, smooth ? n : static_cast<int>(padded_length(n)), size);
  const int room = static_cast<int>(size / batch.length) - 1;
  while (x.first < x.lines.count) {
    const int rows = std::min(room, x.lines.count - x.first);
    load_rows(on, x, batch, rows);
    if (smooth) {
      transform(on, batch, rows);
    } else {
      convolve_with_chirp(on, batch, rows, n);
    }
    store_rows(on, batch, rows, n, y);
    y.first = x.first += rows;
  }
}

struct Fourier {
  static constexpr Id id{"opgraft", "Fourier", 1};
  static InHalf in_half() { return InHalf::large_outputs; }
  static constexpr std::array input_names{"x"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{"B,N,1@-1..1 N=1..134 axis=1 onesided=1"};

  Attr<"axis", int, AtLeast<0>> axis = 1;
  Attr<"inverse", bool> inverse = false;
  Attr<"onesided", bool> onesided = false;

  void validate() const { require(!(inverse && onesided), "an inverse transform cannot be onesided"); }

  Shape<> shape(Shape<> x) const {
    require(axis < x.rank() - 1, "axis ", *axis, " must come before the last axis of ", x);
    require(may_equal(x[-1], 1) || may_equal(x[-1], 2), "x must be [...,1] or [...,2], not ", x);
    require(!x[axis].known() || x[axis].value() <= longest, "a transform's length must be at most 2^28");
    if (onesided) x[axis] = min(x[axis], (x[axis] / 2) + 1);
    x[-1] = 2;
    return x;
  }

  /// A shorter axis may have a large prime factor, so there is always room for the convolution.
  std::size_t workspace(const Shape<>& x) const {
    if (x.count().value() == 0) return 0;
    const std::int64_t length = x[axis].value();
    const std::int64_t rows = x.count().value() / length / x[-1].value();
    return Workspace::bytes<Complex>(padded_length(length)) +
           (2 * Workspace::bytes<Complex>(buffer_size(rows, length)));
  }

  std::size_t cuda_workspace(const Shape<>& x) const { return x[axis].value() > largest_radix ? workspace(x) : 0; }

  template <class Device, class T>
  void run(Device on, In<T> x, Out<T> y) const {
    if (indexable(y.size()) == 0) return;
    const auto n = static_cast<int>(x.dim(axis));
    const auto parts = static_cast<int>(x.dim(-1));
    const Lines lines{indexable(x.size()) / parts / n, n, Divisor(x.stride(axis) / parts)};
    const float sign = inverse ? -1 : 1;
    const float scale = inverse ? 1 / static_cast<float>(n) : 1;
    const Signals<const T> signals{x.data(), lines, parts, sign};
    const Signals<T> spectra{y.data(), lines.with_length(y.dim(axis)), 2, sign * scale, scale};
#ifdef __CUDACC__
    if constexpr (std::is_same_v<Device, Cuda>) {
      if (parts == 1 && onesided && lines.stride.value() == 1 && gains_by_folding(n)) {
        return transform_in_blocks<T>(on, {x.data(), lines.with_length(n / 2)}, spectra);
      }
      if (fits_block(n)) return transform_in_blocks(on, signals, spectra);
    }
#endif
    transform_in_batches(on, signals, spectra);
  }
};
OPGRAFT_OP(Fourier);

}  // namespace opgraft::ops::fourier
