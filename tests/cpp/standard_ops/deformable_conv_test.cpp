#include "arrays.hpp"

namespace opgraft::op::deformable_conv_test {
namespace {

struct Case {
  Type type;
  Shape x;
  Shape weights;
  Int offset_groups = 1;
  Ints strides{1, 1};
  Ints pads{1, 1, 1, 1};
  Ints dilations{1, 1};

  Int groups() const { return weights[1] == 0 ? 1 : x[1] / weights[1]; }
  Int taps() const { return weights[2] * weights[3]; }
  Int extent(int i) const {
    return ((x[2 + i] + pads[i] + pads[2 + i] - (dilations[i] * (weights[2 + i] - 1)) - 1) / strides[i]) + 1;
  }
  Attributes attributes() const {
    return {{"strides", strides},
            {"pads", pads},
            {"dilations", dilations},
            {"group", Ints{groups()}},
            {"offset_group", Ints{offset_groups}}};
  }
};

/// The inputs are in ONNX's order.
Array reference(const Case& c, const std::vector<Array>& in) {
  const Int rows = c.extent(0);
  const Int columns = c.extent(1);
  const Array samples = tabulate(c.type, {c.x[0], rows, columns, c.x[1], c.taps()}, [&](const Index& i) {
    const Int field = (((i[0] * c.offset_groups) + (i[3] / (c.x[1] / c.offset_groups))) * c.taps()) + i[4];
    const auto of = [&](const Array& array, Int plane) {
      return array.values[(((plane * rows) + i[1]) * columns) + i[2]];
    };
    const Int tap_row = (i[1] * c.strides[0]) - c.pads[0] + (i[4] / c.weights[3] * c.dilations[0]);
    const Int tap_column = (i[2] * c.strides[1]) - c.pads[1] + (i[4] % c.weights[3] * c.dilations[1]);
    const double y = tap_row + of(in[2], 2 * field);
    const double x = tap_column + of(in[2], (2 * field) + 1);
    const double* plane = in[0].values.data() + (((i[0] * c.x[1]) + i[3]) * c.x[2] * c.x[3]);
    double sum = 0;
    for (Int row = std::max(y, 0.0); row < c.x[2] && row < y + 1; ++row) {
      for (Int column = std::max(x, 0.0); column < c.x[3] && column < x + 1; ++column) {
        sum += plane[(row * c.x[3]) + column] * tent(row - y) * tent(column - x);
      }
    }
    return in[4].values.empty() ? sum : sum * of(in[4], field);
  });
  const Int depth = c.weights[1] * c.taps();
  return tabulate(c.type, {c.x[0], c.weights[0], rows, columns}, [&](const Index& i) {
    const Int point = (((i[0] * rows) + i[2]) * columns) + i[3];
    const Int group = i[1] / (c.weights[0] / c.groups());
    const double* column = samples.values.data() + (((point * c.groups()) + group) * depth);
    return std::inner_product(column, column + depth, in[1].values.data() + (i[1] * depth),
                              in[3].values.empty() ? 0.0 : in[3].values[i[1]]);
  });
}

class DeformableConv : public StandardOperator {
 protected:
  std::vector<Array> inputs_of(const Case& c, bool has_bias = true, bool has_mask = true) {
    const Shape per_tap{c.x[0], c.offset_groups * c.taps(), c.extent(0), c.extent(1)};
    const double reach = 1 / std::sqrt((c.weights[1] * c.taps()) + 1.0);
    const Type coordinate = chance.one_in(2) ? Type::float32 : c.type;
    return {chance.uniform(c.type, c.x, -1, 1), chance.uniform(c.type, c.weights, -reach, reach),
            chance.multiples(coordinate, {per_tap[0], 2 * per_tap[1], per_tap[2], per_tap[3]}, 0x1p-4, -2, 2),
            has_bias ? chance.uniform(c.type, {c.weights[0]}, -1, 1) : Array{},
            has_mask ? chance.uniform(c.type, per_tap, -1, 1) : Array{}};
  }

