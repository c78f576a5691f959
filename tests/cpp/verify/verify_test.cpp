#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "opgraft/lower.hpp"
#include "verify/candidates.hpp"

namespace opgraft::test {
namespace {

Model network(const std::string& graph) { return with_weights(model_of(graph, 18)); }

Model sampler() {
  return network(
      R"(g (float[1,4,24,24] x, float[1,16,16,2] at, float[8,4,3,3] w1, float[4,8,3,3] w2) => (float[1,4,12,12] y) {
      a = Conv(x, w1)  grid = Tanh(at)  s = GridSample(a, grid)  r = Relu(s)  b = Conv(r, w2)
      y = AveragePool <kernel_shape = [3, 3]> (b) })");
}

/// As in a DETR: the best queries are gathered, and all that follows depends on their order.
Model queries() {
  return network(R"(g (float[2000,16] x, float[16,16] w1, float[16,1] w2, float[16,8] w3) => (float[300,8] y)
      <int64[1] k = {300}, int64[1] one = {1}> {
      h = MatMul(x, w1)  column = MatMul(h, w2)  score = Squeeze(column, one)  best, which = TopK(score, k)
      picked = Gather(h, which)  t = Tanh(picked)  y = MatMul(t, w3) })");
}

Model boxes() {
  return network(R"(g (float[1,600,8] x, float[8,4] w1, float[8,3] w2) => (int64[?,3] kept)
      <int64[1] most = {200}, float[1] iou = {0.3}, float[1] least = {0.5}> {
      b = MatMul(x, w1)  corners = Sigmoid(b)  l = MatMul(x, w2)  p = Sigmoid(l)  scores = Transpose <perm = [0, 2, 1]> (p)
      kept = NonMaxSuppression(corners, scores, most, iou, least) })");
}

Model detector(const std::string& threshold) {
  return network(
      R"(g (float[2,500,8] x, float[8,7] w) => (int32[2,1] n, float[2,100,4] b, float[2,100] s, int32[2,100] c) {
      l = MatMul(x, w)  rows = Sigmoid(l)
      n, b, s, c, i = opgraft.Detect <layout = "rows", num_classes = 3, max_detections = 100, score_threshold = )" +
      threshold + "> (rows) }");
}

Model deep(int layers) {
  std::string inputs;
  std::string nodes;
  for (int i = 0; i < layers; ++i) {
    inputs += fmt::format(", float[32,32] w{}", i);
    nodes += fmt::format("m{0} = MatMul(x{0}, w{0})  g{0} = Mul(m{0}, gain)  x{1} = Tanh(g{0})\n", i, i + 1);
  }
  return network(
      fmt::format("g (float[16,32] x0{}) => (float[16,32] x{}) <float gain = {{2}}> {{ {} }}", inputs, layers, nodes));
}

/// `nodes` compute y from h, which is a product and so is rounded.
Model after_product(const std::string& output, const std::string& nodes) {
  return network("g (float[1,4,64,32] x, float[32,64] w) => (" + output +
                 " y) <float c = {0.3}, float step = {0.02}, int8 zero = {0}> { h = MatMul(x, w)  " + nodes + " }");
}

testing::AssertionResult agrees(const ComparisonReport& report) {
  return report.outcome == Outcome::agrees ? testing::AssertionSuccess()
                                           : testing::AssertionFailure() << report.summary();
}

/// With TF32's rounding on top of the fault, and with half precision's.
void expect_departure(const Model& model, const Change& fault, const std::string& tensor) {
  for (const Compared& report : {compare_changed(model, both(fault, round_to_tf32)),
                                 compare_changed(model, both(fault, round_to_half), in_half())}) {
    EXPECT_EQ(report.outcome, Outcome::differs) << report.summary();
    EXPECT_EQ(report.departure.value_or(Departure()).tensor, tensor) << report.summary();
    EXPECT_LE(report.rebuilds, 3);
  }
}

