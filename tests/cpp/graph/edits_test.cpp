#include "graph/models.hpp"

namespace opgraft::test {
namespace {

constexpr const char* chain = "g (float[n,4] x) => (float[n,4] y) { a = Relu(x) b = Neg(a) y = Abs(b) }";

TEST(Edits, AFailedEditLeavesTheModelAsItWas) {
  Model model = model_of(chain);
  const std::string before = model.to_bytes();
  EXPECT_TRUE(fails_with([&] { append(model, {{"Transpose", {{"perm", Ints{0, 5}}}}}); }, "Transpose"));
  EXPECT_TRUE(fails_with([&] { append(model, {{"Softmax", {{"colour", 1}}}}); }, "colour"));
  EXPECT_TRUE(fails_with([&] { append(model, {{"Not"}}); }, "unsupported type"));
  EXPECT_EQ(model.to_bytes(), before);
}

TEST(Edits, AFlawThatTheModelCameWithIsOnlyAWarning) {
  Model model = model_of("g (float[2] x, float[3] z) => (float[2] y) { y = Add(x, z) }");
  EXPECT_TRUE(mentions(rename_tensors(model, {{"x", "input"}}).warnings, "Add node"));
  EXPECT_EQ(model.graph.inputs[0].name, "input");
}

TEST(Rename, SwapsNamesAndRefusesClashes) {
  Model model = model_of(chain);
  rename_tensors(model, {{"x", "y"}, {"y", "x"}});
  EXPECT_EQ(model.graph.nodes.front().inputs, Strings{"y"});
  EXPECT_EQ(model.graph.outputs[0].name, "x");
  EXPECT_TRUE(fails_with([&] { rename_tensors(model, {{"a", "b"}}); }, "taken"));
  EXPECT_TRUE(fails_with([&] { rename_tensors(model, {{"a", "c"}, {"b", "c"}}); }, "twice"));
  EXPECT_TRUE(fails_with([&] { rename_tensors(model, {{"A", "c"}}); }, "did you mean 'a'"));
}

TEST(Extract, KeepsWhatLiesBetween) {
  Model model = model_of(chain);
  extract(model, {.inputs = {"a"}, .outputs = {"b"}});
  EXPECT_EQ(op_types(model.graph), "Neg");
  ASSERT_EQ(model.graph.inputs.size(), 1);
  EXPECT_EQ(declaration(model, "a"), "float32[n,4]");
  EXPECT_EQ(declaration(model, "b"), "float32[n,4]");
}

TEST(Extract, CutsOneOutputOfANodeAndSaysWhatElseIsNeeded) {
  Model model = model_of("g (float[4] x) => (float[2] y) { a, b = Split(x) y = Sub(a, b) }");
  EXPECT_TRUE(mentions(extract(model, {.inputs = {"a"}}).warnings, "also depend on 'x'"));
  EXPECT_EQ(op_types(model.graph), "Split Sub");
  EXPECT_EQ(checker_error(model), std::nullopt);
}

TEST(Extract, AsksForAShapeThatItCannotInfer) {
  Model model = model_of("g (float[4] x) => (float[4] y) { t = acme.Secret(x) y = Relu(t) }");
  EXPECT_TRUE(fails_with([&] { extract(model, {.outputs = {"t"}}); }, "cannot infer the type and shape of 't'"));
  extract(model, {.inputs = {"t"}, .declare = {parse_value_info("t=float32[4]")}});
  EXPECT_EQ(op_types(model.graph), "Relu");
}

TEST(Append, TypesAttributesAsTheOperatorDeclaresThem) {
  Model model = model_of(chain);
  append(model, {.target = {"TestAdd", {parse_attribute("alpha=2")}}, .inputs = {"y", "a"}});
  const Node& node = model.graph.nodes.back();
  EXPECT_EQ(node.domain + "::" + node.op_type, "opgraft::Test_Add_TRT");
  EXPECT_EQ(node.get<float>("alpha"), 2.F);
  EXPECT_EQ(node.inputs, (Strings{"y_1", "a"}));
  ASSERT_EQ(model.graph.outputs.size(), 1);
  EXPECT_EQ(declaration(model, "y"), "float32[n,4]");

  const auto with = [&](const char* attribute) {
    append(model, {{"TestAdd", {parse_attribute(attribute)}}, {"y", "y"}});
  };
  EXPECT_TRUE(fails_with([&] { with("alpha=-1"); }, "alpha"));
  EXPECT_TRUE(fails_with([&] { with("alfa=1"); }, "no attribute 'alfa'; it has alpha"));
}

TEST(Append, WritesAPluginThatNoLibraryDeclares) {
  Model model = model_of(chain);
  EXPECT_TRUE(fails_with([&] { append(model, {{"Theirs"}}); }, "cannot infer"));
  const EditReport report = append(
      model, {.target = {"Theirs", {}, "2"}, .outputs = {parse_value_info("z=int32[n,?]")}, .keep_outputs = true});
  EXPECT_TRUE(mentions(report.warnings, "no loaded library declares Theirs"));
  EXPECT_EQ(model.graph.nodes.back().get<std::string>("plugin_namespace"), "");
  EXPECT_EQ(model.graph.nodes.back().get<std::string>("plugin_version"), "2");
  EXPECT_EQ(model.graph.outputs.size(), 2);
  EXPECT_EQ(checker_error(model), std::nullopt);
  EXPECT_TRUE(fails_with([&] { append(model, {{"acme::Relu"}}); }, "cannot be named Relu"));
}

TEST(Retarget, MapsAttributesInSubgraphsToo) {
  Model model = model_of(R"(g (float[2] x, bool flag) => (float[2] y) {
    t = acme.Old<factor = 3, mode = "fast">(x, x)
    y = If(flag) <then_branch = yes () => (float[2] a) { a = acme.Old<factor = 4>(t, x) },
                  else_branch = no () => (float[2] b) { b = Abs(t) }>
  })");
  RetargetOptions options{"Old", {"Affine"}, {{"factor", "gain"}}};
  EXPECT_TRUE(fails_with([&] { retarget(model, options, sample_operators()); }, "Affine has no attribute 'mode'"));
  options.drop_attributes = {"mode"};
  const EditReport report = retarget(model, options, sample_operators());
  EXPECT_TRUE(mentions(report.changes, "2 Old nodes at sample::Affine"));
  EXPECT_EQ(model.graph.nodes[0].get<float>("gain"), 3.F);
  EXPECT_EQ(model.graph.nodes[1].find("then_branch")->graphs[0].nodes[0].get<float>("gain"), 4.F);
  EXPECT_TRUE(retarget(model, {"Old", {"Affine"}}, sample_operators()).changes.empty());
}

TEST(Retarget, ChoosesAmongAnOperatorsVersions) {
  Model model = model_of("g (int32[2] x) => (int32[2] y) { y = acme.Old(x) }");
  retarget(model, {"acme::Old", {"Successor", {}, "2"}}, sample_operators());
  EXPECT_EQ(model.graph.nodes[0].get<std::string>("plugin_version"), "2");
}

TEST(ParseAttribute, GoesByTheKindOrElseTheLook) {
  const Node node("N", {}, {},
                  {parse_attribute("a=-3"), parse_attribute("b=1e-3"), parse_attribute("c=1, 2"),
                   parse_attribute("d=1,2.5"), parse_attribute("e=a=b,c"), parse_attribute("f:ints=7"),
                   parse_attribute("g:string=1"), parse_attribute("h=true"), parse_attribute("i:floats=")});
  EXPECT_EQ(node.get<std::int64_t>("a"), -3);
  EXPECT_EQ(node.get<float>("b"), 1e-3F);
  EXPECT_EQ(node.get<Ints>("c"), (Ints{1, 2}));
  EXPECT_EQ(node.get<Floats>("d"), (Floats{1, 2.5}));
  EXPECT_EQ(node.get<std::string>("e"), "a=b,c");
  EXPECT_EQ(node.get<Ints>("f"), Ints{7});
  EXPECT_EQ(node.get<std::string>("g"), "1");
  EXPECT_EQ(node.get<std::int64_t>("h"), 1);
  EXPECT_EQ(node.get<Floats>("i"), Floats());
  EXPECT_TRUE(fails_with([] { parse_attribute("a:int=1.5"); }, "not an integer"));
  EXPECT_TRUE(fails_with([] { parse_attribute("a:double=1"); }, "none of int"));
  EXPECT_TRUE(fails_with([] { parse_attribute("alone"); }, "NAME=VALUE"));
}

TEST(SetBatch, RepairsOnlyTheUsesOfASharedConstantThatCarryTheBatch) {
  Model model = model_of(R"(g (float[1,6] x, float[3] settings) => (float[1,2,3] y)
      <int64[3] shape = {1, -1, 3}, float[6] w = {1, 2, 3, 4, 5, 6}> {
    a = Reshape(x, shape)
    b = Reshape(w, shape)
    y = Sum(a, b, settings)
  })");
  EXPECT_TRUE(mentions(set_batch(model, {}).changes, "1 Reshape node"));
  EXPECT_EQ(declaration(model, "y"), "float32[batch,2,3]");
  EXPECT_EQ(declaration(model, "b"), "float32[1,2,3]");
  EXPECT_EQ(declaration(model, "settings"), "float32[3]");
  EXPECT_TRUE(set_batch(model, {}).changes.empty());
  set_batch(model, {.batch = 5});
  EXPECT_EQ(declaration(model, "y"), "float32[5,2,3]");
  EXPECT_TRUE(fails_with([&] { set_batch(model, {.batch = 0}); }, "positive"));
}

TEST(SetBatch, RefusesOrWarnsWhereItemsAreNotIndependent) {
  const auto dynamic = [](const std::string& nodes) {
    Model model = model_of("g (float[1,4] x) => (y) <int64[1] zero = {0}> {" + nodes + "}");
    return set_batch(model, {}).warnings;
  };
  EXPECT_TRUE(fails_with([&] { dynamic("y = Squeeze(x, zero)"); }, "with another batch size, the Squeeze node"));
  EXPECT_TRUE(mentions(dynamic("y = Gather(x, zero)"), "selects from or combines"));
  EXPECT_TRUE(mentions(dynamic("y, s, z = DynamicQuantizeLinear(x)"), "DynamicQuantizeLinear"));
  const std::string in_a_branch = R"(yes = Constant<value = bool {1}>()
    y = If(yes) <then_branch = a () => (uint8[1,4] q) { q, s, z = DynamicQuantizeLinear(x) },
                 else_branch = b () => (uint8[1,4] c) { c = Cast<to = 2>(x) }>)";
  EXPECT_TRUE(mentions(dynamic(in_a_branch), "takes one scale from the whole batch"));
}

