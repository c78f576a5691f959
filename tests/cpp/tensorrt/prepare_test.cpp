#include "runtime/tensorrt/prepare.hpp"

#include "runtime/tensorrt/label.hpp"
#include "support/warnings.hpp"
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
  Model model = unary(std::move(last));
  model.set_metadata(DetectorInfo::metadata_key, info.to_json());
  return model;
}

std::size_t names_in(const std::string& bytes) {
  return DetectorInfo::from_json(trt::Label::find(bytes).value().detector).names.size();
}

TEST(Prepare, PointsAnAliasAtItsOperator) {
  const Node node = prepared_node(Node("TestAdd", {"x", "x", ""}, {"y"}));
  EXPECT_EQ(node.op_type, "Test_Add_TRT");
  EXPECT_EQ(node.get<std::string>("plugin_namespace"), "opgraft");
  EXPECT_EQ(node.get<std::string>("plugin_version"), "1");
  EXPECT_EQ(node.inputs.size(), 2);
  EXPECT_TRUE(prepared_node(Node("Relu", {"x"}, {"y"})).attributes.empty());
}

TEST(Prepare, ChoosesWhoseNmsRuns) {
  const Node nms("BatchedNMSDynamic_TRT", {"x", "x"}, {"y"});
  EXPECT_EQ(prepared_node(nms).get<std::string>("plugin_namespace"), "opgraft");
  EXPECT_EQ(prepared_node(nms, {.stock_plugins = true}).get<std::string>("plugin_namespace"), "");
  EXPECT_TRUE(fails_with([&] { prepared_node(nms, {.stock_plugins = true}, v11); },
                         "TensorRT 11.4.0 no longer has the plugin BatchedNMSDynamic_TRT"));
}

TEST(Prepare, KeepsIntegersFromTheParsersMistakes) {
  const auto counter = [](AttributeValue start) {
    return prepared_node(node_in("probe", Node("Counter", {"x"}, {"y"}, {{"start", std::move(start)}})),
                         {.plugins = {probe_library()}});
  };
  EXPECT_EQ(counter(Constant::list(Ints{7})).get<Ints>("start"), Ints{7});
  EXPECT_TRUE(fails_with([&] { counter(std::int64_t{1} << 32); }, "start of Counter is 4294967296"));
}

TEST(Prepare, RefusesAGapAmongAPluginsInputs) {
  EXPECT_TRUE(fails_with([] { prepared_node(Node("MYSELU", {"x", "", "x"}, {"y"})); }, "MYSELU omits an input"));
}

TEST(Prepare, WarnsOfAMisspelledAttribute) {
  const Warnings warnings;
  prepared_node(Node("Test_Add_TRT", {"x", "x"}, {"y"}, {{"alpha", 1.F}, {"alhpa", 2.F}}));
  EXPECT_EQ(warnings.last(), "Test_Add_TRT has no attribute 'alhpa', so it is ignored");
}

TEST(Prepare, AllowsThePrecisionsThatTheModelUses) {
  const Node relu("Relu", {"x"}, {"y"});
  EXPECT_FALSE(trt::prepare(unary(relu), {}, v8).fp16);
  EXPECT_TRUE(trt::prepare(unary(relu, DataType::float16), {}, v8).fp16);
  EXPECT_TRUE(trt::prepare(unary(Node("QuantizeLinear", {"x", "x"}, {"y"})), {}, v8).int8);
  EXPECT_TRUE(fails_with([&] { trt::prepare(unary(relu), {.int8_ranges = {{"x", 1.F}}}, v11); }, "QuantizeLinear"));
}

TEST(Prepare, PutsHalfPrecisionInTheGraphFor11Only) {
  const Model model = unary(Node("Relu", {"x"}, {"y"}));
  EXPECT_EQ(trt::prepare(model, {.fp16 = true}, v8).model.graph.nodes.size(), 1);
  const Model converted = trt::prepare(model, {.fp16 = true}, v11).model;
  EXPECT_EQ(converted.graph.nodes.front().get<std::int64_t>("to"), static_cast<std::int64_t>(DataType::float16));
}

TEST(Prepare, LabelsTheNetwork) {
  const Node detect = node_in("opgraft", Node("Detect", {"x"}, {"y"}));
  EXPECT_EQ(trt::Label::find(trt::prepare(unary(detect), {}, v8).network_name), (trt::Label{"8.5.3", ""}));
  EXPECT_EQ(names_in(trt::prepare(detector_with(80, detect), {}, v8).network_name), 80);

  const trt::PreparedModel many = trt::prepare(detector_with(1000, detect), {}, v8);
  EXPECT_LT(many.network_name.size(), 4096);
  EXPECT_EQ(names_in(many.network_name + many.model.graph.nodes.front().get<std::string>("note").value()), 1000);
}

TEST(Prepare, WarnsThatTensorRt8CannotBuildTheOnnxForm) {
  const Node nms("NonMaxSuppression", {"x", "x"}, {"y"});
  const Warnings warnings;
  trt::prepare(detector_with(2, nms), {}, v8);
  trt::prepare(detector_with(2, nms), {}, v11);
  trt::prepare(unary(nms), {}, v8);
  ASSERT_EQ(warnings.all().size(), 1);
  EXPECT_NE(warnings.last().find("--nms fused"), std::string::npos);
}

TEST(Prepare, WarnsWhenClassNamesDoNotFit) {
  const Warnings warnings;
  const trt::PreparedModel prepared = trt::prepare(detector_with(1000, Node("Relu", {"x"}, {"y"})), {}, v8);
  EXPECT_EQ(names_in(prepared.network_name), 0);
  EXPECT_NE(warnings.last().find("1000 class names"), std::string::npos);
}

}  // namespace
}  // namespace opgraft::test
