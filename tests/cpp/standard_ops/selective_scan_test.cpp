#include "arrays.hpp"

namespace opgraft::op::selective_scan_test {
namespace {

constexpr std::array types{Type::float32, Type::float16, Type::bfloat16};

double factor(const Array& projection, Int channels, Int batch, Int channel, Int state, Int time) {
  const Shape& shape = projection.tensor.shape;
  if (shape.size() == 2) return at(projection, {channel, state});
  if (shape.size() == 3) return at(projection, {batch, state, time});
  return at(projection, {batch, channel / (channels / shape[1]), state, time});
}

/// The inputs are u, delta, a, b, c and some of d, delta_bias, z.
std::vector<Array> recurrence(const std::vector<Array>& in, bool softplus) {
  const Shape& shape = in[0].tensor.shape;
  Array y{in[0].tensor};
  Array last{{Type::float32, {shape[0], shape[1], in[2].tensor.shape[1]}}};
  for_each_index({shape[0], shape[1]}, [&](const Index& row) {
    const Int d = row[1];
    Numbers h(in[2].tensor.shape[1]);
    for (Int t = 0; t < shape[2]; ++t) {
      const Index place{row[0], d, t};
      const double u = at(in[0], place);
      double step = at(in[1], place) + (in.size() > 6 ? in[6].values[d] : 0);
      if (softplus && step <= 20) step = std::log1p(std::exp(step));
      double sum = in.size() > 5 ? in[5].values[d] * u : 0;
      for (Int n = 0; n < std::ssize(h); ++n) {
        h[n] = (std::exp(step * at(in[2], {d, n})) * h[n]) + (step * factor(in[3], shape[1], row[0], d, n, t) * u);
        sum += factor(in[4], shape[1], row[0], d, n, t) * h[n];
      }
      y.values.push_back(in.size() > 7 ? sum * at(in[7], place) / (1 + std::exp(-at(in[7], place))) : sum);
    }
    last.values.insert(last.values.end(), h.begin(), h.end());
  });
  return {y, last};
}

class SelectiveScan : public StandardOperator {
 protected:
  std::vector<Array> inputs(Type type, const Shape& shape, Int states, bool softplus) {
    const auto projection = [&] {
      const Int groups = shape[1] % 2 == 0 ? 2 : shape[1];
      const std::array forms{Shape{shape[1], states}, Shape{shape[0], states, shape[2]},
                             Shape{shape[0], groups, states, shape[2]}};
      return chance.uniform(type, chance.among(forms), -1, 1);
    };
    return {chance.uniform(type, shape, -1, 1),
            chance.uniform(type, shape, softplus ? -8 : 0, softplus ? 1 : 0.2),
            chance.uniform(Type::float32, {shape[1], states}, -1, -0.02),
            projection(),
            projection(),
            chance.uniform(Type::float32, {shape[1]}, -1, 1),
            chance.uniform(Type::float32, {shape[1]}, 0, 0.1),
            chance.uniform(type, shape, -2, 2)};
  }

  static void check(const std::vector<Array>& in, bool softplus, bool with_state, std::size_t misalignment = 0) {
    const Attributes attributes{{"delta_softplus", Ints{softplus}}, {"return_last_state", Ints{with_state}}};
    const auto actual = run(instance_of("SelectiveScan", attributes), device(), in, {}, {misalignment});
    const auto expected = recurrence(in, softplus);
    const Type type = in[0].tensor.type;
    ASSERT_EQ(actual.size(), with_state ? 2 : 1);
    EXPECT_TRUE(matches(actual[0], expected[0], type == Type::bfloat16 ? 0x1p-8 + 1e-5 : tolerance_of(type)));
    if (with_state) {
      EXPECT_TRUE(matches(actual[1], expected[1]));
    }
  }
};
INSTANTIATE_ON_BOTH_DEVICES(SelectiveScan);

TEST_P(SelectiveScan, MatchesTheRecurrence) {
  for (int trial = 0; trial < 90 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const bool softplus = chance.one_in(2);
    const Type type = chance.among(types);
    const Shape shape{chance.extent(2), chance.extent(6), chance.extent(70)};
    auto in = inputs(type, shape, chance.extent(5), softplus);
    in.resize(chance.between(5, 8));
    check(in, softplus, chance.one_in(2), trial % 4 == 0 ? 1 : 0);
  }
}

// A GPU gives each lane 16 steps, and a warp 512 at a time or several short rows.
TEST_P(SelectiveScan, AroundTheStepsOfAWarp) {
  for (const Shape& shape : {Shape{1, 131, 1}, Shape{2, 35, 24}, Shape{1, 9, 256}, Shape{1, 5, 257}, Shape{2, 2, 512},
                             Shape{1, 3, 513}, Shape{1, 2, 1032}, Shape{1, 1, 1600}}) {
    for (const Type type : types) check(inputs(type, shape, 3, true), true, true);
  }
  check(inputs(Type::float32, {1, 1, 520}, 256, true), true, true);
}

TEST_P(SelectiveScan, SoftplusKeepsTinyStepsAndPassesHugeOnes) {
  const Numbers deltas{-16, -9, -2.1, -2, 0, 19, 21, 200};
  const auto filled = [](const Shape& shape, double value) { return floats(shape, Numbers(count_of(shape), value)); };
  const Array ones = filled({8, 1}, 1);
  const Array y = call("SelectiveScan", {{"delta_softplus", Ints{1}}},
                       {filled({1, 8, 1}, 1), floats({1, 8, 1}, deltas), filled({8, 1}, -1), ones, ones})[0];
  for (std::size_t i = 0; i < deltas.size(); ++i) EXPECT_NEAR(y.values[i] / std::log1p(std::exp(deltas[i])), 1, 1e-5);
}

TEST(SelectiveScanShapes, ThatDoNotFitAreRefused) {
  const auto with = [](const Shape& a, const Shape& b) {
    return [=] { instance_of("SelectiveScan").output_shapes({Shape{2, 6, 9}, Shape{2, 6, 9}, a, b, a}); };
  };
  EXPECT_TRUE(fails_with(with({5, 4}, {2, 4, 9}), "a row for each channel"));
  EXPECT_TRUE(fails_with(with({6, 257}, {2, 257, 9}), "at most 256 states"));
  for (const Shape& b : {Shape{2, 4, 8}, Shape{2, 4, 4, 9}, Shape{2, 0, 4, 9}, Shape{4}}) {
    EXPECT_TRUE(fails_with(with({6, 4}, b), "b must be [D,N], [B,N,L] or [B,G,N,L]"));
  }
}

}  // namespace
}  // namespace opgraft::op::selective_scan_test
