// Two inputs whose axes of extent 1 are repeated to fit each other.
#pragma once

#include <opgraft/op.hpp>

#include "index.hpp"
#include "unroll.hpp"

namespace opgraft::ops {

/// Of the first `axes` axes.
inline kit::Shape<> broadcast_shape(const kit::Shape<>& a, const kit::Shape<>& b, int axes) {
  kit::require(a.rank() == b.rank(), "a ", a, " and b ", b, " must have one rank");
  const auto extent = [](kit::Dim one, kit::Dim other) {
    if (one.known()) return one.value() == 1 ? other : one;
    if (other.known()) return other.value() == 1 ? one : other;
    return max(one, other) * min(min(one, other), 1);  // 0 with 1 gives 0.
  };
  kit::Shape<> y;
  for (int i = 0; i < axes; ++i) {
    kit::require(may_equal(a[i], b[i]) || may_equal(a[i], 1) || may_equal(b[i], 1), "a ", a, " and b ", b,
                 " do not broadcast");
    y.push_back(extent(a[i], b[i]));
  }
  return y;
}

/// From an index over the result's first axes to the offsets in both inputs.
class Broadcast {
 public:
  struct Offsets {
    int a = 0;
    int b = 0;
  };

  template <class T>
  Broadcast(const kit::In<T>& a, const kit::In<T>& b, const kit::Out<T>& y, int axes) {
    for (int i = axes - 1; i >= 0; --i) {
      add_axis(y.dim(i), a.dim(i) == 1 ? 0 : a.stride(i), b.dim(i) == 1 ? 0 : b.stride(i));
    }
  }

  OPGRAFT_HD Offsets operator()(int index) const {
    Offsets offsets;
    OPGRAFT_UNROLL
    for (int i = 0; i < OPGRAFT_MAX_RANK; ++i) {
      if (i == rank_) break;
      const auto [rest, coordinate] = axes_[i].extent.divide(index);
      offsets.a += coordinate * axes_[i].a_stride;
      offsets.b += coordinate * axes_[i].b_stride;
      index = rest;
    }
    return offsets;
  }

 private:
  struct Axis {
    Divisor extent;
    int a_stride = 0;
    int b_stride = 0;
  };

  /// Joins it to the one before where both inputs allow, which saves a division.
  void add_axis(int extent, int a_stride, int b_stride) {
    if (extent == 1) return;
    if (rank_ > 0) {
      Axis& last = axes_[rank_ - 1];
      const int inner = last.extent.value();
      if (a_stride == last.a_stride * inner && b_stride == last.b_stride * inner) {
        last.extent = Divisor(inner * extent);
        return;
      }
    }
    axes_[rank_++] = {Divisor(extent), a_stride, b_stride};
  }

  int rank_ = 0;
  Axis axes_[OPGRAFT_MAX_RANK] = {};  ///< From the last.
};

}  // namespace opgraft::ops
