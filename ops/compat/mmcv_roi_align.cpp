// MMCV's RoIAlign: from one feature map, from a pyramid, and of rotated RoIs from a pyramid.
#include <opgraft/op.hpp>

#include "../common/arithmetic.hpp"
#include "../common/choice.hpp"
#include "../common/index.hpp"
#include "../sampling/deformable_pool/pool.hpp"
#include "../sampling/pyramid.hpp"

namespace opgraft::ops::mmcv_roi_align {

using namespace kit;
using pyramid::Form;

struct Bins {
  static constexpr bool launches_kernels = true;
  static constexpr std::array output_names{"pooled"};
  using Dtypes = FloatsAndCoordinates;

  Attr<"output_height", int, AtLeast<1>, AtMost<1024>> rows = 7;
  Attr<"output_width", int, AtLeast<1>, AtMost<1024>> columns = 7;
};

template <class T, class Coordinate>
pyramid::Problem pose(const pyramid::Settings& settings, const In<Coordinate, 2>& rois, const In<T, 4>& features) {
  return {settings, Reals::of(rois.data()), indexable(rois.dim(0)), indexable(features.dim(0)),
          indexable(features.dim(1))};
}

template <class T>
void add_level(pyramid::Problem& problem, const In<T, 4>& features, float scale) {
  indexable(features.size());
  problem.levels[problem.level_count++] = {features.data(), float_indexable(features.dim(2)),
                                           float_indexable(features.dim(3)), scale};
}

struct SingleLevel : Bins {
  static constexpr Id id{"opgraft", "MMCVRoiAlign", 1};
  static constexpr std::array aliases{Alias{id.name, "mmcv"}, Alias{id.name, "mmdeploy"}, Alias{id.name}};
  static constexpr std::array input_names{"features", "rois"};
  static constexpr std::array examples{"2,C,12,16 R,5@0..1.9 C=1..20 R=1..100 spatial_scale=8 mode=avg",
                                       "2,9,12,16 R,5@0..1.9 R=1..40 spatial_scale=8 sampling_ratio=2 mode=max"};
  enum class Mode : std::uint8_t { average, max };

  Attr<"spatial_scale", float> spatial_scale = 1.F;
  Attr<"sampling_ratio", int, AtMost<1024>> sampling_ratio = 0;
  Attr<"mode", std::string_view> mode_name;
  Attr<"aligned", bool> aligned = true;
  Mode mode = Mode::average;

  void validate() { mode = choose<Mode>("mode", *mode_name, {"avg", "max"}); }

  Shape<4> shape(const Shape<4>& features, const Shape<2>& rois) const {
    require(may_equal(rois[1], 5), "rois must be [R,5], not ", rois);
    return {rois[0], features[1], rows, columns};
  }

  std::size_t workspace(const Shape<4>& /*features*/, const Shape<2>& rois) const {
    return mode == Mode::max ? pyramid::workspace(rois[0]) : 0;
  }

#ifdef OPGRAFT_CUDA
  std::size_t cuda_workspace(const Shape<4>& features, const Shape<2>& rois) const {
    return mode == Mode::max ? pyramid::workspace(rois[0]) : deformable_pool::pool_workspace(features);
  }
#endif

  template <class Device, class T, class Coordinate>
  void run(Device on, In<T, 4> features, In<Coordinate, 2> rois, Out<T, 4> pooled) const {
    if (indexable(pooled.size()) == 0) return;
    if (mode == Mode::average) {
      pool(on, deformable_pool::pose<T>({rows, columns, spatial_scale, sampling_ratio, 0, aligned}, features,
                                        deformable_pool::Rois::of(rois.data()), nullptr, pooled));
      return;
    }
    auto problem = pose<T, Coordinate>({Form::corners, rows, columns, sampling_ratio, aligned, true}, rois, features);
    add_level<T>(problem, features, spatial_scale);
    align(on, problem, pooled.data());
  }
};
OPGRAFT_OP(SingleLevel);

template <int RoiColumns>
struct Levels : Bins {
  static constexpr std::array input_names{"rois", "features"};

