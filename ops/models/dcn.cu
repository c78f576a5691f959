// TRTDCNv3 and DCNv4: InternImage's and FlashInternImage's deformable aggregation, with channels last.
#include <opgraft/op.hpp>

#include "dcn.hpp"

namespace opgraft::ops::dcn {

using namespace kit;

struct DcnV3 : Attributes {
  static constexpr Id id{"opgraft", "TRTDCNv3", 1};
  static constexpr std::array aliases{Alias{id.name, "mmdeploy"}, Alias{id.name}};
  // Not "offset", a name for positions that must stay in float32: these are a pixel or two, straight from a product.
  static constexpr std::array input_names{"x", "shifts", "mask"};
  static constexpr std::array examples{"B,H,9,16 B,H,9,36@-2..2 B,H,9,18@0..0.2 H=1..12 group=2 group_channels=8"};

  Shape<4> shape(const Shape<4>& x, const Shape<4>& offset, const Shape<4>& mask) const {
    require_shape("shifts", offset, x, taps_of_all_groups() * 2);
    require_shape("mask", mask, x, taps_of_all_groups());
    return shape_with(x, Dim(groups) * group_channels);
  }

  template <class Device, class T>
  void run(Device on, In<T, 4> x, In<T, 4> offset, In<T, 4> mask, Out<T, 4> y) const {
    if (indexable(y.size()) == 0) return;
    indexable(offset.size());
    sample<Device, T>(on, x, {offset.data(), 2 * groups * taps(), 2 * taps()}, {mask.data(), groups * taps(), taps()},
                      y);
  }
};
OPGRAFT_OP(DcnV3);

/// One tensor holds each group's offsets and then its weights, and is padded to a multiple of 8.
struct DcnV4 : Attributes {
  static constexpr Id id{"opgraft", "DCNv4", 1};
  static constexpr std::array input_names{"x", "offset_mask"};
  static constexpr std::array examples{"B,H,9,6 B,H,9,56@-1..1 H=1..12 group=2 group_channels=3"};

  Shape<4> shape(const Shape<4>& x, const Shape<4>& offset_mask) const {
    require_shape("offset_mask", offset_mask, x, ceil_div(taps_of_all_groups() * 3, 8) * 8);
    return shape_with(x, Dim(groups) * group_channels);
  }

  template <class Device, class T>
  void run(Device on, In<T, 4> x, In<T, 4> offset_mask, Out<T, 4> y) const {
    if (indexable(y.size()) == 0) return;
    indexable(offset_mask.size());
    const auto pixel_stride = static_cast<int>(offset_mask.dim(3));
    sample<Device, T>(on, x, {offset_mask.data(), pixel_stride, 3 * taps()},
                      {offset_mask.data() + (2 * taps()), pixel_stride, 3 * taps()}, y);
  }
};
OPGRAFT_OP(DcnV4);

}  // namespace opgraft::ops::dcn
