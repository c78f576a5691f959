// The sampling that DCNv3 and DCNv4 share: for each group of channels, a weighted sum of displaced taps.
#pragma once

#include <opgraft/op.hpp>

#include <cmath>

#include "../common/index.hpp"
#include "../common/packet.hpp"
#include "../common/unroll.hpp"

namespace opgraft::ops::dcn {

struct Window {
  int taps;
  int stride;
  int pad;
  int dilation;
  int extent = 0;
  int outputs = 0;

  kit::Dim outputs_of(kit::Dim input) const {
    return max(input + ((2 * pad) - (dilation * (taps - 1)) - 1 + stride), 0) / stride;
  }

  OPGRAFT_HD int half_width() const { return dilation * (taps - 1) / 2; }
  OPGRAFT_HD int centre(int output) const { return (output * stride) - pad + half_width(); }
};

/// The two pixels round a position. It is split from the centre, so that its fraction loses no bits far into a map.
struct Straddle {
  int first;
  float weights[2];
  bool inside[2];

  /// NaN lies outside.
  OPGRAFT_HD Straddle(int centre, float displacement, int extent) {
    const float bounded = fminf(fmaxf(displacement, -0x1p29F), 0x1p29F);
    const float whole = floorf(bounded);
    first = centre + static_cast<int>(whole);
    weights[1] = bounded - whole;
    weights[0] = 1 - weights[1];
    inside[0] = static_cast<unsigned>(first) < static_cast<unsigned>(extent);
    inside[1] = static_cast<unsigned>(first + 1) < static_cast<unsigned>(extent);
  }
};

/// Numbers that each group has for each output pixel.
template <class T>
struct PerGroup {
  const T* data;
  int pixel_stride;
  int group_stride;

  OPGRAFT_HD const T* of(int pixel, int group) const {
    return data + ((pixel * pixel_stride) + (group * group_stride));
  }
};

/// Neighbouring outputs read mostly the same pixels, so a block takes a tile of them, in one slice of the channels.
inline constexpr int tile_width = 8;
inline constexpr int tile_height = 4;

template <class T>
struct Problem {
  const T* x;
  PerGroup<T> offsets;
  PerGroup<T> mask;
  T* y;
  Window down;
  Window across;
  float offset_scale;
  int taps;
  int removed_tap;  ///< `taps` if there is none.
  int channels;
  int group_channels;
  Divisor tiles_across;
  Divisor tiles_down;
  Divisor group_threads = {};
  Divisor slice_threads = {};
  Divisor slices = {};
};

/// A thread makes two packets of one group's channels, or else up to `Count` single ones.
template <class T, int Size, int Count>
struct Aggregate : Problem<T> {
  OPGRAFT_HD void operator()(int index) const {
    const Problem<T>& p = *this;
    const auto [place, in_slice] = p.slice_threads.divide(index);
    const unsigned in_tile = static_cast<unsigned>(place) % (tile_width * tile_height);
    const auto [tile, slice] = p.slices.divide(place / (tile_width * tile_height));
    const auto [band, tile_column] = p.tiles_across.divide(tile);
    const auto [image, tile_row] = p.tiles_down.divide(band);
    const int row = (tile_row * tile_height) + static_cast<int>(in_tile / tile_width);
    const int column = (tile_column * tile_width) + static_cast<int>(in_tile % tile_width);
    if (row >= p.down.outputs || column >= p.across.outputs) return;

    const auto [group, in_group] = p.group_threads.divide((slice * p.slice_threads.value()) + in_slice);
    const int pixel = (((image * p.down.outputs) + row) * p.across.outputs) + column;
    const T* offsets = p.offsets.of(pixel, group);
    const T* mask = p.mask.of(pixel, group);
    Share share{(group * p.group_channels) + (in_group * Count * Size), Size,
                Size > 1 ? Count : p.group_channels - (in_group * Count)};
    // Every other pixel begins with its second packet, so that a warp's loads meet in no bank of the cache.
    if (Size > 1 && in_tile % 2 == 1) share = {share.channel + Size, -Size, Count};
    const int origin = (image * p.down.extent * p.across.extent * p.channels) + share.channel;

    float sums[Count][Size] = {};
    int i = 0;
    int j = 0;
    const auto advance = [&] {
      j = j + 1 < p.down.taps ? j + 1 : 0;
      i += j == 0 ? 1 : 0;
    };
    Tap next = p.taps > 0 ? Tap{offsets[0], offsets[1], mask[0]} : Tap{};
#ifdef __CUDA_ARCH__
#pragma unroll 3
#endif
    for (int tap = 0; tap < p.taps; ++tap, advance()) {
      const Tap own = next;  // Loaded a turn early, or each tap would wait for memory twice.
      if (tap + 1 < p.taps) next = {offsets[(2 * tap) + 2], offsets[(2 * tap) + 3], mask[tap + 1]};
      if (tap == p.removed_tap) advance();
      const float dx = static_cast<float>((i * p.across.dilation) - p.across.half_width()) + own.dx;
      const float dy = static_cast<float>((j * p.down.dilation) - p.down.half_width()) + own.dy;
      add_tap(origin, share, {p.down.centre(row), p.offset_scale * dy, p.down.extent},
              {p.across.centre(column), p.offset_scale * dx, p.across.extent}, own.gain, sums);
    }

    OPGRAFT_UNROLL
    for (int part = 0; part < Count; ++part) {
      if (part > 0 && part >= share.count) break;
      Packet<T, Size>::of(sums[part]).store(p.y + ((pixel * p.channels) + share.channel + (part * share.step)));
    }
  }

