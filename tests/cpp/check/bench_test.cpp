#include <algorithm>

#include "check/bench/grafts.hpp"
#include "check/bench/measure.hpp"
#include "opgraft/edits.hpp"
#include "opgraft/session.hpp"
#include "support/support.hpp"

namespace opgraft::test {
namespace {

Model bench_model(const std::string& text) {
  return parse_pattern(R"(<ir_version: 10, opset_import: ["" : 17, "opgraft" : 1]> g )" + text);
}

Floats only_output_of(const bench::Subject& subject) {
  const Tensors outputs = Session(std::get<Model>(subject.source), {.threads = 1}).run(subject.inputs);
  EXPECT_EQ(outputs.size(), 1);
  return outputs.begin()->second.to_vector<float>();
}

Strings operators_in(const bench::Subject& subject) {
  Strings names;
  for (const Node& node : std::get<Model>(subject.source).graph.nodes) names.push_back(node.op_type);
  return names;
}

TEST(Bench, TellsTheMedianAndThePercentiles) {
  const bench::Spread spread = bench::spread_of({10, 0, 9, 1, 8, 2, 7, 3, 6, 4, 5});
  EXPECT_EQ(std::tuple(spread.low, spread.median, spread.high), std::tuple(1., 5., 9.));
  EXPECT_EQ(bench::spread_of({1, 2}).median, 1.5);
  EXPECT_EQ(bench::spread_of({3}).high, 3);
}

TEST(Bench, KeepsTheRatioOnAMachineThatSlowsDown) {
  double slowness = 1;
  const auto costing = [&](double each) { return [&, each](int runs) { return each * runs * (slowness += 0.01); }; };
  const std::vector<bench::Stopwatch> contenders{costing(10), costing(30000)};
  const std::vector<bench::Spread> times = bench::time_in_turns(contenders, 50);
  EXPECT_NEAR(times[1].median / times[0].median, 3000, 30);
  EXPECT_GT(times[0].high, 1.3 * times[0].low);
}

TEST(Bench, ReportsEachAgainstItsBaseline) {
  const bench::Timings timings{"GPU",
                               "8.5.3",
                               {{.name = "a", .time = {8, 7, 9}},
                                {.name = "b\"\n", .time = {2, 2, 2}},
                                {.name = "c", .time = {30, 30, 30}, .is_baseline = true},
                                {.name = "d", .time = {10, 10, 10}, .layers = {{"conv", {6, 5, 7}}}}}};
  for (const char* part : {"4.00x  b", "3.00x  d", "conv"}) EXPECT_TRUE(timings.text().find(part) != std::string::npos);
  for (const char* part : {R"("speedup": 4.0)", R"("speedup": 3.0)", R"("b\"\n")", R"("p90_us": 7.0)"}) {
    EXPECT_TRUE(timings.json().find(part) != std::string::npos) << part;
  }
}

TEST(Bench, MakesAModelOfAnOperator) {
  const bench::Subject subject = bench::operator_subject("NormalizeRows N,16 16 N=1..5", {.fp16 = true});
  const auto& model = std::get<Model>(subject.source);
  EXPECT_EQ(model.graph.inputs.at(0).dims(), (Dims{5, 16}));
  EXPECT_EQ(model.graph.inputs.at(0).type, DataType::float16);
  EXPECT_EQ(only_output_of(subject).size(), 80);
  EXPECT_FALSE(only_output_of(bench::operator_subject("opgraft::NormalizeRows epsilon=0.5", {})).empty());
  EXPECT_TRUE(fails_with([] { bench::operator_subject("Nothing 3", {}); }, "no library has the operator 'Nothing'"));
  EXPECT_TRUE(fails_with([] { bench::operator_subject("NormalizeRows 4,16 15", {}); }, "NormalizeRows"));
}

TEST(Bench, SeedsTheInputsThatAreNotGiven) {
  const Model model = bench_model("(float[N,3] a, float[N,3] b) => (y) { y = Add(a, b) }");
  const Tensors given{{"a", Tensor(DataType::float32, {7, 3})}};
  EXPECT_EQ(bench::complete_inputs(model, given, {}).at("b").dims(), (Dims{7, 3}));
  const Strings shapes{"a=1x3:5x3:9x3", "b=1x3:5x3:9x3"};
  EXPECT_EQ(bench::complete_inputs(model, {}, {.profiles = parse_profiles(shapes)}).at("b").dims(), (Dims{5, 3}));
}

TEST(Bench, CutsOutAGraftAndWhatItReplaced) {
  const std::string start = "(float[N,4] x) => (y) <float[4] w = {1, 2, 3, 4}> { s = Shape(x)  r = Relu(x) ";
  const Model original =
      bench_model(start + "n = LayerNormalization<epsilon = 0.5>(r, w)  m = Reshape(n, s)  y = Neg(m) }");
  const Model grafted =
      bench_model(start + "m = opgraft.NormalizeRows<epsilon = 0.5, subtract_mean = 1>(r, w)  y = Neg(m) }");
  const Tensors inputs = bench::complete_inputs(original, {}, {});
  const Floats negated = Session(original).run(inputs).at("y").to_vector<float>();
  for (const bool fp16 : {false, true}) {
    const std::vector<bench::Subject> parts = bench::graft_subjects(original, grafted, inputs, {.fp16 = fp16});
    ASSERT_EQ(parts.size(), 2);
    if (!fp16) {
      EXPECT_EQ(operators_in(parts[0]), (Strings{"LayerNormalization", "Reshape"}));
      EXPECT_EQ(operators_in(parts[1]), Strings{"NormalizeRows"});
    }
    for (const bench::Subject& part : parts) {
      EXPECT_EQ(part.inputs.begin()->second.type(), fp16 ? DataType::float16 : DataType::float32);
      const Floats values = only_output_of(part);
      for (std::size_t i = 0; i < negated.size(); ++i) EXPECT_NEAR(values.at(i), -negated[i], 1e-2);
    }
  }
  EXPECT_TRUE(fails_with([&] { bench::graft_subjects(original, original, inputs, {}); }, "no operator replaces"));
}

}  // namespace
}  // namespace opgraft::test
