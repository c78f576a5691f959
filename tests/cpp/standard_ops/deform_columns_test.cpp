#include "arrays.hpp"

namespace opgraft::op::deform_columns_test {
namespace {

class DeformColumns : public StandardOperator {
 protected:
  void check(Type type, const Shape& shape, Int groups, const Ints& kernel, Int rows, Int columns) {
    const Ints strides{chance.between(1, 2), chance.between(1, 2)};
    const Ints pads{chance.between(0, 2), chance.between(0, 2)};
    const Ints dilations{chance.between(1, 2), chance.between(1, 2)};
    const Int taps = kernel[0] * kernel[1];
    const Int height = shape[2];
    const Int width = shape[3];
    const Array x = chance.uniform(type, shape, -1, 1);
    const Array offset = chance.multiples(type, {shape[0], 2 * groups * taps, rows, columns}, 0x1p-4, -3, 3);
    const bool masked = chance.one_in(2);
    const Array mask = masked ? chance.uniform(type, {shape[0], groups * taps, rows, columns}, -1, 1) : Array{};

    const Array expected = tabulate(type, {shape[0], shape[1] * taps, rows, columns}, [&](const Index& i) {
      const Int channel = i[1] / taps;
      const Int tap = i[1] % taps;
      const Int field = (((i[0] * groups) + (channel / (shape[1] / groups))) * taps) + tap;
      const auto of = [&](const Array& array, Int plane) {
        return array.values[(((plane * rows) + i[2]) * columns) + i[3]];
      };
      const Int row = (i[2] * strides[0]) - pads[0] + (tap / kernel[1] * dilations[0]);
      const Int column = (i[3] * strides[1]) - pads[1] + (tap % kernel[1] * dilations[1]);
      const double down = row + of(offset, 2 * field);
      const double across = column + of(offset, (2 * field) + 1);
      const double* plane = x.values.data() + (((i[0] * shape[1]) + channel) * height * width);
      double sum = 0;
      for (Int r = std::max(down, 0.0); r < height && r < down + 1; ++r) {
        for (Int c = std::max(across, 0.0); c < width && c < across + 1; ++c) {
          sum += plane[(r * width) + c] * tent(r - down) * tent(c - across);
        }
      }
      return masked ? sum * of(mask, field) : sum;
    });
    const Attributes attributes{
        {"kernel_shape", kernel}, {"strides", strides}, {"pads", pads}, {"dilations", dilations}};
    EXPECT_TRUE(matches(call("DeformColumns", attributes, {x, offset, mask})[0], expected));
  }
};
INSTANTIATE_ON_BOTH_DEVICES(DeformColumns);

TEST_P(DeformColumns, MatchesAPlainReference) {
  for (int trial = 0; trial < 100 && !HasFailure(); ++trial) {
    const Int groups = chance.between(1, 3);
    const Shape shape{chance.extent(2), groups * chance.extent(3), chance.extent(7), chance.extent(7)};
    const Ints kernel{chance.between(1, 3), chance.between(1, 3)};
    const Shape points = chance.shape(2, 5);
    check(chance.among(real_types), shape, groups, kernel, points[0], points[1]);
  }
}

// From 2^19 outputs on, a thread takes several channels.
TEST_P(DeformColumns, ManyChannelsAtManyPoints) { check(Type::float32, {2, 2 * 55, 20, 20}, 2, {3, 2}, 20, 20); }

TEST_P(DeformColumns, WildOffsetsReadNothingOutside) {
  const Attributes far{{"strides", Ints{INT32_MAX, 1}}, {"dilations", Ints{1, INT32_MAX}}};
  for (const Attributes& attributes : {Attributes{}, far}) {
    const Numbers y =
        call("DeformColumns", attributes, {floats({1, 1, 4, 4}, Numbers(16, 1)), chance.wild({1, 18, 6, 6})})[0].values;
    EXPECT_TRUE(all_close(y, Numbers(y.size()), 1.001));
  }
}

TEST(DeformColumnsShapes, MustAgree) {
  const auto shapes = [](const Shape& offset, const Shape& mask) {
    return [=] { instance_of("DeformColumns").output_shapes({Shape{1, 3, 8, 8}, offset, mask}); };
  };
  EXPECT_TRUE(fails_with(shapes({2, 18, 6, 6}, {2, 9, 6, 6}), "the batch of x"));
  EXPECT_TRUE(fails_with(shapes({1, 20, 6, 6}, {1, 10, 6, 6}), "18 channels for each group"));
  EXPECT_TRUE(fails_with(shapes({1, 36, 6, 6}, {1, 18, 6, 6}), "divide into 2 groups"));
  EXPECT_TRUE(fails_with(shapes({1, 18, 6, 6}, {1, 9, 6, 5}), "mask must be [1,9,6,6]"));
}

}  // namespace
}  // namespace opgraft::op::deform_columns_test
