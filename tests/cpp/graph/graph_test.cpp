#include <algorithm>
#include <random>

#include "base/files.hpp"
#include "graph/models.hpp"

namespace opgraft::test {
namespace {

constexpr const char* with_branches = R"(g (float[2] x, bool flag) => (float[2] y) {
  t = Relu(x)
  y = If(flag) <then_branch = yes () => (float[2] a) { a = Neg(t) }, else_branch = no () => (float[2] b) { b = Abs(x) }>
})";

TEST(GraphBuilder, NamesValuesUniquelyAndInfersOutputs) {
  Model model = Model::create("scale");
  GraphBuilder graph(model);
  const std::string x = graph.input("x", DataType::float32, {"batch", 4});
  const std::string once = graph.add("Mul", {x, graph.constant(Constant::scalar(2.F))});
  const std::string twice = graph.add("Mul", {once, graph.constant(Constant::scalar(3.F))});
  graph.output(twice, once);
  tidy(model);
  EXPECT_EQ(op_types(model.graph), "Mul Mul Identity");
  EXPECT_EQ(model.graph.outputs.at(0).name, "Mul");
  EXPECT_EQ(declaration(model, "Mul"), "float32[batch,4]");
  EXPECT_EQ(checker_error(model), std::nullopt);
  EXPECT_TRUE(fails_with([&] { GraphBuilder(model).output(twice, "x"); }, "has an input of that name"));
}

TEST(GraphBuilder, APluginGetsItsDomainAndLookupAttributes) {
  Model model = Model::create("plugin");
  GraphBuilder graph(model);
  const Node& node = graph.add_plugin({"MYSELU", {graph.input("x", DataType::float16, {"n", 3})}, {"y"}});
  EXPECT_EQ(node.get<std::string>("plugin_namespace"), "opgraft");
  EXPECT_EQ(node.get<std::string>("plugin_version"), "1");
  graph.output("y");
  tidy(model);
  EXPECT_EQ(model.opset("opgraft"), 1);
  EXPECT_EQ(declaration(model, "y"), "float16[n,3]");
}

TEST(GraphIndex, SeesIntoSubgraphsAndThroughIdentity) {
  const Model branches = model_of(with_branches);
  const GraphIndex index(branches.graph);
  ASSERT_EQ(index.consumers("t").size(), 1);
  EXPECT_EQ(index.consumers("t")[0], index.producer("y"));
  EXPECT_EQ(index.consumers("x").size(), 2);
  EXPECT_FALSE(index.defines("a"));

  const Model constants = model_of("g () => (int64[2] y) { c = Constant<value_ints = [3, 4]>() y = Identity(c) }");
  EXPECT_EQ(GraphIndex(constants.graph).constant("y")->floats(), (Floats{3, 4}));
}

TEST(CleanUp, RemovesDeadNodesAndWeightsButNotWhatASubgraphReads) {
  Model model = model_of(with_branches);
  GraphBuilder graph(model);
  graph.add("Add", {"x", graph.constant(Constant::scalar(1.F))});
  std::ranges::reverse(model.graph.nodes);
  clean_up(model);
  EXPECT_EQ(op_types(model.graph), "Relu If");
  EXPECT_TRUE(model.graph.initializers.empty());
}

TEST(CleanUp, SortsAnyShuffleOfARandomGraph) {
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    Model model = Model::create("random");
    GraphBuilder graph(model);
    Strings values{graph.input("x", DataType::float32, {1})};
    for (int i = 0; i < 30; ++i) values.push_back(graph.add("Add", {values.back(), values[random() % values.size()]}));
    graph.output(values.back());
    std::ranges::shuffle(model.graph.nodes, random);
    tidy(model);
    EXPECT_EQ(model.graph.nodes.size(), 30);
    EXPECT_EQ(checker_error(model), std::nullopt);
  }
}

TEST(CleanUp, NamesWhatIsBroken) {
  const auto clean = [](const char* nodes) {
    Model model = model_of(std::string("g (float[1] x) => (float[1] y) {") + nodes + "}");
    clean_up(model);
  };
  EXPECT_TRUE(fails_with([&] { clean("a = Neg(y) y = Neg(a)"); }, "cycle"));
  EXPECT_TRUE(fails_with([&] { clean("y = Neg(ghost)"); }, "reads 'ghost', which nothing defines"));
  EXPECT_TRUE(fails_with([&] { clean("y = Neg(x) y = Abs(x)"); }, "more than one node writes"));
}

