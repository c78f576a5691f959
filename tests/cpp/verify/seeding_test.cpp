#include <cmath>
#include <set>

#include "verify/candidates.hpp"
#include "verify/envelope.hpp"

namespace opgraft::test {
namespace {

verify::Sample sample_of(const std::string& graph, const CompareOptions& options = {}) {
  Model model = model_of(graph);
  tidy(model);
  const auto trials = verify::plan_trials(model.graph.inputs, std::vector<Profile>(1), {}, options);
  return verify::draw_sample(verify::Anatomy(model), trials.at(0), verify::open_reference(model, {}),
                             verify::Precision::float32);
}

std::set<double> values_in(const Tensor& tensor) {
  const std::vector<double> values = tensor.to_vector<double>();
  return {values.begin(), values.end()};
}

TEST(Seeding, IntegersSuitWhatReadsThem) {
  const Tensors inputs = sample_of(R"(g (float[300,2] words, float[2,2] kinds, int64[500] ids, int64[500] types,
      int64[500] attention_mask, int32[500] n, int32[500] d) => (float[500,2] y, int64[500] m, int32[500] q) {
      narrow = Cast <to = 6> (ids)  a = Gather(words, narrow)  b = Gather(kinds, types)  y = Add(a, b)
      m = Neg(attention_mask)  q = Mod(n, d) })")
                             .inputs;
  EXPECT_GT(values_in(inputs.at("ids")).size(), 200);
  EXPECT_EQ(values_in(inputs.at("types")), (std::set<double>{0, 1}));
  EXPECT_EQ(values_in(inputs.at("attention_mask")), (std::set<double>{0, 1}));
  EXPECT_EQ(*values_in(inputs.at("d")).begin(), 1);
}

TEST(Seeding, NarrowsItsRangesUntilTheReferenceRunsAndStaysFinite) {
  const verify::Sample sample =
      sample_of(R"(g (float[50] x, int64[50] i) => (float[50] y) <int64 two = {2}, float[5] table = {1, 2, 3, 4, 5}> {
      twice = Mul(i, two)  t = Gather(table, twice)  a = Acosh(x)  y = Add(a, t) })");
  EXPECT_EQ(values_in(sample.inputs.at("i")), (std::set<double>{1, 2}));
  EXPECT_TRUE(std::ranges::all_of(sample.expected.at("y").values<float>(), [](float y) { return std::isfinite(y); }));
}

TEST(Seeding, FillsInAroundGivenInputsAndFollowsTheSeed) {
  const std::string graph = "g (float[n,3] a, float[n,1] b) => (float[n,3] y) { y = Add(a, b) }";
  CompareOptions options;
  options.inputs["a"] = Tensor(DataType::float32, {5, 3});
  const Tensor first = sample_of(graph, options).inputs.at("b");
  EXPECT_EQ(first.dims(), (Dims{5, 1}));
  EXPECT_EQ(values_in(sample_of(graph, options).inputs.at("b")), values_in(first));
  options.seed = 1;
  EXPECT_NE(values_in(sample_of(graph, options).inputs.at("b")), values_in(first));
}

TEST(Trials, AnInputThatDecidesAShapeKeepsToItsRange) {
  const Model model = model_of("g (float[24] x, int64[2] size) => (float[?,?] y) { y = Reshape(x, size) }");
  CompareOptions options;
  options.build.value_ranges["size"] = {{-1, 2}, {-1, 4}, {-1, 8}};
  const auto trials =
      verify::plan_trials(model.graph.inputs, std::vector<Profile>(1), options.build.value_ranges, options);
  ASSERT_EQ(trials.size(), 2);
  EXPECT_EQ(trials[0].given.at("size").to_vector<std::int64_t>(), (Ints{-1, 4}));
  EXPECT_EQ(trials[1].given.at("size").to_vector<std::int64_t>(), (Ints{-1, 2}));
  EXPECT_EQ(compare_changed(model, unchanged, options).outcome, Outcome::agrees);
}

TEST(Trials, ALargeBatchIsCutWithinItsProfile) {
  const Model model = model_of("g (float[n,1000000] x, float[n] z) => (float[n] y) { y = Neg(z) }");
  const auto batches = [&](std::int64_t least, std::int64_t best) {
    const std::vector<Profile> profiles{
        {{"x", {{least, 1000000}, {best, 1000000}, {64, 1000000}}}, {"z", {{least}, {best}, {64}}}}};
    const verify::Trial trial = verify::plan_trials(model.graph.inputs, profiles, {}, {}).at(0);
    return Ints{trial.seeded.at("x")[0], trial.seeded.at("z")[0]};
  };
  EXPECT_EQ(batches(1, 4), (Ints{4, 4}));
  EXPECT_EQ(batches(1, 32), (Ints{2, 2}));
  EXPECT_EQ(batches(8, 32), (Ints{8, 8}));
}

TEST(Envelope, AHugeTensorIsSampledInEveryColumn) {
  Tensor huge(DataType::uint8, {1 << 22, 6});
  EXPECT_EQ(verify::judged_values(huge).size(), (huge.size() + 4) / 5);
  const std::span<std::uint8_t> values = huge.values<std::uint8_t>();
  for (std::size_t i = 0; i < 60; ++i) values[i] = i % 6;
  const std::vector<double> sample = verify::judged_values(huge);
  EXPECT_EQ(std::set(sample.begin(), sample.begin() + 12).size(), 6);
}

}  // namespace
}  // namespace opgraft::test