TEST(Verify, ACloseCandidateIsNotBuiltAgain) {
  const Compared report = compare_changed(sampler(), [](Model& model) { to_fp16(model); }, in_half());
  EXPECT_TRUE(agrees(report));
  EXPECT_EQ(report.rebuilds, 0);
  EXPECT_EQ(report.precision, "float16");
  EXPECT_GT(report.outputs.at(0).error, 0);
}

TEST(Verify, AFewSensitiveElementsCostNoBuildAndHideNoFault) {
  const Model model = after_product("float[1,4,64,64]", "d = Sub(h, c)  y = Reciprocal(d)");
  const Compared report = compare_changed(model, round_to_tf32);
  EXPECT_TRUE(agrees(report));
  EXPECT_GT(report.outputs.at(0).error, 10);
  EXPECT_EQ(report.rebuilds, 0);
  expect_departure(model, replacing("d", "Add"), "d");
}

TEST(Verify, NamesTheFirstWrongTensorWithItsNodeAndModule) {
  Model model = sampler();
  writer_of(model, "s").name = "/head/warp/GridSample";
  const Compared report = compare_changed(model, setting("s", "mode", "nearest"));
  EXPECT_EQ(report.rebuilds, 1);
  EXPECT_TRUE(mentions({report.summary()},
                       "'s' from the GridSample node '/head/warp/GridSample' in the module head.warp is off by"));
  const auto json = nlohmann::json::parse(report.to_json());
  EXPECT_EQ(json["outcome"], "differs");
  EXPECT_EQ(json["outputs"][0]["agrees"], false);
  EXPECT_EQ(json["departure"]["module"], "head.warp");
  EXPECT_GT(json["departure"]["error"], 0.5);
}

TEST(Verify, FindsTheFaultsThatParsersHave) {
  expect_departure(sampler(), setting("s", "mode", "nearest"), "s");
  expect_departure(sampler(), setting("s", "align_corners", std::int64_t{1}), "s");
  expect_departure(
      network(R"(g (float[8,8,8] x) => (float[8,8] y) <int64[1] first = {0}, int64[1] last = {2}> {
                       a = Tanh(x)  m = ReduceMean <keepdims = 0> (a, last)  y = Exp(m) })"),
      [](Model& model) {
        model.graph.initializers.push_back({"other", Constant::list(Ints{1})});
        writer_of(model, "m").inputs[1] = "other";
      },
      "m");
  expect_departure(network(R"(g (float[8,4] x, int64[20,4] at, float[20,4] u) => (float[8,4] y) {
                       s = ScatterElements <reduction = "add"> (x, at, u)  y = Tanh(s) })"),
                   setting("s", "reduction", "none"), "s");
  expect_departure(network(R"(g (float[1,1,32,32] x) => (float[1,1,8,8] y) <int64[4] size = {1, 1, 8, 8}> {
                       r = Resize <mode = "linear", antialias = 1> (x, , , size)  y = Sigmoid(r) })"),
                   setting("r", "antialias", std::int64_t{0}), "r");
}

TEST(Verify, FindsFaultsBeforeAtAndBehindNearTies) {
  expect_departure(queries(), setting("which", "largest", std::int64_t{0}), "which");
  expect_departure(queries(), replacing("t", "Softsign"), "t");
  expect_departure(boxes(), replacing("p", "HardSigmoid"), "p");
  expect_departure(boxes(), setting("kept", "center_point_box", std::int64_t{1}), "kept");
  expect_departure(detector("0.6"), setting("n", "iou_threshold", 0.1F), "n");
  expect_departure(after_product("float[1,4,64,64]", "f = Floor(h)  y = Add(f, h)"), replacing("f", "Round"), "f");
  expect_departure(after_product("int64[1,4,64,1]", "y = ArgMax <axis = 3> (h)"), replacing("y", "ArgMin"), "y");
}

TEST(Verify, ADetectorThatFindsNothingIsJudgedByWhatItsNmsReads) {
  EXPECT_TRUE(agrees(compare_changed(detector("0.9999"), round_to_half, in_half())));
  expect_departure(detector("0.9999"), [](Model& model) { writer_of(model, "rows").op_type = "Softmax"; }, "rows");
}

