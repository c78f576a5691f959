#include "arrays.hpp"

namespace opgraft::op::deformable_attention_test {
namespace {

struct Case {
  Type type;
  Shape value;  ///< The second extent is filled in from the maps.
  Int queries;
  std::vector<std::array<Int, 2>> maps;
  Ints points;
};

class DeformableAttention : public StandardOperator {
 protected:
  /// With one axis for all of a head's points.
  std::vector<Array> inputs_of(Case& c) {
    const Type index = chance.one_in(2) ? Type::int32 : Type::int64;
    Array shapes{{index, {std::ssize(c.maps), 2}}};
    Array starts{{index, {std::ssize(c.maps)}}};
    c.value[1] = 0;
    for (const auto& [height, width] : c.maps) {
      shapes.values.insert(shapes.values.end(), {static_cast<double>(height), static_cast<double>(width)});
      starts.values.push_back(c.value[1]);
      c.value[1] += height * width;
    }
    const Int points = std::reduce(c.points.begin(), c.points.end());
    const Type coordinate = chance.one_in(2) ? Type::float32 : c.type;
    return {chance.uniform(c.type, c.value, -1, 1), shapes, starts,
            chance.uniform(coordinate, {c.value[0], c.queries, c.value[2], points, 2}, -0.3, 1.3),
            chance.uniform(c.type, {c.value[0], c.queries, c.value[2], points}, 0, 0.5)};
  }

  static Array reference(const Case& c, const std::vector<Array>& in) {
    return tabulate(c.type, {c.value[0], c.queries, c.value[2], c.value[3]}, [&](const Index& i) {
      double sum = 0;
      Int sample = offset_of(in[4].tensor.shape, {i[0], i[1], i[2], 0});
      for (std::size_t level = 0; level < c.maps.size(); ++level) {
        const auto [height, width] = c.maps[level];
        for (Int point = 0; point < c.points[level]; ++point, ++sample) {
          const double x = (in[3].values[2 * sample] * width) - 0.5;
          const double y = (in[3].values[(2 * sample) + 1] * height) - 0.5;
          for (Int row = std::max(y, 0.0); row < height && row < y + 1; ++row) {
            for (Int column = std::max(x, 0.0); column < width && column < x + 1; ++column) {
              const Int pixel = static_cast<Int>(in[2].values[level]) + (row * width) + column;
              sum += in[4].values[sample] * tent(row - y) * tent(column - x) * at(in[0], {i[0], pixel, i[2], i[3]});
            }
          }
        }
      }
      return sum;
    });
  }