 private:
  struct Tap {
    T dx;
    T dy;
    T gain;
  };

  struct Share {
    int channel;
    int step;
    int count;  ///< May exceed Count.
  };

  OPGRAFT_HD void add_tap(int origin, const Share& share, const Straddle& rows, const Straddle& columns, float gain,
                          float (&sums)[Count][Size]) const {
    // Unsigned, as it may wrap round where nothing is read.
    const auto width = static_cast<unsigned>(this->across.extent);
    const auto pixel_size = static_cast<unsigned>(this->channels);
    const unsigned first = origin + (((rows.first * width) + columns.first) * pixel_size);
    Packet<T, Size> corners[4][Count] = {};
    OPGRAFT_UNROLL
    for (unsigned corner = 0; corner < 4; ++corner) {
      if (!rows.inside[corner / 2] || !columns.inside[corner % 2]) continue;
      const T* from = this->x + (first + (((corner / 2 * width) + (corner % 2)) * pixel_size));
      OPGRAFT_UNROLL
      for (int part = 0; part < Count; ++part) {
        if (part == 0 || part < share.count) corners[corner][part] = Packet<T, Size>::load(from + (part * share.step));
      }
    }
    OPGRAFT_UNROLL
    for (int corner = 0; corner < 4; ++corner) {
      const float weight = gain * rows.weights[corner / 2] * columns.weights[corner % 2];
      OPGRAFT_UNROLL
      for (int k = 0; k < Count * Size; ++k) sums[k / Size][k % Size] += weight * corners[corner][k / Size][k % Size];
    }
  }
};

template <int Size, int Count, class Device, class T>
void aggregate(const Device& on, Problem<T> p, std::int64_t images) {
  constexpr int cache_line = 128 / (Count * sizeof(Packet<T, Size>));
  p.group_threads = Divisor(divide_up(p.group_channels, Count * Size));
  const int threads = p.channels / p.group_channels * p.group_threads.value();
  const int slice = threads % cache_line == 0 ? cache_line : threads;
  p.slice_threads = Divisor(slice);
  p.slices = Divisor(threads / slice);
  const std::int64_t tiles = images * p.tiles_down.value() * p.tiles_across.value();
  on.each(indexable(tiles * tile_width * tile_height * threads), Aggregate<T, Size, Count>{p});
}

struct Attributes {
  static constexpr bool independent_rows = true;
  static constexpr std::array output_names{"y"};

