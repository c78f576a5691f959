// Real engines, on a GPU with a full TensorRT.
#include "opgraft/engine.hpp"

#include <fstream>
#include <future>

#include "base/files.hpp"
#include "base/output.hpp"
#include "opgraft/detector.hpp"
#include "opgraft/error.hpp"
#include "runtime/tensorrt/build.hpp"
#include "runtime/tensorrt/library.hpp"
#include "tensorrt/models.hpp"
#include "tensorrt/with_builder.hpp"

namespace opgraft::test {
namespace {

class EngineGpu : public WithBuilder {
 protected:
  static Engine engine_of(const Model& model, BuildOptions options = {}) {
    options.plugins = {probe_library()};
    return Engine(build_engine(model, options), {.plugins = options.plugins});
  }
};

Model negotiated(DataType type, const Dimensions& shape, float gain = 2) {
  return model_of(node_in("probe", Node("Negotiated", {"x"}, {"y", "given"}, {{"gain", gain}})),
                  {ValueInfo("x", type, shape)}, {ValueInfo("y", type), ValueInfo("given", DataType::int32)});
}

Model counter() {
  return model_of(node_in("probe", Node("Counter", {"x"}, {"y"})), {ValueInfo("x", DataType::float32, {1})},
                  {ValueInfo("y", DataType::int32)});
}

TEST_F(EngineGpu, RunsADynamicBatchFromTwoContextsOnTwoThreads) {
  const Engine engine = engine_of(negotiated(DataType::float32, {"batch", 3, 5, 7}));
  EXPECT_EQ(engine.inputs(), (std::vector<TensorInfo>{{"x", DataType::float32, {-1, 3, 5, 7}}}));
  EXPECT_EQ(engine.profiles().at(0).at("x").max, (Dims{8, 3, 5, 7}));
  EXPECT_EQ(engine.detector_info(), std::nullopt);

  const auto work = [](ExecutionContext context, int first) {
    for (int round = 0; round < 96; ++round) {
      // Four runs at each shape: plain, recording, and two replays, each on other values.
      const Tensor x = ramp({1 + (first + round / 4 * 3) % 8, 3, 5, 7}, static_cast<float>(first + round));
      const Tensors outputs = context.run({{"x", x}});
      EXPECT_EQ(outputs.at("y").dims(), x.dims());
      EXPECT_EQ(outputs.at("y").to_vector<float>(), times(2, x));
    }
  };
  auto first = std::async(std::launch::async, work, ExecutionContext(engine), 0);
  auto second = std::async(std::launch::async, work, ExecutionContext(engine), 5);
  first.get();
  second.get();

  ExecutionContext context(engine);
  EXPECT_TRUE(fails_with([&] { context.run({{"x", ramp({9, 3, 5, 7})}}); }, "takes [1,3,5,7] to [8,3,5,7]"));
  EXPECT_TRUE(fails_with([&] { context.run({{"z", ramp({1})}}); }, "no input 'z'; it has x"));
  EXPECT_TRUE(fails_with([&] { context.run({}); }, "'x' is missing"));
  EXPECT_TRUE(fails_with([&] { context.run({{"x", Tensor(DataType::int32, {1, 3, 5, 7})}}); }, "takes float32"));
}

TEST_F(EngineGpu, RunsOnDevicePointersInEachProfile) {
  const Strings shapes{"x=1x2x3x4", "x=2x2x3x4:3x2x3x4:6x2x3x4"};
  const Engine engine =
      engine_of(negotiated(DataType::float32, {"batch", 2, 3, 4}), {.profiles = parse_profiles(shapes)});
  ASSERT_EQ(engine.profiles(), parse_profiles(shapes));
  EXPECT_TRUE(fails_with([&] { ExecutionContext(engine, 2); }, "no profile 2"));

  ExecutionContext context(engine, 1);
  const Dims dims{5, 2, 3, 4};
  Tensor result(DataType::float32, dims);
  const cuda::Buffer x(result.bytes().size());
  const cuda::Buffer y(x.size());
  const cuda::Buffer given(8);
  const cuda::Stream stream;
  context.set_shape("x", dims);
  EXPECT_EQ(context.shape("y"), dims);
  context.bind("x", x.data());
  context.bind("y", y.data());
  EXPECT_TRUE(fails_with([&] { context.enqueue(stream.get()); }, "cannot run the engine"));
  context.bind("given", given.data());
  context.enqueue(stream.get());
  const cuda::Graph graph(stream.get(), [&] { context.enqueue(stream.get()); });

  const Tensor input = ramp(dims);
  cuda::copy(x.data(), input.bytes().data(), x.size(), stream.get());
  graph.launch(stream.get());
  cuda::copy(result.bytes().data(), y.data(), y.size(), stream.get());
  stream.synchronize();
  EXPECT_EQ(result.to_vector<float>(), times(2, input));
  EXPECT_EQ(ExecutionContext(engine, 0).run({{"x", ramp({1, 2, 3, 4})}}).at("y").size(), 24);
}

TEST_F(EngineGpu, OpensBehindUltralyticsHeader) {
  const std::vector<std::byte> plan =
      build_engine(negotiated(DataType::float32, {1, 2, 3, 4}), {.plugins = {probe_library()}});
  const ScratchDir folder;
  write_file(folder / "best.engine",
             std::string("\2\0\0\0{}", 6).append(reinterpret_cast<const char*>(plan.data()), plan.size()));
  const Engine engine(folder / "best.engine", {.plugins = {probe_library()}});
  const Tensor x = ramp({1, 2, 3, 4});
  EXPECT_EQ(ExecutionContext(engine).run({{"x", x}}).at("y").to_vector<float>(), times(2, x));
  EXPECT_TRUE(fails_with([&] { Detector(folder / "best.engine", {.session = {.plugins = {probe_library()}}}); },
                         "is Ultralytics' engine"));
}

TEST_F(EngineGpu, NegotiatesFp16) {
  const Tensor x = ramp({2, 16, 64, 64});
  const Engine engine = engine_of(negotiated(DataType::float16, {2, 16, 64, 64}), {.fp16 = true});
  const Tensors outputs = ExecutionContext(engine).run({{"x", x.cast(DataType::float16)}});
  EXPECT_EQ(outputs.at("given").to_vector<std::int32_t>()[0], 2);
  EXPECT_EQ(outputs.at("y").to_vector<float>(), times(2, x));
}

TEST_F(EngineGpu, NegotiatesScaledInt8) {
  if (trt::TensorRt::get().major() == trt::Major::v11) GTEST_SKIP() << "needs a TensorRT that takes int8 ranges";
  // The last layer of a network has to compute in floating point.
  Model model = negotiated(DataType::float32, {1, 2, 5, 5});
  model.graph.nodes.front().inputs = {"inner"};
  model.graph.nodes.push_front(node_in("probe", Node("Int8Only", {"x"}, {"inner"})));
  const Engine engine = engine_of(model, {.int8_ranges = {{"x", 63.5F}, {"inner", 31.75F}}});
  const Floats y = ExecutionContext(engine).run({{"x", ramp({1, 2, 5, 5}, 0.1F)}}).at("y").to_vector<float>();
  ASSERT_EQ(y.size(), 50);
  for (std::size_t i = 0; i < y.size(); ++i) {
    // x is rounded to halves, which removes the 0.1, and x + 1 saturates at its own range.
    EXPECT_NEAR(y[i], 2 * std::min(static_cast<float>(i) + 1, 31.75F), 1e-4) << i;
  }
}

TEST_F(EngineGpu, GivesEachContextItsOwnStateAndReplaysAGraph) {
  const Engine engine = engine_of(counter());
  ExecutionContext first(engine);
  ExecutionContext second(engine);
  const auto runs = [](ExecutionContext& context) {
    return context.run({{"x", ramp({1})}}).at("y").to_vector<std::int32_t>()[0];
  };
  EXPECT_EQ(runs(first), 1);
  EXPECT_EQ(runs(first), 2);
  EXPECT_EQ(runs(second), 1);
  // The count is kept on the host, so it stands still once the second run's recording is replayed.
  EXPECT_EQ(runs(first), 2);
}

TEST_F(EngineGpu, ComputesShapesAndUsesWorkspaceAndWeights) {
  const Node node("Arithmetic", {"x"}, {"y"}, {{"terms", Constant::list(Floats{1.5F, 2, 4})}});
  const Strings shapes{"x=2x1:3x1:5x1"};
  const Model model = model_of(node_in("probe", node), {ValueInfo("x", DataType::float32, {"a", 1})},
                               {ValueInfo("y", DataType::float32)});
  ExecutionContext context(engine_of(model, {.profiles = parse_profiles(shapes)}));
  const Tensor y = context.run({{"x", ramp({4, 1})}}).at("y");
  EXPECT_EQ(y.dims(), (Dims{5, 3, 8, 4, 4, 3, 4}));
  EXPECT_EQ(y.to_vector<float>(), Floats(y.size(), 7.5F));
}

TEST_F(EngineGpu, ReturnsAnOutputWhoseShapeDependsOnTheData) {
  const Model model = model_of(Node("NonZero", {"x"}, {"y"}), {ValueInfo("x", DataType::float32, {4})},
                               {ValueInfo("y", DataType::int64)});
  ExecutionContext context(engine_of(model));
  const auto non_zero = [&](Floats x) {
    return context.run({{"x", Tensor({4}, std::move(x))}}).at("y").to_vector<std::int64_t>();
  };
  EXPECT_EQ(non_zero({0, 1, 0, 1}), (Ints{1, 3}));
  EXPECT_EQ(non_zero({1, 1, 1, 0}), (Ints{0, 1, 2}));
  EXPECT_EQ(non_zero({0, 0, 0, 0}), Ints{});
}

TEST_F(EngineGpu, RunsAnEngineThatCannotBeRecorded) {
  Model model = Model::create("sum of positions");
  GraphBuilder graph(model);
  const std::string positions = graph.add("NonZero", {graph.input("x", DataType::float32, {4})});
  const std::string real = graph.add("Cast", {positions}, {{"to", static_cast<std::int64_t>(DataType::float32)}});
  graph.output(graph.add("ReduceSum", {real}), "y");
  tidy(model);
  ExecutionContext context(engine_of(model));
  Floats x(4, 0);
  for (const float expected : {0.F, 1.F, 3.F, 6.F}) {
    *std::find(x.begin(), x.end(), 0.F) = 1;
    EXPECT_EQ(context.run({{"x", Tensor({4}, x)}}).at("y").to_vector<float>(), Floats{expected});
  }
}

TEST_F(EngineGpu, CarriesAThousandClassNames) {
  DetectorInfo info{.family = "yolov5", .input = "x", .preprocessing = {.width = 4, .height = 4}};
  for (int i = 0; i < 1000; ++i) info.names.push_back("Klasse Nr. " + std::to_string(i) + " \"größer\"");
  const Node detect("Detect", {"x"}, {"count", "boxes", "scores", "classes", "indices"},
                    {{"layout", "rows"}, {"num_classes", std::int64_t{1000}}});
  Model model = model_of(node_in("opgraft", detect), {ValueInfo("x", DataType::float32, {1, 9, 1004})},
                         {ValueInfo("count", DataType::int32)});
  model.set_metadata(DetectorInfo::metadata_key, info.to_json());
  info.thresholds = {0.25F, 0.45F, 300};
  EXPECT_EQ(engine_of(model).detector_info(), info);
}

TEST_F(EngineGpu, FollowsValuesThatDecideAShape) {
  // `size` is data too, so TensorRT needs it on both sides.
  Model model = model_of(Node("Reshape", {"x", "size"}, {"y"}),
                         {ValueInfo("x", DataType::float32, {24}), ValueInfo("size", DataType::int64, {2})},
                         {ValueInfo("y", DataType::float32), ValueInfo("echo", DataType::float32)});
  model.graph.nodes.push_back(Node("Cast", {"size"}, {"echo"}, {{"to", std::int64_t{1}}}));
  EXPECT_TRUE(fails_with([&] { engine_of(model); }, "`value_ranges` size=MIN:OPT:MAX"));

  const ValueRanges ranges = parse_value_ranges(Strings{"size=-1x2:-1x4:-1x8"});
  const Engine engine = engine_of(model, {.value_ranges = ranges});
  EXPECT_EQ(engine.value_ranges(), std::vector{ranges});
  ExecutionContext context(engine);
  ExecutionContext other(engine);
  const auto feeds = [](std::int64_t width) {
    return Tensors{{"x", ramp({24})}, {"size", Tensor({2}, Ints{-1, width})}};
  };
  for (const std::int64_t width : {4, 4, 4, 4, 8, 2, 2, 2, 4}) {
    const Tensors outputs = context.run(feeds(width));
    EXPECT_EQ(outputs.at("y").dims(), (Dims{24 / width, width}));
    EXPECT_EQ(outputs.at("y").to_vector<float>(), ramp({24}).to_vector<float>());
    EXPECT_EQ(outputs.at("echo").to_vector<std::int64_t>(), (Ints{-1, width}));
  }
  EXPECT_TRUE(fails_with([&] { other.run(feeds(12)); }, "holds [-1,12], but the engine takes [-1,2] to [-1,8]"));
  EXPECT_EQ(other.run(feeds(3)).at("y").dims(), (Dims{8, 3}));
}

TEST_F(EngineGpu, KeepsPinnedNodesInFloat32) {
  // Each product is 90,000, which float16 cannot hold.
  Model model = model_of(Node("MatMul", {"x", "x"}, {"products"}), {ValueInfo("x", DataType::float32, {512, 512})},
                         {ValueInfo("y", DataType::float32)});
  model.graph.nodes.push_back(Node("Sqrt", {"products"}, {"y"}));
  const Engine engine(trt::build_plan({.model = model, .fp16 = true, .float32_nodes = {"products", "y"}}, {}));
  const Tensor x({512, 512}, Floats(std::size_t{512} * 512, 300));
  EXPECT_NEAR(ExecutionContext(engine).run({{"x", x}}).at("y").values<float>()[0], 6788.2, 1);
}

TEST_F(EngineGpu, ReportsProgressAndKeepsTimings) {
  const ScratchDir folder;
  std::vector<BuildProgress> reports;
  const BuildOptions options{.timing_cache = folder / "timings",
                             .progress = [&](const BuildProgress& progress) { reports.push_back(progress); }};
  engine_of(counter(), options);
  ASSERT_FALSE(reports.empty());
  EXPECT_GT(reports.back().done, 0);
  EXPECT_LE(reports.back().done, reports.back().total);
  EXPECT_FALSE(read_file(options.timing_cache).empty());

  std::ofstream(options.timing_cache) << "someone's notes, not a timing cache";
  EXPECT_TRUE(fails_with([&] { engine_of(counter(), options); }, "is not a timing cache"));
  EXPECT_EQ(read_file(options.timing_cache), "someone's notes, not a timing cache");
}

TEST_F(EngineGpu, NamesTheNodeThatItCannotBuild) {
  Model unknown = counter();
  unknown.graph.nodes.front().op_type = "Unheard";
  EXPECT_TRUE(fails_with([&] { engine_of(unknown); }, "Unheard 'y': TensorRT has no layer or plugin for it"));
  EXPECT_TRUE(
      fails_with([&] { engine_of(negotiated(DataType::float32, {1, 1, 1, 1}, -1)); }, "'gain' must be above 0"));
  EXPECT_TRUE(fails_with([&] { engine_of(negotiated(DataType::float32, {1, 1})); }, "Negotiated: "));
}

}  // namespace
}  // namespace opgraft::test
