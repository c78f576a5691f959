// What holds for a model as a whole, whichever rules it needs.
#include <algorithm>

#include "graph/names.hpp"
#include "lower/agreement.hpp"
#include "opgraft/edits.hpp"
#include "opgraft/lower.hpp"

namespace opgraft::test {
namespace {

Model parse_model(const std::string& text) {
  return parse_pattern(R"(<ir_version: 10, opset_import: ["" : 20, "acme" : 1]>)" + text);
}

NodeVerdict verdict_of(const LoweringReport& report, std::string_view name) {
  const auto found = std::ranges::find(report.nodes, name, &NodeVerdict::name);
  return found != report.nodes.end() ? *found : throw std::out_of_range("no verdict for " + std::string(name));
}

std::size_t count_nodes(const Model& model, std::string_view op_type) {
  return std::ranges::count(model.graph.nodes, op_type, &Node::op_type);
}

Model lowered_for(Model model, const LowerOptions& options) {
  lower(model, options);
  return model;
}

testing::AssertionResult answers_alike(const Model& original, const Model& lowered, double tolerance = 1e-4) {
  const Tensors inputs = seeded_inputs(original, 1);
  return same_outputs(run_on_cpu(original, inputs), run_on_cpu(lowered, inputs), tolerance);
}

TEST(Lowering, GivesEachNodeTheVerdictOfItsRelease) {
  const Model model = parse_graph(20, R"((float[N,5000] x) => (v, i) <int64[1] k = {4000}> {
    r = Relu(x)  g = Gelu(r)  v, i = TopK(g, k) })");
  const LoweringReport old = judge(model, {"8.5"});
  EXPECT_EQ(verdict_of(old, "r").verdict, Verdict::native);
  EXPECT_EQ(verdict_of(old, "g").verdict, Verdict::rewritten);
  EXPECT_EQ(verdict_of(old, "v").verdict, Verdict::grafted);
  EXPECT_EQ(verdict_of(old, "v").reason, "TensorRT 8.5 takes a K from 1 to 3840");
  EXPECT_TRUE(verdict_of(old, "r").was_run);
  const LoweringReport recent = judge(model, {"10.3"});
  EXPECT_EQ(verdict_of(recent, "g").verdict, Verdict::native);
  EXPECT_FALSE(verdict_of(recent, "v").was_run);
  EXPECT_EQ(recent.summary(),
            "Lowered for TensorRT 10.3:\n  grafted 1 TopK node: TensorRT 10.3 takes a K from 1 to 3840\n");
}

TEST(Lowering, KeepsTheInputsOutputsAndTensorNames) {
  const Model model =
      parse_graph(20, "(float[N,4] x, int64[2] unused) => (y, z) { g = Gelu(x)  y = Neg(g)  z = Identity(y) }");
  const Model lowered = lowered_for(model, {"8.5"});
  const auto declarations = [](const std::vector<ValueInfo>& values) {
    Strings texts;
    for (const ValueInfo& value : values)
      texts.push_back(value.name + to_string(value.type) + to_string(value.shape.value()));
    return texts;
  };
  EXPECT_EQ(declarations(lowered.graph.inputs), declarations(model.graph.inputs));
  EXPECT_EQ(declarations(lowered.graph.outputs), declarations(model.graph.outputs));
  EXPECT_NE(GraphIndex(lowered.graph).producer("g"), nullptr);
  EXPECT_TRUE(answers_alike(model, lowered));
}

TEST(Lowering, ListsEveryRefusalAndLeavesTheModel) {
  Model model = parse_model(R"(g (float[N,4] x) => (y, z) {
    a = acme.Mystery(x)  y = Gelu(a)  z = Multinomial(x) })");
  const std::string before = model.to_bytes();
  const LoweringReport report = judge(model, {"8.5"});
  EXPECT_EQ(report.count(Verdict::refused), 2);
  for (const char* part : {"cannot take 2 nodes", "Mystery 'a'", "`plugins`", "Multinomial 'z'", "opgraft new"}) {
    EXPECT_TRUE(fails_with([&] { lower(model, {"8.5"}); }, part));
  }
  EXPECT_EQ(model.to_bytes(), before);
}

TEST(Lowering, RefusesWhatIsNewerThanItsTables) {
  Model model = parse_graph(20, "(float[4] x) => (y) { y = Relu(x) }");
  Model with_attribute = model;
  with_attribute.graph.nodes.front().set("leak", 0.5F);
  EXPECT_TRUE(fails_with([&] { lower(with_attribute, {"11.0"}); }, "leak"));
  model.set_opset("", trt::reviewed_opset + 1);
  EXPECT_TRUE(fails_with([&] { lower(model, {"11.0"}); }, "the last that opgraft knows"));
}

