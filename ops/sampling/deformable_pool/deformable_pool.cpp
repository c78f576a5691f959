// DeformablePoolPluginDynamic: aligned average RoIAlign, with each bin moved by a learned offset.
#include <opgraft/op.hpp>

#include "pool.hpp"

namespace opgraft::ops::deformable_pool {

using namespace kit;

struct DeformablePool {
  static constexpr Id id{"opgraft", "DeformablePoolPluginDynamic", 1};
  static constexpr std::array aliases{Alias{"DeformablePoolPluginDynamic"}};
  static constexpr std::array input_names{"features", "rois", "offsets"};
  static constexpr std::array output_names{"pooled"};
  static constexpr std::array examples{
      "2,C,12,16 R,5@0..1.9 R,2,3,4@-1..1 C=1..40 R=1..200 out_size=3,4 spatial_scale=8 gamma=0.2",
      "2,9,12,16 R,5@0..1.9 R=1..40 spatial_scale=8 sampling_ratio=2"};
  static constexpr bool launches_kernels = true;

  Attr<"out_size", std::array<int, 2>, AtLeast<1>, AtMost<1024>> out_size = {7, 7};
  Attr<"spatial_scale", float> spatial_scale = 1.F;
  Attr<"sampling_ratio", int, AtMost<1024>> sampling_ratio = 0;
  Attr<"gamma", float> gamma = 0.1F;

  Shape<4> shape(const Shape<4>& features, const Shape<2>& rois, const std::optional<Shape<4>>& offsets) const {
    const auto [rows, columns] = *out_size;
    require(may_equal(rois[1], 5), "rois must be [R,5], not ", rois);
    const Shape<4> per_bin{rois[0], 2, rows, columns};
    if (offsets) require(may_equal(*offsets, per_bin), "offsets must be ", per_bin, ", not ", *offsets);
    return {rois[0], features[1], rows, columns};
  }

#ifdef OPGRAFT_CUDA
  static std::size_t cuda_workspace(const Shape<4>& features) { return pool_workspace(features); }
#endif

  template <class Device, class T>
  void run(Device on, In<T, 4> features, In<T, 2> rois, OptionalIn<T, 4> offsets, Out<T, 4> pooled) const {
    pool(on, pose<T>({out_size[0], out_size[1], spatial_scale, sampling_ratio, gamma}, features, Rois::of(rois.data()),
                     offsets.data(), pooled));
  }
};
OPGRAFT_OP(DeformablePool);

}  // namespace opgraft::ops::deformable_pool