TEST(InferShapes, FollowsShapeArithmetic) {
  Model model =
      model_of(R"(g (float[batch,10,6] x) => (y, z) <int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2},
      int64[1] rest = {-1}, float[1] ratio = {1.5}> {
    shape = Shape(x)
    n = Slice(shape, zero, one)
    rows = Gather(shape, one)
    half = Div(rows, two)
    target = Concat<axis = 0>(n, half, rest)
    y = Reshape(x, target)
    real = Cast<to = 1>(half)
    scaled = Mul(real, ratio)
    whole = Floor(scaled)
    count = Cast<to = 7>(whole)
    z = ConstantOfShape(count)
  })");
  infer_shapes(model);
  EXPECT_EQ(declaration(model, "y"), "float32[batch,5,12]");
  EXPECT_EQ(declaration(model, "z"), "float32[7]");
}

TEST(InferShapes, KnowsPluginsUnderAliasesAndInSubgraphs) {
  Model model = model_of(R"(g (float16[b,50,4] boxes, float16[b,50,3] scores, float[1,8,3,w] x, bool flag) => (k, z) {
    n, k, s, c = TRT.EfficientNMS_TRT<score_threshold = 0.5, iou_threshold = 0.5, max_output_boxes = 7,
        background_class = -1, score_activation = 0, box_coding = 0>(boxes, scores)
    z = If(flag) <then_branch = yes () => (a) { a = sample.Zoom(x) }, else_branch = no () => (b) { b = sample.Zoom(x) }>
  })");
  infer_shapes(model, sample_operators());
  EXPECT_EQ(declaration(model, "k"), "float16[b,7,4]");
  EXPECT_EQ(declaration(model, "c"), "int32[b,7]");
  EXPECT_EQ(declaration(model, "z"), "float32[1,8,6,?]");
}

TEST(InferShapes, CorrectsAStaleDeclarationUnlessTheModelIsNewerThanOurSchemas) {
  for (const int opset : {17, 99}) {
    Model model = model_of("g (float[2] x) => (float[3] y) { y = Relu(x) }", opset);
    infer_shapes(model);
    EXPECT_EQ(declaration(model, "y"), opset == 17 ? "float32[2]" : "float32[3]");
  }
}

TEST(UpgradeOpset, RewritesNodesAndSharesTheWeights) {
  Model model =
      model_of("g (float[1,1000] x) => (float[1000] y) { t = MYSELU(x) u = Add(t, w) y = Squeeze<axes = [0]>(u) }", 11);
  const Tensor weights(DataType::float32, {1000});
  model.graph.initializers.push_back({"w", weights});
  model.set_metadata("author", "someone");
  upgrade_opset(model, 17);
  EXPECT_EQ(model.opset(), 17);
  EXPECT_EQ(model.graph.nodes.back().inputs.size(), 2);
  EXPECT_TRUE(GraphIndex(model.graph).producer("t")->is("MYSELU"));
  EXPECT_EQ(GraphIndex(model.graph).constant("w")->tensor().bytes().data(), weights.bytes().data());
  EXPECT_EQ(model.find_metadata("author"), "someone");
}

TEST(ModelBytes, EveryTruncationAndManyCorruptionsAreReadOrRefused) {
  const std::string bytes = model_of(with_branches).to_bytes();
  std::mt19937 random(2);
  int refused = 0;
  for (std::size_t round = 0; round < bytes.size() * 5; ++round) {
    std::string damaged = bytes.substr(0, round);
    if (round >= bytes.size()) damaged[random() % bytes.size()] = static_cast<char>(random());
    try {
      Model model = Model::from_bytes(damaged);
      tidy(model);
      EXPECT_GE(round, bytes.size());
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, bytes.size());
}

TEST(ModelFile, IsSavedWholeOrNotAtAll) {
  const ScratchDir scratch;
  const Model model = model_of(with_branches);
  model.save(scratch / "a b.onnx");
  EXPECT_EQ(read_file(scratch / "a b.onnx"), model.to_bytes());
  EXPECT_EQ(Model::load(scratch / "a b.onnx").to_bytes(), model.to_bytes());
  EXPECT_TRUE(fails_with([&] { model.save(scratch / "absent/m.onnx"); }, "absent"));
  EXPECT_TRUE(fails_with([&] { Model::load(scratch.path()); }, scratch.path().string()));
}

}  // namespace
}  // namespace opgraft::test
