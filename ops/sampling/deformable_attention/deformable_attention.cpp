// Multi-scale deformable attention, under our name, NVIDIA's and MMCV's.
#include <opgraft/op.hpp>

#include <numeric>

#include "attention.hpp"

namespace opgraft::ops::deformable_attention {

using namespace kit;

/// A block keeps each point's level in shared memory.
inline constexpr int max_points = 4096;

struct AttentionBase {
  static constexpr bool launches_kernels = true;
  static constexpr std::array input_names{"value", "shapes", "starts", "locations", "weights"};
  static constexpr std::array output_names{"output"};
  using Dtypes = OneOf<Mix<float, float, std::int32_t>, Mix<Half, float, std::int32_t>, Mix<Half, Half, std::int32_t>,
                       Mix<float, float, std::int64_t>, Mix<Half, float, std::int64_t>, Mix<Half, Half, std::int64_t>>;

  static InHalf in_half() { return InHalf::suited; }

  /// For each level. If it is empty, the weights have an axis of levels.
  List<int> listed_points;

  Shape<> shape(const Shape<4>& value, const Shape<2>& shapes, const Shape<1>& starts, const Shape<>& locations,
                const Shape<>& weights) const {
    const Dim levels = listed_points.empty() ? starts[0] : listed_points.size();
    require(may_equal(shapes, Shape<2>{levels, 2}) && may_equal(starts[0], levels), "shapes ", shapes, " and starts ",
            starts, " must be [L,2] and [L] for ", levels, " levels");
    require(!levels.known() || levels.value() <= max_levels, "there are ", levels, " levels; the limit is ",
            max_levels);
    require(weights.rank() == (listed_points.empty() ? 5 : 4),
            "weights must be [B,Q,M,L,P], or [B,Q,M,P] with the attribute points, not ", weights);
    const Dim listed = std::reduce(listed_points.begin(), listed_points.end());
    Shape<> wanted{value[0], weights[1], value[2], listed_points.empty() ? levels : listed};
    if (listed_points.empty()) wanted.push_back(weights[4]);
    require(may_equal(weights, wanted), "weights must be ", wanted, ", not ", weights);
    const Dim points = listed_points.empty() ? levels * weights[4] : listed;
    require(!points.known() || points.value() <= max_points, "a head has ", points, " points; the limit is ",
            max_points);
    wanted.push_back(2);
    require(may_equal(locations, wanted), "locations must be ", wanted, ", not ", locations);
    return {value[0], weights[1], value[2], value[3]};
  }

  template <class Device, class T, class Coordinate, class Index>
  void run(Device on, In<T, 4> value, In<Index, 2> shapes, In<Index, 1> starts, In<Coordinate> locations, In<T> weights,
           Out<T> output) const {
    if (indexable(output.size()) == 0) return;
    indexable(value.size());
    indexable(locations.size());
    Levels levels{shapes.data(), starts.data(), sizeof(Index) == 8, static_cast<int>(starts.size()), {}};
    int points = 0;
    for (int level = 0; level < levels.count; ++level) {
      points += listed_points.empty() ? static_cast<int>(weights.dim(4)) : listed_points[level];
      levels.ends[level] = points;
    }
    const auto extent = [&](int axis) { return static_cast<int>(value.dim(axis)); };
    attend(on, Problem<T, Coordinate>{value.data(), locations.data(), weights.data(), output.data(), levels, extent(0),
                                      extent(1), static_cast<int>(weights.dim(1)), extent(2), extent(3), points});
  }
};

inline constexpr const char* level_example = "B,40,2,16 2,2@1..4 2@0..20 B,Q,2,2,3,2@-0.2..1.2 B,Q,2,2,3 Q=1..60";

struct DeformableAttention : AttentionBase {
  static constexpr Id id{"opgraft", "DeformableAttention", 1};
  static constexpr std::array examples{level_example, "B,40,3,5 2,2@1..4 2@0..20 B,9,3,5,2@0..1 B,9,3,5 points=2,3"};

  Attr<"points", List<int>, AtLeast<0>, AtMost<max_points>> points;

  void validate() { listed_points = *points; }
};
OPGRAFT_OP(DeformableAttention);

template <int Version>
struct NvidiaAttention : AttentionBase {
  static constexpr Id id{"opgraft", "MultiscaleDeformableAttnPlugin_TRT", Version};
  static constexpr std::array aliases{Alias{id.name, "", never}, Alias{id.name, "nvidia", never},
                                      Alias{id.name, "trt", never}, Alias{id.name, "TRT", never}};
  static constexpr std::array examples{level_example};
};
using NvidiaAttention1 = NvidiaAttention<1>;
using NvidiaAttention2 = NvidiaAttention<2>;
OPGRAFT_OP(NvidiaAttention1);
OPGRAFT_OP(NvidiaAttention2);

struct MmcvAttention : AttentionBase {
  static constexpr Id id{"opgraft", "MMCVMultiScaleDeformableAttention", 1};
  static constexpr std::array aliases{Alias{id.name, "mmdeploy"}, Alias{id.name, "mmcv"}, Alias{id.name}};
  static constexpr std::array examples{level_example};

  Attr<"im2col_step", int> im2col_step = 0;  // Unused: it sized the original's batches.

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the kit calls it on this type
  Shape<> shape(const Shape<4>& value, const Shape<2>& shapes, const Shape<1>& starts, const Shape<>& locations,
                const Shape<>& weights) const {
    const Shape<> apart = AttentionBase::shape(value, shapes, starts, locations, weights);
    return {apart[0], apart[1], apart[2] * apart[3]};
  }
};
OPGRAFT_OP(MmcvAttention);

}  // namespace opgraft::ops::deformable_attention
