#include "arrays.hpp"

namespace opgraft::op::bev_pool_test {
namespace {

/// One interval after another, so that the last to name a cell wins.
Array pooled(const std::vector<Array>& in, Int height, Int width) {
  const Numbers& depth = in[0].values;
  const Numbers& feat = in[1].values;
  const Int channels = in[1].tensor.shape.back();
  const Int points = std::ssize(in[2].values);
  Array y{{in[0].tensor.type, {1, height, width, channels}}, Numbers(height * width * channels)};
  for (std::size_t interval = 0; interval < in[5].values.size(); ++interval) {
    const Int start = in[5].values[interval];
    const Int end = std::min<Int>(start + in[6].values[interval], points);
    if (start < 0 || start >= end) continue;
    const Int cell = in[4].values[start];
    for (Int c = 0; c < channels && cell >= 0 && cell < height * width; ++c) {
      double sum = 0;
      for (Int point = start; point < end; ++point) {
        const Int d = in[2].values[point];
        const Int f = (in[3].values[point] * channels) + c;
        if (d >= 0 && d < std::ssize(depth) && f >= 0 && f < std::ssize(feat)) sum += depth[d] * feat[f];
      }
      y.values[(cell * channels) + c] = sum;
    }
  }
  return y;
}

class BevPool : public StandardOperator {
 protected:
  /// Every `wild`th index or so is anything at all.
  void check(Type type, Int channels, Int points, Int intervals, Int longest, Int wild, std::size_t misalignment = 0) {
    const Int height = chance.between(1, 7);
    const Int width = chance.between(1, 7);
    const Shape frustum = chance.shape(4, 4);
    const auto indices = [&](Int count, Int bound) {
      return tabulate(Type::int32, {count}, [&](const Index&) {
        return bound == 0 || chance.one_in(wild) ? chance.untrusted_index(bound) : chance.between(0, bound - 1);
      });
    };
    const std::vector in{chance.multiples(type, frustum, 0.125, 0, 1),
                         chance.multiples(type, {frustum[0], frustum[2], frustum[3], channels}, 0.125, -2, 2),
                         indices(points, count_of(frustum)),
                         indices(points, frustum[0] * frustum[2] * frustum[3]),
                         indices(points, height * width),
                         indices(intervals, points),
                         indices(intervals, longest)};
    const std::string prefix = chance.word({"out_", "output_"});
    const Attributes attributes{{prefix + "height", Ints{height}}, {prefix + "width", Ints{width}}};
    EXPECT_TRUE(matches(run(instance_of("bev_pool_v2", attributes), device(), in, {}, {misalignment})[0],
                        pooled(in, height, width)));
  }
};
INSTANTIATE_ON_BOTH_DEVICES(BevPool);

TEST_P(BevPool, MatchesAPlainSumWhateverTheIndices) {
  for (int trial = 0; trial < 100 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const Int channels = chance.extent(5) * (trial % 2 == 0 ? 8 : 1);
    const Int points = chance.extent(60);
    const Int intervals = chance.extent(20);
    check(chance.among(real_types), channels, points, intervals, 12, trial % 3 == 0 ? 2 : 50, trial % 8 == 0 ? 1 : 0);
  }
}

// On a GPU several teams of threads share a crowded cell, and a team holds up to 32 packets of channels.
TEST_P(BevPool, CrowdedCellsAndWideFeatures) {
  for (const Int channels : {8, 33, 64, 80, 131, 264}) {
    for (const Type type : real_types) check(type, channels, 1500, 12, 700, 500);
  }
}

TEST(BevPoolShapes, HaveTheOriginalsDefaultAndMatchingLists) {
  const auto shapes = [](Int ranks, Int lengths) {
    return instance_of("bev_pool_v2")
        .output_shapes(
            {Shape{1, 2, 3, 4}, Shape{1, 3, 4, 5}, Shape{9}, Shape{9}, Shape{ranks}, Shape{2}, Shape{lengths}});
  };
  EXPECT_EQ(shapes(9, 2)[0], (Shape{1, 128, 128, 5}));
  EXPECT_TRUE(fails_with([&] { shapes(8, 2); }, "ranks_bev [8] must have one length"));
  EXPECT_TRUE(fails_with([&] { shapes(9, 3); }, "lengths [3] must have one length"));
}

}  // namespace
}  // namespace opgraft::op::bev_pool_test
