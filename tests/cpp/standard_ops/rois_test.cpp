#include "arrays.hpp"

namespace opgraft::op::rois_test {
namespace {

constexpr float spatial_scale = 0.5;

struct Alignment {
  Int rows;
  Int columns;
  Int ratio;
  bool aligned;
  bool largest;

  Attributes attributes() const {
    return {{"output_height", Ints{rows}},
            {"output_width", Ints{columns}},
            {"sampling_ratio", Ints{ratio}},
            {"aligned", Ints{aligned}},
            {"spatial_scale", Floats{spatial_scale}},
            {"mode", Strings{largest ? "max" : "avg"}}};
  }

  Numbers positions(double from, double to, Int bin, Int bins) const {
    const double side = (to - from) * spatial_scale;
    const double size = (aligned ? side : std::max(side, 1.0)) / bins;
    const Int count = ratio > 0 ? ratio : static_cast<Int>(std::ceil(size));
    Numbers positions;
    for (Int i = 0; i < count; ++i) {
      positions.push_back((from * spatial_scale) - (aligned ? 0.5 : 0) + ((bin + ((i + 0.5) / count)) * size));
    }
    return positions;
  }

  double pool(const Array& x, Int image, const double* roi, const Index& output) const {
    const Shape& shape = x.tensor.shape;
    if (image < 0) image += shape[0];
    if (image < 0 || image >= shape[0] || x.values.empty()) return 0;
    const double* plane = &x.values[offset_of(shape, {image, output[1], 0, 0})];
    Numbers parts;
    for (double down : positions(roi[1], roi[3], output[2], rows)) {
      for (double across : positions(roi[0], roi[2], output[3], columns)) {
        const bool inside = down >= -1 && down <= shape[2] && across >= -1 && across <= shape[3];
        const double r = std::clamp<double>(down, 0, shape[2] - 1);
        const double c = std::clamp<double>(across, 0, shape[3] - 1);
        for (const Int row : {Int(r), Int(r) + 1}) {
          for (const Int column : {Int(c), Int(c) + 1}) {
            const double weight = inside ? tent(row - r) * tent(column - c) : 0;
            parts.push_back(weight == 0 ? 0 : weight * plane[(row * shape[3]) + column]);
          }
        }
      }
    }
    if (parts.empty()) return 0;
    return largest ? *std::max_element(parts.begin(), parts.end())
                   : 4 * std::reduce(parts.begin(), parts.end()) / parts.size();
  }
};

class Rois : public StandardOperator {
 protected:
  void check(Type type, const Shape& shape, Int count, const Alignment& alignment) {
    const Array x = chance.uniform(type, shape, -1, 1);
    // Sides that are powers of two leave no doubt about which samples are inside, and how many there are.
    Array rois = chance.multiples(chance.one_in(2) ? type : Type::float32, {count, 4}, 0.25, -4, 10);
    for (Int i = 0; i < 4 * count; ++i) {
      const double bin = chance.among(Numbers{-1, 0, 0.5, 1, 2, 4, 8});
      if (i % 4 >= 2) rois.values[i] = rois.values[i - 2] + (bin * (i % 4 == 2 ? alignment.columns : alignment.rows));
    }
    const Array images = tabulate(Type::int32, {count}, [&](const Index&) { return chance.untrusted_index(shape[0]); });
    const Array expected = tabulate(type, {count, shape[1], alignment.rows, alignment.columns}, [&](const Index& i) {
      return alignment.pool(x, images.values[i[0]], &rois.values[4 * i[0]], i);
    });
    EXPECT_TRUE(matches(call("AlignRois", alignment.attributes(), {x, rois, images})[0], expected))
        << "ratio " << alignment.ratio << ", aligned " << alignment.aligned << ", max " << alignment.largest;
  }
};
INSTANTIATE_ON_BOTH_DEVICES(Rois);

TEST_P(Rois, AlignMatchesAPlainReference) {
  for (int trial = 0; trial < 120 && !HasFailure(); ++trial) {
    const Shape shape{chance.extent(2), chance.extent(3), chance.extent(9), chance.extent(9)};
    const Alignment alignment{1 << chance.between(0, 2), 1 << chance.between(0, 2), chance.between(0, 2),
                              chance.one_in(2), chance.one_in(2)};
    const Type type = chance.among(real_types);
    check(type, shape, chance.extent(8), alignment);
  }
}

// With 1024 bins and enough channels, a GPU rearranges the features first.
TEST_P(Rois, AlignManyBins) {
  for (const Type type : real_types) check(type, {2, 33, 7, 9}, 70, {4, 4, 1, type == Type::float16, false});
}

TEST_P(Rois, PoolMatchesAPlainReference) {
  for (int trial = 0; trial < 100; ++trial) {
    const Type type = chance.among(real_types);
    const Shape shape{chance.extent(2), chance.extent(3), chance.extent(9), chance.extent(9)};
    const Shape pooled{chance.extent(8), shape[1], chance.between(1, 4), chance.between(1, 4)};
    const Array x = chance.uniform(type, shape, -1, 1);
    Array rois = chance.multiples(chance.one_in(2) ? type : Type::float32, {pooled[0], 5}, 0.5, -4, 20);
    for (Int roi = 0; roi < pooled[0]; ++roi) rois.values[5 * roi] = chance.between(0, 2);

    const Array expected = tabulate(type, pooled, [&](const Index& i) {
      const double* roi = &rois.values[5 * i[0]];
      const auto covers = [&](int axis, Int pixel) {
        const Int first = std::lround(roi[4 - axis] * spatial_scale);
        const Int side = std::max<Int>(std::lround(roi[6 - axis] * spatial_scale) - first + 1, 1);
        return (pixel - first + 1) * pooled[axis] > i[axis] * side &&
               (pixel - first) * pooled[axis] < (i[axis] + 1) * side;
      };
      Numbers covered;
      for_each_index({shape[2], shape[3]}, [&](const Index& pixel) {
        if (roi[0] >= shape[0] || !covers(2, pixel[0]) || !covers(3, pixel[1])) return;
        covered.push_back(at(x, {static_cast<Int>(roi[0]), i[1], pixel[0], pixel[1]}));
      });
      return covered.empty() ? 0 : *std::max_element(covered.begin(), covered.end());
    });
    const Attributes attributes{{"output_height", Ints{pooled[2]}},
                                {"output_width", Ints{pooled[3]}},
                                {"spatial_scale", Floats{spatial_scale}}};
    ASSERT_TRUE(matches(call("PoolRois", attributes, {x, rois})[0], expected, 0)) << "trial " << trial;
  }
}

TEST_P(Rois, WildOnesNeitherReadOutsideNorHang) {
  const Array x = floats({2, 2, 4, 4}, Numbers(64, 1));
  const auto is_bounded = [](const Array& y) { return all_close(y.values, Numbers(y.values.size()), 1.001); };
  EXPECT_TRUE(is_bounded(call("PoolRois", {{"output_height", Ints{2}}}, {x, chance.wild({500, 5})})[0]));
  for (const bool largest : {false, true}) {
    for (const Int ratio : {0, 2}) {
      const Attributes attributes = Alignment{2, 2, ratio, ratio == 0, largest}.attributes();
      EXPECT_TRUE(is_bounded(call("AlignRois", attributes, {x, chance.wild({500, 4}), ints({500}, Numbers(500))})[0]));
    }
  }
}

}  // namespace
}  // namespace opgraft::op::rois_test