TEST(Lowering, NeverLetsARuleDropAnAttributeThatOnnxLacks) {
  Model model = parse_graph(20, "(float[4] x) => (y) { y = Gelu(x) }");
  model.graph.nodes.front().set("sharpness", 2.F);
  EXPECT_TRUE(fails_with([&] { lower(model, {"8.5"}); }, "sharpness"));
}

TEST(Lowering, RefusesAStandardNameInAnotherDomain) {
  Model model = parse_model("g (float[4] x) => (y) { y = acme.Relu(x) }");
  EXPECT_TRUE(fails_with([&] { lower(model, {"10.3"}); }, "would compute ONNX's own Relu"));
}

TEST(Lowering, TakesSupportedReleasesOnly) {
  const Model model = parse_graph(20, "(float[4] x) => (y) { y = Relu(x) }");
  EXPECT_EQ(judge(model, {"10.16.1.11"}).tensorrt, "10.16");
  for (const char* release : {"", "8", "8.4", "9.2", "12.0", "10.x", "ten.3", "10.-1"}) {
    EXPECT_TRUE(fails_with([&] { judge(model, {release}); }, "not a supported TensorRT release")) << release;
  }
}

TEST(Lowering, NamesTheDamageInOneLine) {
  const auto judge_text = [](const char* text) { return [text] { judge(parse_model(text), {"8.5"}); }; };
  EXPECT_TRUE(fails_with(judge_text("g (float[4] x) => (y) { a = Add(x, y)  y = Neg(a) }"), "cycle"));
  EXPECT_TRUE(fails_with(judge_text("g (float[4] x) => (y) { y = Add(x, lost) }"), "lost"));
  EXPECT_TRUE(fails_with(judge_text(R"(g (float[4] x) => (y) { y = acme.Again(x) }
    <domain: "acme", opset_import: ["" : 20, "acme" : 1]> Again (u) => (v) { v = acme.Again(u) })"),
                         "call each other"));
  EXPECT_EQ(judge(parse_model("g (float[4] x, float[3] w) => (y) { y = Add(x, w) }"), {"8.5"}).count(Verdict::refused),
            1);
}

TEST(Lowering, LeavesNoPluginInALoopOfTensorRt8) {
  const auto scan_over = [](const std::string& length) {
    return parse_graph(20, "(int32[4] start, int32[" + length + R"(,4] x) => (y) { y = Scan<num_scan_inputs = 1,
      body = step (int32[4] s, int32[4] row) => (int32[4] t) { t = BitwiseXor(s, row) }>(start, x) })");
  };
  const Model loop = parse_graph(20, R"((int32[4] x) => (y) <int64 n = {3}, bool go = {1}> { y = Loop<
    body = step (int64 i, bool c, int32[4] s) => (bool d, int32[4] t) { d = Identity(c)  t = BitwiseXor(s, x) }>(n, go, x) })");
  for (const Model& model : {scan_over("3"), loop}) {
    EXPECT_TRUE(std::ranges::none_of(lowered_for(model, {"8.5"}).graph.nodes, graph::has_body));
    EXPECT_TRUE(std::ranges::any_of(lowered_for(model, {"10.3"}).graph.nodes, graph::has_body));
  }
  EXPECT_TRUE(fails_with([&] { lowered_for(scan_over("N"), {"8.5"}); }, "no plugin"));
  const Model short_of_a_state =
      parse_graph(20, R"((int32[4] a, int32[3,4] x) => (y, z) { y, z = Scan<num_scan_inputs = 1,
    body = step (int32[4] r, int32[4] s, int32[4] row) => (int32[4] t) { t = BitwiseXor(s, row) }>(a, a, x) })");
  EXPECT_TRUE(fails_with([&] { lowered_for(short_of_a_state, {"8.5"}); }, "does not fit its outputs"));
}

TEST(Lowering, NamesWhatTensorRt8CannotRunInALongLoop) {
  const auto loop_over = [](const std::string& node) {
    return parse_graph(17, R"((float[1,1,4,4] x, int64 n) => (y) <bool go = {1}, float[1,1,1,1] w = {2}> { y = Loop<
      body = step (int64 i, bool c, float[1,1,4,4] s) => (bool d, float[1,1,4,4] t) { d = Identity(c)  t = )" +
                               node + "}>(n, go, x) }");
  };
  EXPECT_TRUE(fails_with([&] { lowered_for(loop_over("Conv(s, w)"), {"8.5"}); }, "this one needs Conv"));
  EXPECT_TRUE(fails_with([&] { lowered_for(loop_over("LRN<size = 1>(s)"), {"8.5"}); }, "this one needs LRN"));
  EXPECT_EQ(judge(loop_over("Softmax(s)"), {"8.5"}).count(Verdict::refused), 0);
  EXPECT_EQ(judge(loop_over("Conv(s, w)"), {"10.3"}).count(Verdict::refused), 0);
}