TEST(Verify, NarrowsDownAModelWithTooManyTensorsToShowAtOnce) {
  expect_departure(deep(90), replacing("x71", "Softsign"), "x71");
}

TEST(Verify, OverflowInHalfPrecisionIsAFault) {
  const Model model = network(R"(g (float[4,64] x) => (float[4,64] y) <float big = {300}> {
      a = Mul(x, big)  square = Mul(a, a)  root = Sqrt(square)  y = Div(root, big) })");
  const Compared report = compare_changed(model, round_to_half, in_half());
  EXPECT_EQ(report.departure.value_or(Departure()).tensor, "square") << report.summary();
  EXPECT_TRUE(agrees(compare_changed(model, [](Model& built) { to_fp16(built); }, in_half())));
}

TEST(Verify, AWrongShapeIsFoundAlthoughItStopsTheReference) {
  const Model model = network(
      R"(g (float[4,6] x) => (float[?,?] y) { a = Tanh(x)  t = Transpose <perm = [0, 1]> (a)  y = Add(t, x) })");
  const auto turn = [](Model& built) {
    writer_of(built, "t").set("perm", Ints{1, 0});
    writer_of(built, "y").inputs[1] = "t";
    built.graph.values.clear();
    for (ValueInfo& output : built.graph.outputs) output.shape.reset();
  };
  EXPECT_TRUE(
      mentions({compare_changed(model, turn).summary()}, "'t' from the Transpose node has the shape [6,4], not [4,6]"));
}

TEST(Verify, AFaultThatVanishesWithMoreOutputsStillFails) {
  for (const auto& [model, tensor] : {std::pair(sampler(), "r"), std::pair(queries(), "t")}) {
    const Compared report = compare_changed(model, [name = tensor](Model& built) {
      if (built.graph.outputs.size() == 1) replacing(name, "Abs")(built);
    });
    EXPECT_EQ(report.outcome, Outcome::differs);
    EXPECT_TRUE(mentions(report.notes, "vanishes"));
  }
}

TEST(Verify, BlamesNoNodeForAnEngineOfAnotherModel) {
  const Model model = sampler();
  Model other = model;
  replacing("r", "Abs")(other);
  const verify::Candidate foreign{.run = verify::open_reference(other, {}),
                                  .rebuild = [](const Model& shown) { return verify::open_reference(shown, {}); },
                                  .is_reproducible = false};
  const auto trials = verify::plan_trials(model.graph.required_inputs(), std::vector<Profile>(1), {}, {});
  const ComparisonReport report = verify::verify(model, foreign, trials, {});
  EXPECT_EQ(report.outcome, Outcome::differs);
  EXPECT_FALSE(report.departure);
  EXPECT_TRUE(mentions({report.summary()}, "the output 'y' is off by"));
}

TEST(Verify, OutputsDecideWhenInnerTensorsCannotBeBuilt) {
  const auto only_once = [](const Model& built) {
    if (built.graph.outputs.size() > 1) throw Error("out of memory");
  };
  const Compared wrong = compare_changed(sampler(), both(only_once, setting("s", "mode", "nearest")));
  EXPECT_EQ(wrong.outcome, Outcome::differs);
  EXPECT_TRUE(mentions(wrong.notes, "out of memory"));
  EXPECT_TRUE(agrees(compare_changed(queries(), both(only_once, round_to_half), in_half())));
}

TEST(Verify, TolerancesFollowThePrecision) {
  const Model model = network("g (float[100] x) => (float[100] y) { y = LeakyRelu <alpha = 0.5> (x) }");
  EXPECT_EQ(compare_changed(model, setting("y", "alpha", 0.503F)).outcome, Outcome::differs);
  EXPECT_TRUE(agrees(compare_changed(model, setting("y", "alpha", 0.503F), in_half())));
  Model half = sampler();
  to_fp16(half);
  EXPECT_EQ(compare_changed(half, unchanged).precision, "float16");
  EXPECT_EQ(compare_changed(half, replacing("r", "Abs")).departure.value_or(Departure()).tensor, "r");
}