  void check(const Case& c) {
    const std::vector<Array> inputs = inputs_of(c, chance.one_in(2), chance.one_in(2));
    EXPECT_TRUE(matches(call("DeformableConv", c.attributes(), inputs)[0], reference(c, inputs)))
        << to_string(c.x) << to_string(c.weights) << " in " << c.offset_groups << " offset groups";
  }
};
INSTANTIATE_ON_BOTH_DEVICES(DeformableConv);

TEST_P(DeformableConv, MatchesAPlainReference) {
  for (int trial = 0; trial < 60 && !HasFailure(); ++trial) {
    const Int groups = chance.between(1, 3);
    const Int offset_groups = chance.between(1, 3);
    const Int channels = std::lcm(groups, offset_groups) * chance.among(Index{1, 1, 2, 3, 8, 9});
    const auto pad = [&] { return chance.between(0, 2); };
    const auto step = [&] { return chance.between(1, 2); };
    check({chance.among(real_types),
           {chance.extent(2), channels, chance.between(5, 7), chance.between(5, 7)},
           {groups * chance.extent(5), channels / groups, chance.between(1, 3), chance.between(1, 3)},
           offset_groups,
           {step(), step()},
           {pad(), pad(), pad(), pad()},
           {step(), step()}});
  }
}

TEST_P(DeformableConv, CoversEveryWayOfTiling) {
  for (const Type type : real_types) {
    check({type, {2, 64, 6, 7}, {20, 64, 3, 3}, 2});   // Blocks share the depth, and a tile spans two images.
    check({type, {1, 16, 4, 5}, {290, 16, 3, 3}});     // Two strips a warp, and two tiles of outputs.
    check({type, {1, 32, 4, 5}, {140, 16, 2, 3}, 4});  // Groups end within a strip.
    check({type, {2, 6, 4, 5}, {6, 1, 3, 3}, 3});      // Depthwise.
    check({type, {1, 3, 100, 100}, {3, 3, 1, 1}});     // Tiles between the least and the largest, on an H100.
    check({type, {1, 0, 4, 5}, {3, 0, 3, 3}});
  }
}

TEST_P(DeformableConv, ReadsChannelsLast) {
  for (const Int channels : {16, 12}) {
    const Case c{Type::float16, {2, channels, 4, 5}, {7, channels, 3, 3}};
    std::vector<Array> inputs = inputs_of(c);
    const Array expected = reference(c, inputs);
    inputs[0].values = tabulate(c.type, {2, 4, 5, 16}, [&](const Index& i) {
                         return i[3] < channels ? at(inputs[0], {i[0], i[3], i[1], i[2]}) : NAN;
                       }).values;
    inputs[0].tensor.format = Format::hwc8;
    EXPECT_TRUE(matches(call("DeformableConv", c.attributes(), inputs)[0], expected));
  }
}

// The originals read each pair as (width, height), and MMDeploy's takes the padding's height for its width too.
TEST_P(DeformableConv, AnswersToTheOriginalsNamesWithHeightFirst) {
  const Case c{Type::float32, {33, 4, 5, 6}, {2, 2, 2, 3}, 2, {2, 1}, {1, 2, 1, 2}, {1, 2}};
  const auto spelled = [&](const char* groups, const char* offset_groups, const Ints& padding) {
    return Attributes{{"stride", c.strides},
                      {"padding", padding},
                      {"dilation", c.dilations},
                      {groups, Ints{2}},
                      {offset_groups, Ints{2}}};
  };
  std::vector<Array> in = inputs_of(c, false, false);
  EXPECT_TRUE(
      matches(call("MMCVDeformConv2d", spelled("groups", "deform_groups", {1, 1, 2, 2}), {in[0], in[2], in[1]})[0],
              reference(c, in)));
  in = inputs_of(c);
  const Array expected = reference(c, in);
  in = {in[0], in[2], in[4], in[1], in[3]};
  EXPECT_TRUE(matches(call("MMCVModulatedDeformConv2d", spelled("groups", "deform_groups", {1, 2}), in)[0], expected));
  EXPECT_TRUE(matches(call("ModulatedDeformConv2d", spelled("group", "deformable_group", {1, 2}), in)[0], expected));
}

TEST_P(DeformableConv, WildOffsetsReadNothingOutside) {
  for (const Int outputs : {1, 4}) {
    const Numbers y = call("DeformableConv", {},
                           {floats({1, 1, 8, 8}, Numbers(64, 1)), floats({outputs, 1, 1, 1}, Numbers(outputs, 1)),
                            chance.wild({1, 2, 8, 8})})[0]
                          .values;
    EXPECT_TRUE(all_close(y, Numbers(y.size()), 1.001));
  }
}

TEST(DeformableConvShapes, MustAgree) {
  const auto shapes = [](const Attributes& attributes, const Shape& weights, const Shape& offset) {
    return [=] { instance_of("DeformableConv", attributes).output_shapes({Shape{1, 4, 8, 8}, weights, offset}); };
  };
  EXPECT_TRUE(fails_with(shapes({}, {2, 2, 3, 3}, {1, 18, 6, 6}), "do not make 1 groups"));
  EXPECT_TRUE(fails_with(shapes({{"offset_group", Ints{3}}}, {2, 4, 3, 3}, {1, 54, 6, 6}), "into 3 offset groups"));
  EXPECT_TRUE(fails_with(shapes({}, {2, 4, 3, 3}, {1, 18, 8, 8}), "offset must be [1,18,6,6]"));
  EXPECT_TRUE(fails_with(shapes({}, {2, 4, 9, 3}, {1, 54, 0, 6}), "smaller than the kernel"));
  EXPECT_TRUE(fails_with([] { instance_of("MMCVDeformConv2d", {{"padding", Ints{1, 2, 1, 2}}}); }, "padding must be"));
}

}  // namespace
}  // namespace opgraft::op::deformable_conv_test
