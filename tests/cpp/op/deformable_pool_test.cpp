#include <cmath>
#include <limits>

#include "harness.hpp"

namespace opgraft::op {
namespace {

using DeformablePool = OnDevice;
INSTANTIATE_ON_BOTH_DEVICES(DeformablePool);

struct Case {
  Shape features;
  std::int64_t rois;
  std::int64_t rows;
  std::int64_t columns;
  int sampling_ratio;
  bool with_offsets;
};
constexpr double roi_scale = 0.5;
constexpr double offset_gain = 0.25;

Instance pool_for(const Case& c) {
  return {find_operator("DeformablePoolPluginDynamic"),
          {{"out_size", Ints{c.rows, c.columns}},
           {"spatial_scale", Floats{roi_scale}},
           {"gamma", Floats{offset_gain}},
           {"sampling_ratio", Ints{c.sampling_ratio}}}};
}

/// Bilinear interpolation, as a sum of tents over the pixels nearby.
double interpolate(const double* plane, double height, double width, double y, double x) {
  if (y < -1 || y > height || x < -1 || x > width) return 0;
  y = std::clamp(y, 0.0, height - 1);
  x = std::clamp(x, 0.0, width - 1);
  double sum = 0;
  for (int row = static_cast<int>(y); row <= std::ceil(y); ++row) {
    for (int column = static_cast<int>(x); column <= std::ceil(x); ++column) {
      sum += plane[(row * static_cast<int>(width)) + column] * (1 - std::abs(y - row)) * (1 - std::abs(x - column));
    }
  }
  return sum;
}

Numbers reference(const Case& c, const Numbers& features, const Numbers& rois, const Numbers& offsets) {
  const std::int64_t channels = c.features[1];
  const std::int64_t cells = c.rows * c.columns;
  Numbers pooled;
  for (std::int64_t index = 0; index < c.rois * channels * cells; ++index) {
    const std::int64_t cell = index % cells;
    const std::int64_t row = cell / c.columns;
    const std::int64_t r = index / cells / channels;
    const double* roi = &rois[5 * r];
    const std::int64_t plane = (static_cast<std::int64_t>(roi[0]) * channels) + (index / cells % channels);
    const double w = roi_scale * (roi[3] - roi[1]);
    const double h = roi_scale * (roi[4] - roi[2]);
    const double left =
        (roi_scale * roi[1]) - 0.5 + (c.with_offsets ? offset_gain * w * offsets[(2 * r * cells) + cell] : 0);
    const double top =
        (roi_scale * roi[2]) - 0.5 + (c.with_offsets ? offset_gain * h * offsets[((2 * r + 1) * cells) + cell] : 0);
    const double across = c.sampling_ratio > 0 ? c.sampling_ratio : std::ceil(w / c.columns);
    const double down = c.sampling_ratio > 0 ? c.sampling_ratio : std::ceil(h / c.rows);
    double sum = 0;
    for (int i = 0; i < down; ++i) {
      for (int j = 0; j < across; ++j) {
        sum += interpolate(&features[plane * c.features[2] * c.features[3]], c.features[2], c.features[3],
                           top + ((row + (i + 0.5) / down) * h / c.rows),
                           left + ((cell % c.columns + (j + 0.5) / across) * w / c.columns));
      }
    }
    pooled.push_back(sum / std::max(across * down, 1.0));
  }
  return pooled;
}

// The last six have enough bins for the GPU to go by slabs. Three have channels and pixels around a slab's and a
// block's, two have bins that take several rounds, and one has too many pixels for its slabs to go in one stack.
const std::array cases{
    Case{{2, 3, 9, 11}, 12, 7, 7, 0, true},      Case{{2, 3, 9, 11}, 12, 2, 5, 3, false},
    Case{{1, 1, 1, 1}, 5, 1, 1, 0, true},        Case{{2, 3, 4, 4}, 0, 2, 2, 0, true},
    Case{{2, 0, 4, 4}, 3, 2, 2, 0, true},        Case{{3, 33, 5, 13}, 21, 7, 7, 2, true},
    Case{{2, 65, 8, 8}, 69, 3, 5, 0, true},      Case{{2, 32, 9, 7}, 64, 4, 4, 1, false},
    Case{{1, 8, 14, 13}, 1030, 1, 1, 0, true},   Case{{1, 8, 9, 9}, 520, 1, 2, 13, true},
    Case{{110, 130, 15, 14}, 60, 7, 7, 1, true},
};

TEST_P(DeformablePool, MatchesAPlainReference) {
  std::mt19937 random(1);
  for (const Case& c : cases) {
    for (const auto& [type, tolerance] : {std::pair{Type::float32, 1e-5}, {Type::float16, 1e-3}}) {
      const Array features = random_array(random, type, c.features, -1, 1);
      const Array offsets = random_array(random, type, {c.rois, 2, c.rows, c.columns}, -1, 1);
      // Some are inverted, and some reach outside.
      Array rois = random_array(random, type, {c.rois, 5}, -6, 28);
      for (std::int64_t r = 0; r < c.rois; ++r) {
        double* roi = &rois.values[5 * r];
        roi[0] = static_cast<double>(r % c.features[0]) + 0.5;
        if (r % 4 != 0) std::tie(roi[1], roi[3]) = std::minmax({roi[1], roi[3]});
        if (r % 5 != 0) std::tie(roi[2], roi[4]) = std::minmax({roi[2], roi[4]});
      }
      const Array pooled = run(pool_for(c), device(), {features, rois, c.with_offsets ? offsets : Array{}})[0];
      EXPECT_EQ(pooled.tensor.shape, (Shape{c.rois, c.features[1], c.rows, c.columns}));
      EXPECT_TRUE(all_close(pooled.values, reference(c, features.values, rois.values, offsets.values), tolerance))
          << to_string(type) << " " << to_string(c.features);
    }
  }
}

TEST_P(DeformablePool, ARoiFarLargerThanTheFeaturesStillCountsEverySample) {
  const Case c{{1, 1, 3, 3}, 1, 1, 1, 0, false};
  const Array features{{Type::float32, c.features}, Numbers(9, 1000)};
  const Array rois{{Type::float32, {1, 5}}, {0, -99.5, -60.5, 100.5, 139.5}};
  const Numbers expected = reference(c, features.values, rois.values, {});
  ASSERT_GT(expected[0], 1);
  EXPECT_TRUE(all_close(run(pool_for(c), device(), {features, rois})[0].values, expected, 1e-5));
}

TEST_P(DeformablePool, WildRoisNeitherFaultNorHang) {
  const Numbers wild{0, 1, -1, 2, 1e9, -1e9, 3e38, -3e38, INFINITY, std::numeric_limits<double>::quiet_NaN()};
  std::mt19937 random(2);
  for (const Case& c : {Case{{2, 8, 4, 4}, 300, 2, 2, 0, true}, Case{{2, 1, 4, 4}, 300, 2, 2, 2, true},
                        Case{{2, 8, 0, 4}, 300, 2, 2, 2, true}}) {
    const Array features = random_array(random, Type::float32, c.features, -1, 1);
    Array rois = random_array(random, Type::float32, {c.rois, 5}, 0, 1);
    Array offsets = random_array(random, Type::float32, {c.rois, 2, 2, 2}, 0, 1);
    for (double& value : rois.values) value = wild[random() % wild.size()];
    for (double& value : offsets.values) value = wild[random() % wild.size()];
    const Numbers pooled = run(pool_for(c), device(), {features, rois, offsets})[0].values;
    EXPECT_TRUE(all_close(pooled, Numbers(pooled.size(), 0), 1));
  }
}

TEST(DeformablePoolShapes, MustAgree) {
  const auto shapes = [](const Shape& rois, const Shape& offsets) {
    return [=] { pool_for(cases[0]).output_shapes({Shape{1, 2, 8, 8}, rois, offsets}); };
  };
  EXPECT_TRUE(fails_with(shapes({3, 4}, {3, 2, 7, 7}), "rois must be [R,5], not [3,4]"));
  EXPECT_TRUE(fails_with(shapes({3, 5}, {3, 2, 7, 6}), "offsets must be [3,2,7,7], not [3,2,7,6]"));
}

}  // namespace
}  // namespace opgraft::op
