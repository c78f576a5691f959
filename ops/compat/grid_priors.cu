// GridPriorsTRT: MMDetection's anchors for a feature map, whose extents come as the lengths of two vectors.
#include <opgraft/op.hpp>

#include "../common/index.hpp"

namespace opgraft::ops::grid_priors {

using namespace kit;

template <class T>
struct Shift {
  const T* base;
  T* y;
  Divisor per_cell;
  Divisor width;
  float stride_x;
  float stride_y;

  OPGRAFT_HD void operator()(int index) const {
    const auto [cell, part] = per_cell.divide(index);
    const auto [row, column] = width.divide(cell);
    const float shift = part % 2 == 0 ? static_cast<float>(column) * stride_x : static_cast<float>(row) * stride_y;
    y[index] = static_cast<float>(base[part]) + shift;
  }
};

struct GridPriors {
  static constexpr Id id{"opgraft", "GridPriorsTRT", 1};
  static constexpr std::array aliases{Alias{id.name, "mmdeploy"}, Alias{id.name}};
  static InHalf in_half() { return InHalf::large_outputs; }
  static constexpr std::array input_names{"base_anchors", "rows", "columns"};
  static constexpr std::array output_names{"anchors"};
  static constexpr std::array examples{"3,4@-9..9 int32:H int32:W H=1..20 W=1..20 stride_h=8 stride_w=4"};
  using Dtypes =
      OneOf<Mix<float, std::int32_t>, Mix<float, std::int64_t>, Mix<Half, std::int32_t>, Mix<Half, std::int64_t>>;

  Attr<"stride_h", int> stride_y = 1;
  Attr<"stride_w", int> stride_x = 1;

  static Shape<2> shape(const Shape<2>& base, const Shape<1>& rows, const Shape<1>& columns) {
    require(may_equal(base[1], 4), "base_anchors must be [A,4], not ", base);
    return {rows[0] * columns[0] * base[0], 4};
  }

  template <class Device, class T, class Any>
  void run(Device on, In<T, 2> base, In<Any, 1> /*rows*/, In<Any, 1> columns, Out<T, 2> y) const {
    on.each(indexable(y.size()), Shift<T>{base.data(), y.data(), Divisor(base.size()), Divisor(columns.size()),
                                          static_cast<float>(stride_x), static_cast<float>(stride_y)});
  }
};
OPGRAFT_OP(GridPriors);

}  // namespace opgraft::ops::grid_priors