TEST(Verify, RoundingIsNoDifferenceWhateverAmplifiesIt) {
  const std::string same = "float[1,4,64,64]";
  const std::vector<Model> models{
      sampler(),
      queries(),
      boxes(),
      detector("0.6"),
      deep(40),
      after_product(same, "y = Tan(h)"),
      after_product(same, "d = Sub(h, c)  y = Reciprocal(d)"),
      after_product(same, "a = Abs(h)  y = Log(a)"),
      after_product(same, "y = Sqrt(h)"),
      after_product("float[1,4,64,1]",
                    "n = MeanVarianceNormalization <axes = [3]> (h)  last = Constant <value_ints = [3]> ()  y = "
                    "ReduceSum(n, last)"),
      after_product("float[1,4]", "d = Mul(h, c)  y = Det(d)"),
      after_product(same, "d = Div(h, c)  y = Round(d)"),
      after_product("int32[1,4,64,64]", "d = Div(h, step)  y = Cast <to = 6> (d)"),
      after_product("int64[4,?]", "g = Greater(h, c)  y = NonZero(g)"),
      after_product(same, "y = Hardmax(h)"),
      after_product("int64[1,4,64,1]", "s = Tanh(h)  y = ArgMax <axis = 3> (s)"),
      after_product("int64[1,4,62,62]", "s = Tanh(h)  m, y = MaxPool <kernel_shape = [3, 3]> (s)"),
      after_product("int64[1,4,62,62]", "s = Tanh(h)  m, y = MaxPool <kernel_shape = [3, 3], storage_order = 1> (s)"),
      after_product(
          "float[1,4,64,32]",
          "q = QuantizeLinear(h, step, zero)  d = DequantizeLinear(q, step, zero)  t = Transpose(w)  y = MatMul(d, t)"),
      network(
          R"(g (float[1,2,40,40] x, float[1,50,50,2] at) => (float[1,2,50,50] y) { grid = Tanh(at)  y = GridSample <mode = "nearest"> (x, grid) })"),
  };
  for (std::size_t i = 0; i < models.size(); ++i) {
    EXPECT_TRUE(agrees(compare_changed(models[i], round_to_half, in_half(i)))) << "model " << i;
    EXPECT_TRUE(agrees(compare_changed(models[i], round_to_tf32))) << "model " << i << " in TF32";
  }
}

TEST(Verify, AnyOfTheUpdatesMayWinWhereAScatterRepeatsAnIndex) {
  const auto backwards = [](Model& model) {
    GraphBuilder graph(model);
    const auto list = [&](std::int64_t value) { return graph.constant(Constant::list(Ints{value})); };
    for (const std::size_t input : {1, 2}) {
      std::string& name = writer_of(model, "s").inputs[input];
      name = graph.add("Slice", {name, list(-1), list(-100), list(0), list(-1)});
    }
    clean_up(model);
  };
  for (const std::string scatter : {"int64[20,4] at) => (float[8,4] y) { s = ScatterElements",
                                    "int64[20,1] at) => (float[8,4] y) { s = ScatterND"}) {
    const Model model = network("g (float[8,4] x, float[20,4] u, " + scatter + "(x, at, u)  y = Tanh(s) }");
    const Compared report = compare_changed(model, backwards);
    EXPECT_TRUE(agrees(report));
    EXPECT_GT(report.outputs.at(0).error, 0.1);
    expect_departure(model, setting("s", "reduction", "add"), "s");
  }
}