  void check(Case c, double tolerance = 0) {
    const std::vector<Array> inputs = inputs_of(c);
    EXPECT_TRUE(matches(call("DeformableAttention", {{"points", c.points}}, inputs)[0], reference(c, inputs),
                        std::max(tolerance, tolerance_of(c.type))));
  }
};
INSTANTIATE_ON_BOTH_DEVICES(DeformableAttention);

TEST_P(DeformableAttention, MatchesAPlainReference) {
  for (int trial = 0; trial < 60 && !HasFailure(); ++trial) {
    Case c{chance.among(real_types),
           {chance.extent(2), 0, chance.extent(3), chance.among(Index{0, 1, 2, 5, 8, 16, 24, 32})},
           chance.extent(5)};
    for (Int level = chance.between(1, 4); level > 0; --level) {
      c.maps.push_back({chance.extent(6), chance.extent(6)});
      c.points.push_back(chance.extent(6));
    }
    check(c);
  }
}

// From 2^16 threads on, each takes all of its head's points.
TEST_P(DeformableAttention, ManyQueries) { check({Type::float16, {1, 0, 2, 1}, 33000, {{5, 7}}, {3}}); }

// In half precision, positions beyond 128 would step by an eighth of a pixel.
TEST_P(DeformableAttention, FarPixelsAreSampledAsFinelyAsNearOnes) {
  check({Type::float16, {1, 0, 1, 8}, 40, {{3, 700}}, {4}});
}

TEST_P(DeformableAttention, AnswersToNvidiasNameAndMmcvs) {
  Case c{Type::float32, {2, 0, 3, 8}, 4, {{4, 5}, {2, 3}}, {3, 3}};
  std::vector<Array> inputs = inputs_of(c);
  Array expected = reference(c, inputs);
  inputs[3].tensor.shape = {2, 4, 3, 2, 3, 2};
  inputs[4].tensor.shape = {2, 4, 3, 2, 3};
  EXPECT_TRUE(matches(call("DeformableAttention", {}, inputs)[0], expected));
  for (const int version : {1, 2}) {
    const Instance instance(find_operator("MultiscaleDeformableAttnPlugin_TRT", version), {});
    EXPECT_TRUE(matches(run(instance, device(), inputs)[0], expected));
  }
  expected.tensor.shape = {2, 4, 24};
  EXPECT_TRUE(matches(call("MMCVMultiScaleDeformableAttention", {{"im2col_step", Ints{64}}}, inputs)[0], expected));
}

TEST_P(DeformableAttention, TakesTensorsAtAnyAddress) {
  Case c{Type::float16, {1, 0, 2, 16}, 3, {{4, 5}}, {4}};
  const std::vector<Array> inputs = inputs_of(c);
  const Instance instance = instance_of("DeformableAttention", {{"points", c.points}});
  EXPECT_TRUE(matches(run(instance, device(), inputs, {}, {.misalignment = 1})[0], reference(c, inputs)));
}

TEST_P(DeformableAttention, ALevelOutsideTheValueAddsNothing) {
  const Array value = floats({1, 6, 1, 4}, Numbers(24, 1));
  const std::vector<Numbers> levels{{2, 3, 1},           {2, 3, -1},          {3, 3, 0},      {-2, -3, 0},
                                    {0x1p16, 0x1p16, 0}, {0x1p32, 0x1p32, 0}, {2, 3, 0x1p32}, {0x1p32 + 2, 3, 0}};
  for (const Numbers& level : levels) {
    const std::vector<Array> inputs{value,
                                    {{Type::int64, {1, 2}}, {level[0], level[1]}},
                                    {{Type::int64, {1}}, {level[2]}},
                                    floats({1, 1, 1, 1, 1, 2}, {0.5, 0.5}),
                                    floats({1, 1, 1, 1, 1}, {1})};
    EXPECT_EQ(call("DeformableAttention", {}, inputs)[0].values, Numbers(4, 0)) << level[0] << ' ' << level[2];
  }
}

TEST_P(DeformableAttention, WildLocationsReadNothingOutside) {
  const std::vector<Array> inputs{floats({1, 6, 1, 4}, Numbers(24, 1)), ints({1, 2}, {2, 3}), ints({1}, {0}),
                                  chance.wild({1, 200, 1, 1, 1, 2}), floats({1, 200, 1, 1, 1}, Numbers(200, 1))};
  EXPECT_TRUE(all_close(call("DeformableAttention", {}, inputs)[0].values, Numbers(800), 1.001));
}

TEST(DeformableAttentionShapes, MustAgree) {
  const auto shapes = [](const Attributes& attributes, Int levels, const Shape& locations, const Shape& weights) {
    return [=] {
      instance_of("DeformableAttention", attributes)
          .output_shapes({Shape{1, 9, 2, 4}, Shape{levels, 2}, Shape{levels}, locations, weights});
    };
  };
  EXPECT_TRUE(fails_with(shapes({}, 2, {1, 3, 2, 5, 2}, {1, 3, 2, 5}), "with the attribute points"));
  EXPECT_TRUE(fails_with(shapes({{"points", Ints{2, 2}}}, 2, {1, 3, 2, 5, 2}, {1, 3, 2, 5}), "must be [1,3,2,4]"));
  EXPECT_TRUE(fails_with(shapes({{"points", Ints{5}}}, 2, {1, 3, 2, 5, 2}, {1, 3, 2, 5}), "for 1 levels"));
  EXPECT_TRUE(fails_with(shapes({}, 2, {1, 3, 2, 2, 4, 3}, {1, 3, 2, 2, 4}), "locations must be [1,3,2,2,4,2]"));
  EXPECT_TRUE(fails_with(shapes({}, 17, {1, 3, 2, 17, 1, 2}, {1, 3, 2, 17, 1}), "the limit is 16"));
}

}  // namespace
}  // namespace opgraft::op::deformable_attention_test