TEST(SetBatch, CarriesOnPastAnUnknownPluginWithADeclaredShape) {
  Model model = model_of(R"(g (float[1,4] x) => (float[1,2,4] y) <float[1,8] t, int64[3] shape = {1, 2, 4}> {
    t = acme.Secret(x)
    y = Reshape(t, shape)
  })");
  set_batch(model, {.batch = 3});
  EXPECT_EQ(declaration(model, "y"), "float32[3,2,4]");
}

TEST(Fp16, CastsAtTheEdgesAndKeepsNames) {
  const char* text =
      "g (float[1,2] x) => (float[1,2] y) <float[2,2] w = {1, 2, 3, 4}> { t = MatMul(x, w) y = Relu(t) }";
  Model model = model_of(text);
  to_fp16(model);
  EXPECT_EQ(op_types(model.graph), "Cast MatMul Relu Cast");
  EXPECT_EQ(declaration(model, "w") + declaration(model, "t") + declaration(model, "y"),
            "float16[2,2]float16[1,2]float32[1,2]");

  model = model_of(text);
  to_fp16(model, {.convert_io = true});
  EXPECT_EQ(op_types(model.graph), "MatMul Relu");
  EXPECT_EQ(declaration(model, "x") + declaration(model, "y"), "float16[1,2]float16[1,2]");

  model = model_of(text);
  EXPECT_TRUE(fails_with([&] { to_fp16(model, {.keep = {"Rleu"}}); }, "no node has the type or name 'Rleu'"));
  EXPECT_TRUE(mentions(to_fp16(model, {.keep = {"Relu", "Softmax"}}).warnings, "no Softmax node"));
  EXPECT_EQ(op_types(model.graph), "Cast MatMul Cast Relu");
}