  Attr<"sampling_ratio", int, AtMost<1024>> sampling_ratio = 2;
  Attr<"featmap_strides", List<float>, Positive> strides;
  Attr<"roi_scale_factor", float> growth = -1.F;
  Attr<"finest_scale", float, Positive> finest_size = 56.F;
  Attr<"aligned", bool> aligned = false;

  void validate() const { require(!strides.empty(), "featmap_strides is required"); }

  // MMDeploy's exporter writes PyTorch's height as output_width, and its width as output_height.
  int height() const { return columns; }
  int width() const { return rows; }

  Shape<4> shape(const Shape<2>& rois, const Shapes& maps) const {
    require(may_equal(rois[1], RoiColumns), "rois must be [R,", RoiColumns, "], not ", rois);
    require(maps.size() <= pyramid::most_levels, "there may be ", pyramid::most_levels, " feature maps, not ",
            maps.size());
    require(maps.size() <= strides.size(), "there are ", maps.size(), " feature maps, but featmap_strides has ",
            strides.size());
    for (const Shape<>& map : maps) {
      require(may_equal(map[0], maps[0][0]) && may_equal(map[1], maps[0][1]), "the feature maps ", maps[0], " and ",
              map, " must have the same batch and channels");
    }
    return {rois[0], maps[0][1], height(), width()};
  }

  static std::size_t workspace(const Shape<2>& rois) { return pyramid::workspace(rois[0]); }

  template <class Device, class T, class Coordinate>
  void pool(Device on, Form form, bool largest, In<Coordinate, 2> rois, Inputs<T, 4> maps, Out<T, 4> pooled) const {
    if (indexable(pooled.size()) == 0) return;
    auto problem = pose<T, Coordinate>({form, height(), width(), sampling_ratio, aligned, largest, finest_size, growth},
                                       rois, maps[0]);
    for (std::size_t i = 0; i < maps.size(); ++i) add_level<T>(problem, maps[i], 1 / strides[i]);
    align(on, problem, pooled.data());
  }
};

struct MultiLevel : Levels<5> {
  static constexpr Id id{"opgraft", "MMCVMultiLevelRoiAlign", 1};
  static constexpr std::array aliases{Alias{id.name, "mmdeploy"}, Alias{id.name}};
  static constexpr std::array examples{
      "R,5@0..1.9 2,C,12,16 2,C,6,8 C=1..20 R=1..100 featmap_strides=0.125,0.25 finest_scale=0.25 pool_mode=1"};

  Attr<"pool_mode", bool> averages = false;

  template <class Device, class T, class Coordinate>
  void run(Device on, In<Coordinate, 2> rois, Inputs<T, 4> maps, Out<T, 4> pooled) const {
    pool<Device, T, Coordinate>(on, Form::ordered_corners, !averages, rois, maps, pooled);
  }
};
OPGRAFT_OP(MultiLevel);

struct MultiLevelRotated : Levels<6> {
  static constexpr Id id{"opgraft", "MMCVMultiLevelRotatedRoiAlign", 1};
  static constexpr std::array aliases{Alias{id.name, "mmdeploy"}, Alias{id.name}};
  static constexpr std::array examples{
      "R,6@0..1.9 2,C,12,16 2,C,6,8 C=1..20 R=1..100 featmap_strides=0.125,0.25 finest_scale=0.5 aligned=1"};

  Attr<"clockwise", bool> clockwise = false;

  template <class Device, class T, class Coordinate>
  void run(Device on, In<Coordinate, 2> rois, Inputs<T, 4> maps, Out<T, 4> pooled) const {
    pool<Device, T, Coordinate>(on, clockwise ? Form::clockwise : Form::anticlockwise, false, rois, maps, pooled);
  }
};
OPGRAFT_OP(MultiLevelRotated);

}  // namespace opgraft::ops::mmcv_roi_align