TEST(Lowering, RefusesANodeThatLacksAnInput) {
  for (const lowering::Rule& rule : lowering::all_rules()) {
    Model model = cases_of(rule.examples.at(0), 1).at(0).model;
    for (Node& node : model.graph.nodes) node.inputs.clear();
    EXPECT_NE(judge(model, {"8.5"}).count(Verdict::refused), 0) << rule.name;
  }
}

TEST(Lowering, LowersTheCallsOfLocalFunctions) {
  const Model model = parse_model(
      R"(g (float[N,4] x) => (float[N,4] y) { a = acme.Block<slope = 0.5>(x)  y = acme.Block<slope = 0.1>(a) }
    <domain: "acme", opset_import: ["" : 20]> Block <slope> (u) => (v) { g = Gelu(u)  v = LeakyRelu<alpha: float = @slope>(g) })");
  EXPECT_EQ(judge(model, {"8.5"}).count(Verdict::rewritten), 2);
  const Model lowered = lowered_for(model, {"8.5"});
  EXPECT_TRUE(lowered.functions.empty());
  EXPECT_TRUE(answers_alike(model, lowered));
}

TEST(Lowering, RefusesInt64DataThatTensorRt8CannotHold) {
  const Model hash = parse_graph(17, "(int64[4] x) => (y) <int64 k = {6364136223846793005}> { y = Mul(x, k) }");
  EXPECT_TRUE(fails_with([&] { lowered_for(hash, {"8.6"}); }, "cannot hold 6364136223846793005"));
  EXPECT_EQ(judge(hash, {"10.0"}).count(Verdict::refused), 0);
  const Model sentinel = parse_graph(
      17, R"((float[N] x) => (y) <int64[1] a = {1}, int64[1] end = {9223372036854775807}, int64[1] axes = {0}> {
    y = Slice(x, a, end, axes) })");
  EXPECT_TRUE(answers_alike(sentinel, lowered_for(sentinel, {"8.5"})));
}

TEST(Lowering, RefusesShapesThatTensorRtCannotFollow) {
  const Model scaled = parse_graph(17, R"((float[1,1,4,4] x, float[4] scales) => (y) { y = Resize(x, "", scales) })");
  EXPECT_TRUE(fails_with([&] { lowered_for(scaled, {"11.0"}); }, "floating-point input"));
  for (const std::string reader : {"Reshape(e, all)", "Add(e, e)"}) {
    const Model spread = parse_graph(
        17, "(float[1] x) => (y) <int64[1] all = {-1}> { n = Cast<to = 7>(x)  e = Expand(x, n)  y = " + reader + " }");
    EXPECT_TRUE(fails_with([&] { lowered_for(spread, {"11.0"}); }, "floating-point input"));
  }
  const Model reshaped = parse_graph(
      17, "(float[4,6] x, int64[2] shape) => (y) <float k = {0}> { r = Reshape(x, shape)  y = Less(r, k) }");
  EXPECT_EQ(judge(reshaped, {"8.5"}).count(Verdict::refused), 0);
  const Model selected =
      parse_graph(17, "(float[N] x, bool[N] c) => (y) <float k = {0}> { s = Compress(x, c)  y = Less(s, k) }");
  EXPECT_EQ(verdict_of(judge(selected, {"8.5"}), "y").verdict, Verdict::refused);
  EXPECT_EQ(judge(selected, {"10.3"}).count(Verdict::refused), 0);
}

TEST(Lowering, ComputesAPairInFloatOnceForAllWhoCannotReadInt8) {
  const Model model = parse_graph(21, R"((float[4,4] x, int64[2] i) => (a, b, c) <float s = {0.5}, int8 z = {0}> {
    q = QuantizeLinear<output_dtype = 3>(x, s, z)  d = DequantizeLinear(q, s, z)  t = Transpose(d)  k = Dropout(t)
    a = Gather(t, i)  b = Gather<axis = 1>(t, i)  c = MatMul(k, d) })");
  const Model lowered = lowered_for(model, {"8.5"});
  const GraphIndex index(lowered.graph);
  EXPECT_EQ(index.producer("a")->input(0), index.producer("b")->input(0));
  EXPECT_EQ(std::ranges::count(lowered.graph.nodes, "Round", &Node::op_type), 1);
  EXPECT_EQ(index.producer(index.producer("c")->input(1))->op_type, "DequantizeLinear");
  EXPECT_EQ(index.producer(index.producer(index.producer("c")->input(0))->input(0))->op_type, "DequantizeLinear");
}

