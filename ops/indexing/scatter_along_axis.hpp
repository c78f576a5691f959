// ScatterAlongAxis: ONNX's ScatterElements, with every reduction.
#pragma once

#include <opgraft/op.hpp>

#include "scatter.hpp"

namespace opgraft::ops::scatter {

using namespace kit;

struct ScatterAlongAxis : Attributes {
  static constexpr Id id{"opgraft", "ScatterAlongAxis", 1};
  static constexpr std::array input_names{"data", "indices", "updates"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{"B,9@0..9 int32:B,N@-9..8 B,N@0..9 N=1..40 axis=1 reduction=add"};
  using Dtypes = Numbers;

  Attr<"axis", int, AtLeast<0>> axis = 0;

  Shape<> shape(const Shape<>& data, const Shape<>& indices, const Shape<>& updates) const {
    require_axis(axis, data);
    require(indices.rank() == data.rank(), "indices ", indices, " must have the rank of data ", data);
    require(may_equal(indices, updates), "updates ", updates, " must have the shape of indices ", indices);
    for (int i = 0; i < data.rank(); ++i) {
      require(i == axis || !data[i].known() || !updates[i].known() || updates[i].value() <= data[i].value(), "updates ",
              updates, " may exceed data ", data, " only along axis ", *axis);
    }
    return data;
  }

  template <class Device, class T>
  void run(Device on, In<T> data, In<int> indices, In<T> updates, Out<T> y) const;
};

}  // namespace opgraft::ops::scatter