TEST(Fp16, LeavesNmsAndTheDecodingBeforeItInFloat32) {
  Model model = model_of(R"(g (float[1,9,4] x, float[4,4] w) => (kept) <float stride = {32}> {
    head = MatMul(x, w)
    scores = Sigmoid(head)
    boxes = Mul(scores, stride)
    n, kept, s, c = TRT.EfficientNMS_TRT<score_threshold = 0.5, iou_threshold = 0.5, max_output_boxes = 7,
        background_class = -1, score_activation = 0, box_coding = 0>(boxes, scores)
  })");
  to_fp16(model, {.convert_io = true});
  EXPECT_EQ(op_types(model.graph), "MatMul Cast Sigmoid Mul EfficientNMS_TRT");
  EXPECT_EQ(declaration(model, "kept"), "float32[1,7,4]");
}

TEST(Fp16, DetectReadsHalfHeadsAndStillGivesFloat32) {
  Model model = model_of(R"(g (float[1,3,4,4] x, float[6,3,1,1] w) => (boxes) {
    head = Conv(x, w)
    n, boxes, s, c, i = opgraft.Detect<layout = "heads", num_classes = 2, box_coding = "yolox", strides = [8.0, 8.0]>(head)
  })");
  to_fp16(model, {.convert_io = true});
  EXPECT_EQ(op_types(model.graph), "Conv Detect");
  EXPECT_EQ(declaration(model, "boxes"), "float32[1,300,4]");
}