TEST(Lowering, BuildsDynamicQuantisationAsFloat) {
  const Model model =
      parse_graph(17, R"((float[N,2] x) => (y) <int8[2,2] w = {10,-20,30,40}, int8 wz = {0}, float ws = {0.125}> {
    q, s, z = DynamicQuantizeLinear(x)  p = MatMulInteger(q, w, z, wz)  f = Cast<to = 1>(p)  both = Mul(s, ws)  y = Mul(f, both) })");
  const Model plain = parse_graph(17, "(float[N,2] x) => (y) <float[2,2] w = {1.25,-2.5,3.75,5}> { y = MatMul(x, w) }");
  Model lowered = model;
  const LoweringReport report = lower(lowered, {"10.3"});
  EXPECT_NE(report.summary().find("is built as float (1 product)"), std::string::npos) << report.summary();
  EXPECT_EQ(report.count(Verdict::rewritten), model.graph.nodes.size());
  EXPECT_TRUE(answers_alike(plain, lowered));
  EXPECT_TRUE(answers_alike(plain, float_form(model)));
}

TEST(Lowering, ReadsPyTorchsShiftsAsSignedOnes) {
  const Model model = parse_graph(20, R"((int64[N,6] x, int64[6] by) => (left, right, computed)
    <int64 zero = {0}, uint64 two = {2}, uint64 top = {13835058055282163712}, uint64 ones = {18446744073709551615}> {
    u = Cast<to = 13>(x)  l = BitShift<direction = "LEFT">(u, two)  left = Cast<to = 7>(l)
    negative = Less(x, zero)  r = BitShift<direction = "RIGHT">(u, two)  filled = BitwiseOr(r, top)
    a = Cast<to = 7>(filled)  b = Cast<to = 7>(r)  right = Where(negative, a, b)
    size = Abs(by)  n = Cast<to = 13>(size)  low = BitShift<direction = "RIGHT">(ones, n)  high = BitwiseNot(low)
    s = BitShift<direction = "RIGHT">(u, n)  signed = BitwiseOr(s, high)
    c = Cast<to = 7>(signed)  d = Cast<to = 7>(s)  computed = Where(negative, c, d) })");
  EXPECT_TRUE(answers_alike(model, lowered_for(model, {"8.5"})));
  EXPECT_EQ(judge(model, {"8.5"}).nodes.size(), model.graph.nodes.size());
}

TEST(Lowering, KeepsStatisticsAndCoordinatesInFloat32OnEveryRelease) {
  // The deviations' squares, and the sum, pass half precision's greatest number.
  const Model model = parse_graph(
      20,
      R"((float[1,2,8,8] x, float[8,8] w, float[8] g, float[1,4,4,2] grid) => (n, total, sampled) <float k = {300}> {
    p = MatMul(x, w)  large = Mul(p, k)  n = LayerNormalization<axis = -2>(large, g)
    size = Abs(large)  total = ReduceSum(size)  half = Tanh(grid)  sampled = GridSample(x, half) })");
  for (const char* release : {"8.5", "8.6", "10.3", "11.0"}) {
    SCOPED_TRACE(release);
    Model lowered = lowered_for(model, {release, true});
    infer_shapes(lowered);
    const GraphIndex index(lowered.graph);
    for (const Node& node : lowered.graph.nodes) {
      const DataType type = index.info(node.inputs.back()).type;
      EXPECT_TRUE(!node.is("MatMul") || type == DataType::float16);
      if (node.is("ReduceMean") || node.is("ReduceSum") || node.is("LayerNormalization") || node.is("GridSample") ||
          node.is("Tanh")) {
        EXPECT_EQ(type, DataType::float32) << node.op_type;
      }
    }
    EXPECT_EQ(count_nodes(lowered, "MatMul"), 1);
    EXPECT_TRUE(answers_alike(model, lowered, 1e-2));
  }
}

TEST(Lowering, MasksAttentionInHalfPrecision) {
  // `none` hides a whole row, which then gets even weights.
  const Model model = parse_graph(
      20,
      R"((float[2,N,6] scores, bool[N,6] some) => (y) <float zero = {0}, float least = {-3.4e38}, bool[2,1,1] none = {1,0}> {
    shown = And(some, none)  mask = Where(shown, zero, least)  sum = Add(scores, mask)  y = Softmax(sum) })");
  Model lowered = lowered_for(model, {"10.3", true});
  EXPECT_TRUE(answers_alike(model, lowered, 2e-3));
  infer_shapes(lowered);
  EXPECT_EQ(GraphIndex(lowered.graph).info("sum").type, DataType::float16);
}

TEST(Lowering, NamesThePyTorchModuleOfATorchScriptNode) {
  Model model = parse_graph(20, "(float[4] x) => (y) { y = Relu(x) }");
  model.graph.nodes.front().name = "/encoder/layer.0/layer.0.1/Relu";
  EXPECT_EQ(judge(model, {"8.5"}).nodes.at(0).module, "encoder.layer.0.1");
}

}  // namespace
}  // namespace opgraft::test