TEST(Verify, WhatCannotBeComparedIsSkippedWithItsReason) {
  const verify::Candidate unused;
  const std::vector<verify::Trial> trials{{.given = {}, .seeded = {{"x", {4}}}}};
  const auto unknown =
      verify::verify(network("g (float[4] x) => (float[4] y) { y = acme.Secret(x) }"), unused, trials, {});
  EXPECT_EQ(unknown.outcome, Outcome::skipped);
  EXPECT_TRUE(mentions(unknown.notes, "Secret"));

  const std::string noise = "{ n = RandomNormalLike <seed = 1.0> (x)  y = Add(x, n)  z = Tanh(x) }";
  const Change reseed = setting("n", "seed", 2.F);
  EXPECT_EQ(compare_changed(network("g (float[4] x) => (float[4] y) " + noise), reseed).outcome, Outcome::skipped);
  const Model partly = network("g (float[4] x) => (float[4] y, float[4] z) " + noise);
  EXPECT_TRUE(agrees(compare_changed(partly, reseed)));
  expect_departure(partly, both(reseed, replacing("z", "Sigmoid")), "z");
}

TEST(Verify, ADynamicallyQuantisedModelIsComparedWithItsFloatForm) {
  const Model model =
      network(R"(g (float[64,2] x) => (float[64,2] y) <int8[2,2] k = {1, -2, 3, 4}, float unit = {0.5}> {
      q, step, zero = DynamicQuantizeLinear(x)  sums = MatMulInteger(q, k, zero)  real = Cast <to = 1> (sums)
      scale = Mul(step, unit)  y = Mul(real, scale) })");
  const Compared report = compare_changed(model, [](Model& built) { built = float_form(built); });
  EXPECT_TRUE(agrees(report));
  EXPECT_EQ(report.outputs.at(0).error, 0);
  EXPECT_EQ(compare_changed(model, unchanged).outcome, Outcome::differs);
}

/// A value that rounds the other way in one layer moves many in the next, until the two differ as both do from floats.
TEST(Verify, Int8LayersMayRoundApartButNotClip) {
  constexpr int layers = 12;
  std::string inputs;
  std::string nodes;
  for (int i = 0; i < layers; ++i) {
    inputs += fmt::format(", float[16,16,3,3] w{}", i);
    nodes += fmt::format(R"(q{0} = QuantizeLinear(x{0}, step, zero)  d{0} = DequantizeLinear(q{0}, step, zero)
        c{0} = Conv <pads = [1, 1, 1, 1]> (d{0}, w{0})  g{0} = Mul(c{0}, gain)  s{0} = Sigmoid(g{0})  x{1} = Mul(g{0}, s{0})
        )",
                         i, i + 1);
  }
  const Model model = network(fmt::format(R"(g (float[1,16,24,24] x0{}) => (float[1,16,24,24] x{})
      <float step = {{0.06}}, float gain = {{1.7}}, int8 zero = {{0}}> {{ {} }})",
                                          inputs, layers, nodes));
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    const Compared report = compare_changed(model, [](Model& built) { to_fp16(built); }, in_half(seed));
    EXPECT_TRUE(agrees(report));
    EXPECT_EQ(report.precision, "int8");
  }
  const auto clipping = [](Model& built) {
    const std::string narrow = GraphBuilder(built).constant(Constant::scalar(0.006F));
    writer_of(built, "q6").inputs[1] = writer_of(built, "d6").inputs[1] = narrow;
  };
  EXPECT_EQ(compare_changed(model, clipping).outcome, Outcome::differs);
}

TEST(Verify, TriesTheSmallestShapesToo) {
  const Model model = network("g (float[n,4] x) => (float[n,4] y) { y = Softmax <axis = 0> (x) }");
  CompareOptions options;
  options.build.profiles = {{{"x", {{1, 4}, {4, 4}, {8, 4}}}}};
  const auto run = verify::open_reference(model, {});
  const auto wrong_for_one = [&](const Tensors& inputs) {
    return inputs.at("x").dims()[0] == 1 ? Tensors{{"y", inputs.at("x")}} : run(inputs);
  };
  const auto trials = verify::plan_trials(model.graph.inputs, options.build.profiles, {}, options);
  EXPECT_EQ(trials.size(), 2);
  EXPECT_EQ(verify::verify(model, {wrong_for_one, {}}, trials, {}).outcome, Outcome::differs);
}

}  // namespace
}  // namespace opgraft::test