constexpr const char* stock_nms = R"(g (float[1,9,1,4] boxes, float[1,9,2] scores) => (int32[1,1] n, float[5] kept) {
  n, kept, s, c = BatchedNMSDynamic_TRT<shareLocation = 1, backgroundLabelId = -1, numClasses = 2, topK = 9, keepTopK = 5,
      scoreThreshold = 0.5, iouThreshold = 0.5, isNormalized = 0>(boxes, scores)
})";

TEST(Migrate, ReportsWhatItChangedAndThenHasNothingToDo) {
  Model model = model_of(stock_nms);
  const EditReport report = migrate(model);
  EXPECT_TRUE(mentions(report.changes, "at opgraft::BatchedNMSDynamic_TRT"));
  EXPECT_TRUE(mentions(report.changes, "'kept' to float32 [1,5,4]"));
  EXPECT_TRUE(mentions(report.warnings, "clipBoxes"));
  EXPECT_EQ(checker_error(model), std::nullopt);
  EXPECT_TRUE(migrate(model).changes.empty());
}

TEST(Migrate, DoesNotDropAMisspeltAttribute) {
  Model model = model_of(stock_nms);
  model.graph.nodes[0].set("clipboxes", 0);
  const EditReport report = migrate(model);
  EXPECT_TRUE(report.changes.empty());
  EXPECT_TRUE(mentions(report.warnings, "has no attribute 'clipboxes'"));
}

TEST(Migrate, ReportsWhatItCannotMap) {
  Model model = model_of(R"(g (float[1] x) => (float[1] y) {
    a = NMS_TRT(x)
    b = TRT_PluginV2<name = "GridSampler", data = "state">(a)
    c = TRT_PluginV2<name = "BatchedNMS_TRT", data = "short">(b)
    y = TRT.EfficientNMS_TRT(c, c)
  })");
  const EditReport report = migrate(model);
  EXPECT_TRUE(report.changes.empty());
  for (const char* reason : {"TensorRT 11 removed", "'GridSampler'", "serializes to 5 bytes", "score_threshold"}) {
    EXPECT_TRUE(mentions(report.warnings, reason));
  }
}

TEST(SetNmsProvider, LeavesAPackedSsdNodeToNvidia) {
  Model model = model_of(R"(g (float[1] x) => (float[1] y) {
    a, count = NMSDynamic_TRT(x, x, x)
    y = TRT_PluginV2<name = "NMSDynamic_TRT", data = "state">(a)
  })");
  EXPECT_EQ(set_nms_provider(model, NmsProvider::opgraft), 1);
  EXPECT_EQ(model.graph.nodes[1].op_type, "TRT_PluginV2");
}

TEST(SetNmsProvider, ChangesTheNamespaceBothWays) {
  Model model = model_of(stock_nms);
  EXPECT_EQ(set_nms_provider(model, NmsProvider::opgraft), 1);
  EXPECT_EQ(model.graph.nodes[0].get<std::string>("plugin_namespace"), "opgraft");
  EXPECT_EQ(set_nms_provider(model, NmsProvider::stock), 1);
  EXPECT_EQ(model.graph.nodes[0].get<std::string>("plugin_namespace"), "");
  model.graph.nodes[0].set("plugin_namespace", "theirs");
  EXPECT_EQ(set_nms_provider(model, NmsProvider::opgraft), 0);
}

}  // namespace
}  // namespace opgraft::test