  kit::Attr<"kernel_h", int, kit::Positive, kit::AtMost<1024>> kernel_h = 3;
  kit::Attr<"kernel_w", int, kit::Positive, kit::AtMost<1024>> kernel_w = 3;
  kit::Attr<"stride_h", int, kit::Positive, kit::AtMost<65536>> stride_h = 1;
  kit::Attr<"stride_w", int, kit::Positive, kit::AtMost<65536>> stride_w = 1;
  kit::Attr<"pad_h", int, kit::AtLeast<0>, kit::AtMost<65536>> pad_h = 1;
  kit::Attr<"pad_w", int, kit::AtLeast<0>, kit::AtMost<65536>> pad_w = 1;
  kit::Attr<"dilation_h", int, kit::Positive, kit::AtMost<65536>> dilation_h = 1;
  kit::Attr<"dilation_w", int, kit::Positive, kit::AtMost<65536>> dilation_w = 1;
  kit::Attr<"group", int, kit::Positive> groups = 28;
  kit::Attr<"group_channels", int, kit::Positive> group_channels = 16;
  kit::Attr<"offset_scale", float> offset_scale = 1.F;
  kit::Attr<"im2col_step", int> im2col_step = 0;  // Exports write it; it has no effect.
  kit::Attr<"remove_center", bool> remove_center = false;

  Window down() const { return {kernel_h, stride_h, pad_h, dilation_h}; }
  Window across() const { return {kernel_w, stride_w, pad_w, dilation_w}; }
  int taps() const { return (kernel_h * kernel_w) - (remove_center ? 1 : 0); }
  kit::Dim taps_of_all_groups() const { return kit::Dim(groups) * taps(); }

  /// With `channels` for each output pixel.
  kit::Shape<4> shape_with(const kit::Shape<4>& x, kit::Dim channels) const {
    kit::require(may_equal(x[3], kit::Dim(groups) * group_channels), "x must be [N,H,W,C] with ", *groups,
                 " groups of ", *group_channels, " channels, not ", x);
    return {x[0], down().outputs_of(x[1]), across().outputs_of(x[2]), channels};
  }

  void require_shape(const char* name, const kit::Shape<4>& given, const kit::Shape<4>& x, kit::Dim channels) const {
    const kit::Shape<4> wanted = shape_with(x, channels);
    kit::require(may_equal(given, wanted), "for x ", x, ", ", name, " must be ", wanted, ", not ", given);
  }

  /// The output must not be empty.
  template <class Device, class T>
  void sample(const Device& on, kit::In<T, 4> x, PerGroup<T> offsets, PerGroup<T> mask, kit::Out<T, 4> y) const {
    indexable(x.size());
    const auto fitted = [&](Window window, int axis) {
      window.extent = float_indexable(x.dim(axis));
      window.outputs = static_cast<int>(y.dim(axis));
      return window;
    };
    const Problem<T> problem{x.data(),
                             offsets,
                             mask,
                             y.data(),
                             fitted(down(), 1),
                             fitted(across(), 2),
                             offset_scale,
                             taps(),
                             remove_center ? (kernel_w / 2 * kernel_h) + (kernel_h / 2) : taps(),
                             static_cast<int>(y.dim(3)),
                             group_channels,
                             Divisor(divide_up(static_cast<int>(y.dim(2)), tile_width)),
                             Divisor(divide_up(static_cast<int>(y.dim(1)), tile_height))};
    if (group_channels % (2 * full_packet<T>) == 0 && Packet<T>::can_start_at(x.data(), y.data())) {
      aggregate<full_packet<T>, 2>(on, problem, y.dim(0));
    } else {
      aggregate<1, 4>(on, problem, y.dim(0));
    }
  }
};

}  // namespace opgraft::ops::dcn
