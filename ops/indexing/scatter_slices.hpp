// ScatterSlices: ONNX's ScatterND, with every reduction.
#pragma once

#include <opgraft/op.hpp>

#include "scatter.hpp"

namespace opgraft::ops::scatter {

using namespace kit;

struct ScatterSlices : Attributes {
  static constexpr Id id{"opgraft", "ScatterSlices", 1};
  static constexpr std::array input_names{"data", "indices", "updates"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{"5,5,C@0..9 int32:N,2@-5..4 N,C@0..9 N=1..60 C=1..40"};
  using Dtypes = Numbers;

  static Shape<> shape(const Shape<>& data, const Shape<>& indices, const Shape<>& updates) {
    const int batch_axes = indices.rank() - 1;
    const int depth = batch_axes + data.rank() - updates.rank();
    bool fits = batch_axes >= 0 && depth >= 0 && depth <= data.rank() && may_equal(indices[-1], depth);
    for (int i = 0; fits && i < updates.rank(); ++i) {
      fits = may_equal(updates[i], i < batch_axes ? indices[i] : data[depth + i - batch_axes]);
    }
    require(fits, "updates ", updates, " must hold a slice of data ", data, " for each row of indices ", indices);
    return data;
  }

  template <class Device, class T>
  void run(Device on, In<T> data, In<int> indices, In<T> updates, Out<T> y) const;
};

}  // namespace opgraft::ops::scatter
