// bev_pool_v2: BEVDet's sum of the cameras' features, weighted by depth, into the cells of a bird's-eye view.
#include <opgraft/op.hpp>

#include <vector>

#include "../common/index.hpp"
#include "bev_pool.hpp"
#ifdef __CUDACC__
#include "bev_pool.cuh"
#endif

namespace opgraft::ops::bev_pool {

using namespace kit;

template <class T>
void pool_cell(const Problem<T>& p, int cell, Interval points, std::vector<float>& sums) {
  sums.assign(p.channels, 0);
  for (int point = points.begin; point < points.end; ++point) {
    const int depth = p.depth_of_point[point];
    const int feature = p.feature_of_point[point];
    if (!p.exist(depth, feature)) continue;
    const float weight = p.depth[depth];
    for (int channel = 0; channel < p.channels; ++channel) {
      sums[channel] += weight * p.feat[(feature * p.channels) + channel];
    }
  }
  std::copy(sums.begin(), sums.end(), p.y + (cell * p.channels));
}

template <class T>
void pool(const Cpu& on, const Problem<T>& p) {
  std::vector<Interval> points_of_cell(p.cells);
  for (int interval = 0; interval < p.intervals; ++interval) {
    if (const int cell = p.cell_of(interval); cell >= 0) points_of_cell[cell] = p.points_of(interval);
  }
  constexpr int batch = 64;
  on.parallel_for(divide_up(p.cells, batch), [&](std::size_t task) {
    std::vector<float> sums;
    const int first = static_cast<int>(task) * batch;
    for (int cell = first; cell < std::min(first + batch, p.cells); ++cell) {
      pool_cell(p, cell, points_of_cell[cell], sums);
    }
  });
}

struct BevPool {
  static constexpr Id id{"opgraft", "bev_pool_v2", 1};
  static constexpr std::array aliases{Alias{id.name, "mmdeploy"}, Alias{id.name}};
  static constexpr std::array input_names{"depth",     "feat",   "ranks_depth", "ranks_feat",
                                          "ranks_bev", "starts", "lengths"};
  static constexpr std::array output_names{"y"};
  static constexpr std::array examples{
      "2,5,3,4 2,3,4,C int32:P@0..119 int32:P@0..23 int32:P@0..29 int32:N@0..40 int32:N@1..9 C=1..40 P=1..50 N=1..20 "
      "out_height=5 out_width=6"};

  // BEVDet's export writes the first pair, and its plugin reads the second.
  Attr<"out_height", int, AtLeast<0>> out_height = 0;
  Attr<"out_width", int, AtLeast<0>> out_width = 0;
  Attr<"output_height", int, Positive> output_height = 128;
  Attr<"output_width", int, Positive> output_width = 128;

  Dim height() const { return out_height > 0 ? *out_height : *output_height; }
  Dim width() const { return out_width > 0 ? *out_width : *output_width; }

  Shape<4> shape(const Shape<>& /*depth*/, const Shape<>& feat, const Shape<1>& ranks_depth, const Shape<1>& ranks_feat,
                 const Shape<1>& ranks_bev, const Shape<1>& starts, const Shape<1>& lengths) const {
    require(feat.rank() >= 2, "feat must be [...,C], not ", feat);
    require(may_equal(ranks_depth, ranks_feat) && may_equal(ranks_depth, ranks_bev), "ranks_depth ", ranks_depth,
            ", ranks_feat ", ranks_feat, " and ranks_bev ", ranks_bev, " must have one length");
    require(!ranks_bev[0].known() || ranks_bev[0].value() <= most_points, "there must be at most 2^26 points");
    require(may_equal(starts, lengths), "starts ", starts, " and lengths ", lengths, " must have one length");
    return {1, height(), width(), feat[-1]};
  }

  std::size_t cuda_workspace(const Shape<>& /*depth*/) const { return Workspace::bytes<int>(height() * width()); }

  template <class Device, class T>
  void run(Device on, In<T> depth, In<T> feat, In<int, 1> ranks_depth, In<int, 1> ranks_feat, In<int, 1> ranks_bev,
           In<int, 1> starts, In<int, 1> lengths, Out<T, 4> y) const {
    if (indexable(y.size()) == 0) return;
    const auto channels = static_cast<int>(y.dim(3));
    const Indices indices{ranks_depth.data(),
                          ranks_feat.data(),
                          ranks_bev.data(),
                          starts.data(),
                          lengths.data(),
                          indexable(ranks_bev.size()),
                          indexable(starts.size()),
                          indexable(depth.size()),
                          indexable(feat.size()) / channels,
                          static_cast<int>(y.size()) / channels};
    pool(on, Problem<T>{indices, depth.data(), feat.data(), y.data(), channels});
  }
};
OPGRAFT_OP(BevPool);

}  // namespace opgraft::ops::bev_pool
