#include "graph/models.hpp"

namespace opgraft::test {
namespace {

/// A model of inputs a and b, and the constants one and two.
Model model_with(const std::string& nodes, const std::string& outputs = "y") {
  return model_of("g (float[2,3] a, float[2,3] b, float[3] row) => (" + outputs +
                  ") <float one = {1}, float two = {2}, float negative = {-1}> {" + nodes + "}");
}

EditReport collapse_sums(Model& model) {
  const Model pattern = parse_pattern("p (a, b, alpha) => (y) { s = Add(a, b) y = Add(s, alpha) }");
  return collapse(model, {.target = {"Test_Add_TRT"}, .pattern = pattern, .lift = {{"alpha", "alpha"}}});
}

EditReport collapse_to_fused(Model& model, const char* pattern) {
  return collapse(model, {.target = {"acme::Fused"}, .pattern = parse_pattern(pattern)});
}

TEST(CollapsePattern, ReplacesEachMatchInEitherOperandOrder) {
  Model model = model_with("s = Add(a, b) t = Add(s, one) u = Add(t, b) y = Add(two, u)");
  EXPECT_TRUE(mentions(collapse_sums(model).changes, "2 matches"));
  ASSERT_EQ(op_types(model.graph), "Test_Add_TRT Test_Add_TRT");
  EXPECT_EQ(model.graph.nodes[0].get<float>("alpha"), 1.F);
  EXPECT_EQ(model.graph.nodes[1].get<float>("alpha"), 2.F);
  EXPECT_EQ(model.graph.nodes[1].inputs, (Strings{"t", "b"}));
  EXPECT_TRUE(model.graph.initializers.empty());
}

TEST(CollapsePattern, LeavesAMatchAloneWithTheReason) {
  const auto reason = [](const char* nodes, const char* outputs = "y") {
    Model model = model_with(nodes, outputs);
    const EditReport report = collapse_sums(model);
    EXPECT_TRUE(report.changes.empty());
    return report.warnings;
  };
  EXPECT_TRUE(mentions(reason("s = Add(a, b) t = Add(s, one) y = Mul(s, t)"), "'s' is also used by the Mul node"));
  EXPECT_TRUE(mentions(reason("s = Add(a, b) y = Add(s, one)", "y, s"), "'s' is also an output"));
  EXPECT_TRUE(mentions(reason("s = Add(a, b) y = Add(s, a)"), "'a' is not a constant"));
  EXPECT_TRUE(mentions(reason("s = Add(a, b) y = Add(s, negative)"), "alpha"));
  EXPECT_TRUE(mentions(reason("s = Add(a, row) y = Add(s, one)"), "same rank"));
  EXPECT_TRUE(mentions(reason("s = Sub(a, b) y = Add(s, one)"), "matches nowhere"));
}

TEST(CollapsePattern, SkipsAMatchThatOverlapsAnother) {
  Model model = model_with("s = Add(a, b) t = Add(s, one) y = Add(t, two)");
  EXPECT_TRUE(mentions(collapse_sums(model).warnings, "overlaps"));
  EXPECT_EQ(op_types(model.graph), "Test_Add_TRT Add");
}

TEST(CollapsePattern, ComparesConstantsAndAttributes) {
  const char* pattern = "p (x) => (y) <float c = {2}> { t = LeakyRelu(x) y = Mul(t, c) }";
  Model same = model_with("t = LeakyRelu<alpha = 0.01>(a) y = Mul(t, two)");
  collapse_to_fused(same, pattern);
  EXPECT_EQ(op_types(same.graph), "Fused");
  EXPECT_EQ(declaration(same, "y"), "float32[2,3]");

  Model other_constant = model_with("t = LeakyRelu(a) y = Mul(t, one)");
  EXPECT_TRUE(mentions(collapse_to_fused(other_constant, pattern).warnings, "constant 'one' differs"));
  Model other_slope = model_with("t = LeakyRelu<alpha = 0.5>(a) y = Mul(t, two)");
  EXPECT_TRUE(mentions(collapse_to_fused(other_slope, pattern).warnings, "attribute 'alpha'"));
  collapse_to_fused(other_slope,
                    "p (x) => (y) <float c = {2}> { t = LeakyRelu<alpha: float = @slope>(x) y = Mul(t, c) }");
  EXPECT_EQ(other_slope.graph.nodes.at(0).get<float>("slope"), 0.5F);
}

TEST(CollapsePattern, ARepeatedNameIsOneTensor) {
  const char* silu = "p (x) => (y) { s = Sigmoid(x) y = Mul(x, s) }";
  Model model = model_with("s = Sigmoid(a) t = Mul(s, a) u = Sigmoid(t) y = Mul(u, b)");
  collapse_to_fused(model, silu);
  EXPECT_EQ(op_types(model.graph), "Fused Sigmoid Mul");
}

TEST(CollapsePattern, MatchesSeveralOutputsUnlessThatMakesACycle) {
  const char* pattern = "p (x, w) => (s, c) { s = Sin(x) c = Mul(x, w) }";
  Model model = model_with("s = Sin(a) n = Neg(s) c = Mul(a, b) y = Sub(n, c)");
  collapse_to_fused(model, pattern);
  EXPECT_EQ(op_types(model.graph), "Fused Neg Sub");
  Model cyclic = model_with("s = Sin(a) n = Neg(s) y = Mul(a, n)");
  EXPECT_TRUE(mentions(collapse_to_fused(cyclic, pattern).warnings, "'n' is computed from one of its own values"));
}

TEST(CollapsePattern, WorksInsideASubgraphWithOuterConstants) {
  Model model = model_with(R"(flag = Cast<to = 9>(one)
    y = If(flag) <then_branch = yes () => (float[2,3] t) { s = Add(a, b) t = Add(s, two) },
                  else_branch = no () => (float[2,3] e) { e = Neg(a) }>)");
  collapse_sums(model);
  EXPECT_EQ(op_types(model.graph.nodes.back().find("then_branch")->graphs[0]), "Test_Add_TRT");
  EXPECT_EQ(model.graph.initializers.size(), 1);
}

TEST(CollapsePattern, RefusesAPatternThatCannotWork) {
  Model model = model_with("y = Neg(a)");
  const auto refuses = [&](const std::string& pattern, const char* cause) {
    return fails_with([&] { collapse_to_fused(model, pattern.c_str()); }, cause);
  };
  EXPECT_TRUE(refuses("p (x) => (y) { y = Neg(x", "not valid ONNX text"));
  EXPECT_TRUE(refuses("p (x) => (y) { y = Neg(z) }", "reads 'z'"));
  EXPECT_TRUE(refuses("p (x, w) => (y) { y = Neg(x) }", "does not use its input 'w'"));
  EXPECT_TRUE(refuses("p (x) => (x) {}", "no node of the pattern computes"));
  EXPECT_TRUE(refuses("p (x, w) => (y, z) { y = Neg(x) z = Neg(w) }", "not connected"));
  EXPECT_TRUE(refuses("p (x) => (y) { y = Elu<alpha = 1e999>(x) }", "not valid ONNX text"));
  std::string deep = "p (";
  for (int i = 0; i < 100'000; ++i) deep += "seq(";
  EXPECT_TRUE(refuses(deep, "nested more than"));
}

TEST(CollapseBoundary, ReplacesWhatLiesBetweenAndKeepsSharedConstants) {
  Model model = model_with("r = Relu(a) k = Neg(one) s = Sub(r, k) t = Add(s, b) y = Mul(t, k)");
  collapse(model, {.target = {"TestAdd"}, .inputs = {"r", "b"}, .outputs = {"t"}, .lift = {{"alpha", "one"}}});
  ASSERT_EQ(op_types(model.graph), "Relu Neg Test_Add_TRT Mul");
  EXPECT_EQ(model.graph.nodes[2].get<float>("alpha"), 1.F);
}

TEST(CollapseBoundary, RefusesABoundaryThatIsNotClosed) {
  Model model = model_with("s = Add(a, b) t = Neg(s) y = Mul(t, s)");
  const auto between = [&](const Strings& inputs, const Strings& outputs) {
    collapse(model, {{"acme::Fused"}, inputs, outputs});
  };
  EXPECT_TRUE(fails_with([&] { between({"a"}, {"y"}); }, "also depends on the model's input 'b'"));
  EXPECT_TRUE(fails_with([&] { between({"a", "b"}, {"t"}); }, "'s' is also used by the Mul node"));
  EXPECT_TRUE(fails_with([&] { between({"a", "b", "y"}, {"s"}); }, "computed from one of its own values"));
}

}  // namespace
}  // namespace opgraft::test
