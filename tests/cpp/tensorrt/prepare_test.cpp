#include "runtime/tensorrt/prepare.hpp"

#include "runtime/tensorrt/label.hpp"
#include "tensorrt/models.hpp"

namespace opgraft::test {
namespace {

constexpr trt::Version v8{8, 5, 3};
constexpr trt::Version v11{11, 4, 0};

Model unary(Node node, DataType type = DataType::float32) {
  return model_of(std::move(node), {ValueInfo("x", type, {1, 4})}, {ValueInfo("y", type, {1, 4})});
}

Node prepared_node(Node node, const BuildOptions& options = {}, trt::Version version = v8) {
  return trt::prepare(unary(std::move(node)), options, version).model.graph.nodes.front();
}

Model detector_with(std::size_t classes, Node last) {
  DetectorInfo info{.family = "yolov5", .input = "x", .preprocessing = {.width = 4, .height = 4}};
  for (std::size_t i = 0; i < classes; ++i) info.names.push_back("class number " + std::to_string(i));
  const ValueInfo result(last.outputs.front());
  Model model = model_of(std::move(last), {ValueInfo("x", DataType::float32, {1, 9, 5})}, {result});
  model.set_metadata(DetectorInfo::metadata_key, info.to_json());
  return model;
}

Model batched_nms() {
  Node nms("BatchedNMSDynamic_TRT", {"boxes", "scores"}, {"count", "b", "s", "c"},
           {{"scoreThreshold", 0.5F}, {"iouThreshold", 0.5F}});
  for (const char* name : {"shareLocation", "backgroundLabelId", "numClasses", "topK", "keepTopK"})
    nms.set(name, std::int64_t{1});
  return model_of(
      nms, {ValueInfo("boxes", DataType::float32, {1, 9, 1, 4}), ValueInfo("scores", DataType::float32, {1, 9, 1})},
      {ValueInfo("count", DataType::int32)});
}

std::size_t names_in(const std::string& bytes) {
  return DetectorInfo::from_json(trt::Label::find(bytes).value().interface).names.size();
}

TEST(Prepare, PointsAnAliasAtItsOperator) {
  const Node node = prepared_node(Node("TestAdd", {"x", "x", ""}, {"y"}, {{"alpha", 1.F}}));
  EXPECT_EQ(node.op_type, "Test_Add_TRT");
  EXPECT_EQ(node.get<std::string>("plugin_namespace"), "opgraft");
  EXPECT_EQ(node.get<std::string>("plugin_version"), "1");
  EXPECT_EQ(node.inputs.size(), 2);
  EXPECT_TRUE(prepared_node(Node("Relu", {"x"}, {"y"})).attributes.empty());
}

TEST(Prepare, ChoosesWhoseNmsRuns) {
  const Model model = batched_nms();
  const auto provider = [&](bool stock, trt::Version version) {
    return trt::prepare(model, {.stock_plugins = stock}, version)
        .model.graph.nodes.front()
        .get<std::string>("plugin_namespace");
  };
  EXPECT_EQ(provider(false, v8), "opgraft");
  EXPECT_EQ(provider(true, v8), "");
  EXPECT_TRUE(fails_with([&] { provider(true, v11); }, "TensorRT 11.4 does not have the plugin BatchedNMSDynamic_TRT"));
}

TEST(Prepare, KeepsIntegersFromTheParsersMistakes) {
  const auto counter = [](AttributeValue start) {
    return prepared_node(node_in("probe", Node("Counter", {"x"}, {"y"}, {{"start", std::move(start)}})),
                         {.plugins = {probe_library()}});
  };
  EXPECT_EQ(counter(Constant::list(Ints{7})).get<Ints>("start"), Ints{7});
  EXPECT_TRUE(fails_with([&] { counter(std::int64_t{1} << 32); }, "start of Counter is 4294967296"));
}

TEST(Prepare, GivesAPluginATypeThatItTakes) {
  const BuildOptions options{.plugins = {probe_library()}};
  const Node quantized = node_in("probe", Node("Int8Only", {"x"}, {"y"}));
  EXPECT_EQ(prepared_node(quantized, options).get<std::string>("plugin_namespace"), "probe");
  EXPECT_TRUE(fails_with([&] { prepared_node(quantized, options, v11); }, "Int8Only"));

  const Node sum("TestAdd", {"x", "x"}, {"y"}, {{"alpha", 1.F}});
  const Graph widened = trt::prepare(unary(sum, DataType::bfloat16), {}, v11).model.graph;
  EXPECT_EQ(widened.nodes.front().get<std::int64_t>("to"), static_cast<std::int64_t>(DataType::float32));
  EXPECT_EQ(widened.nodes.back().get<std::int64_t>("to"), static_cast<std::int64_t>(DataType::bfloat16));
}

TEST(Prepare, RefusesAGapAmongAPluginsInputs) {
  EXPECT_TRUE(fails_with([] { prepared_node(Node("MYSELU", {"x", "", "x"}, {"y"})); }, "MYSELU omits an input"));
}

TEST(Prepare, RefusesAMisspelledAttribute) {
  EXPECT_TRUE(fails_with(
      [] { prepared_node(Node("Test_Add_TRT", {"x", "x"}, {"y"}, {{"alpha", 1.F}, {"alhpa", 2.F}})); }, "alhpa"));
}

TEST(Prepare, AllowsThePrecisionsThatTheModelUses) {
  const Node relu("Relu", {"x"}, {"y"});
  EXPECT_FALSE(trt::prepare(unary(relu), {}, v8).fp16);
  EXPECT_TRUE(trt::prepare(unary(relu, DataType::float16), {}, v8).fp16);
  Model quantized = model_of(Node("DequantizeLinear", {"x", "scale"}, {"y"}), {ValueInfo("x", DataType::int8, {4})},
                             {ValueInfo("y")});
  quantized.graph.initializers.push_back({"scale", Constant::scalar(0.5F)});
  EXPECT_TRUE(trt::prepare(quantized, {}, v8).int8);
  EXPECT_TRUE(fails_with([&] { trt::prepare(unary(relu), {.int8_ranges = {{"x", 1.F}}}, v11); }, "QuantizeLinear"));
}

TEST(Prepare, PutsHalfPrecisionInTheGraph) {
  for (const trt::Version version : {v8, v11}) {
    const Model converted = trt::prepare(unary(Node("Relu", {"x"}, {"y"})), {.fp16 = true}, version).model;
    EXPECT_EQ(converted.graph.nodes.front().get<std::int64_t>("to"), static_cast<std::int64_t>(DataType::float16));
  }
}

TEST(Prepare, PinsNothingInAHalfPrecisionDetector) {
  const Node detect("Detect", {"x"}, {"count", "boxes", "scores", "classes", "indices"},
                    {{"layout", "rows"}, {"num_classes", std::int64_t{1}}});
  const Model model =
      model_of(node_in("opgraft", detect), {ValueInfo("x", DataType::float16, {1, 9, 5})}, {ValueInfo("boxes")});
  EXPECT_TRUE(trt::prepare(model, {}, v8).float32_nodes.empty());
}

TEST(Prepare, LabelsTheNetwork) {
  const Node detect = node_in("opgraft", Node("Detect", {"x"}, {"count", "boxes", "scores", "classes", "indices"},
                                              {{"layout", "rows"}, {"num_classes", std::int64_t{1}}}));
  EXPECT_EQ(trt::Label::find(trt::prepare(unary(Node("Relu", {"x"}, {"y"})), {}, v8).network_name),
            (trt::Label{"8.5.3", ""}));
  EXPECT_EQ(names_in(trt::prepare(detector_with(80, detect), {}, v8).network_name), 80);

  const trt::PreparedModel many = trt::prepare(detector_with(1000, detect), {}, v8);
  EXPECT_LT(many.network_name.size(), 4096);
  EXPECT_EQ(names_in(many.network_name + many.model.graph.nodes.front().get<std::string>("note").value()), 1000);
}

TEST(Prepare, KeepsEveryClassNameOrRefuses) {
  EXPECT_EQ(names_in(trt::prepare(detector_with(1000, Node("Relu", {"x"}, {"y"})), {}, v8).network_name), 1000);

  Model model = batched_nms();
  model.metadata = detector_with(5000, Node("Relu", {"x"}, {"y"})).metadata;
  const trt::PreparedModel ours = trt::prepare(model, {}, v8);
  EXPECT_EQ(names_in(ours.network_name + ours.model.graph.nodes.front().get<std::string>("note").value()), 5000);
  EXPECT_TRUE(fails_with([&] { trt::prepare(model, {.stock_plugins = true}, v8); }, "class names take"));
}

TEST(Prepare, LabelsWithTheThresholdsThatThePluginHasNow) {
  const Node detect("Detect", {"x"}, {"count", "boxes", "scores", "classes", "indices"},
                    {{"layout", "rows"},
                     {"num_classes", std::int64_t{1}},
                     {"score_threshold", 0.7F},
                     {"iou_threshold", 0.F},
                     {"class_filter", Ints{0}}});
  const Model model = detector_with(1, node_in("opgraft", detect));
  const auto info =
      DetectorInfo::from_json(trt::Label::find(trt::prepare(model, {}, v8).network_name).value().interface);
  EXPECT_EQ(info.thresholds, (Thresholds{0.7F, 0.F, 300, true}));
  EXPECT_EQ(info, detector_info(model));
}

}  // namespace
}  // namespace opgraft::test
