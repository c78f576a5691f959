#include <cmath>

#include "detector_case.hpp"

namespace opgraft::test {
namespace {

using op::Floats;
using op::Ints;
using op::Strings;

std::vector<DetectorCase> families() {
  return {{"heads", "yolov5", "sigmoid", true},
          {"heads", "yolov5", "none", true},
          {"heads", "darknet", "sigmoid", true},
          {"heads", "darknet", "softmax", true},
          {"heads", "darknet", "objectness_only", true},
          {"heads", "distances", "sigmoid", false, 20},
          {"split_heads", "distances", "sigmoid", false, 16},
          {"split_heads", "distances", "none", false},
          {"split_heads", "yolox", "sigmoid", true},
          {"rows", "center", "none", true},
          {"rows", "center", "sigmoid", false},
          {"columns", "center", "none", false},
          {"columns", "corners", "none", true},
          {"labelled_rows", "corners", "none", false}};
}

void randomize(DetectorCase& c, Random& random) {
  c.images = random.among({1, 2, 3});
  c.type = random.among({DataType::float32, DataType::float16});
  c.classes = random.among({1, 3, 16, 17, 33});
  c.extras = c.layout == "split_heads" ? 0 : random.among({0, 0, 3});
  if (c.layout.ends_with("heads")) {
    for (int head = random.below(3); head >= 0; --head) {
      c.grids.push_back(
          {random.among({0, 1, 5, 8, 11}), 1 + random.below(7), c.layout == "heads" ? 1 + random.below(3) : 1});
    }
  } else {
    c.grids = {{random.among({0, 1, 31, 33, 127, 129, 300}), 1}};
  }
  if (random.one_in(4)) std::tie(c.scale_x, c.scale_y) = std::pair(2.F, 0.5F);
  c.score = c.activation == "softmax" ? 0.1137F : random.among({0.F, 0.3137F, 0.8137F});
  if (c.bins > 1 && c.images == 2) {
    for (int bin = 0; bin < c.bins; ++bin) c.bin_values.push_back(static_cast<float>(bin * bin) / 8);
  }
  c.keep = random.among({1, 33, 200});
  c.multi_label = random.one_in(2);
  c.agnostic = random.one_in(4);
  c.suppress = !random.one_in(6);
  c.diou = random.among({0.F, 0.F, 0.6F});
  if (random.one_in(4)) c.class_filter = {0, c.classes - 1};
  if (random.one_in(4) && c.activation != "objectness_only") {
    for (int label = 0; label < c.classes; ++label) c.class_thresholds.push_back(random.among({0.1137F, 0.6137F}));
  }
  c.fill(random, c.activation == "softmax" ? 1024 : 16);
}

class Detect : public OnDevice {
 protected:
  static void expect_reference(const DetectorCase& c) {
    const Expected expected = c.reference();
    for (const op::Format format : {op::Format::linear, op::Format::hwc8}) {
      if (format == op::Format::hwc8 && (c.type != DataType::float16 || !c.layout.ends_with("heads"))) continue;
      SCOPED_TRACE(to_string(format));
      const auto outputs = run_operator("Detect", c.attributes(), c.inputs(), GetParam(), format);
      EXPECT_TRUE(matches(outputs[0], expected.counts));
      EXPECT_TRUE(matches(outputs[1], expected.boxes, 1e-4F));
      EXPECT_TRUE(matches(outputs[2], expected.scores, 1e-6F));
      EXPECT_TRUE(matches(outputs[3], expected.labels));
      EXPECT_TRUE(matches(outputs[4], expected.rows));
    }
  }
};
INSTANTIATE_ON_DEVICES(Detect);

TEST_P(Detect, EqualsTheReferenceForEveryFamily) {
  unsigned seed = 0;
  for (const DetectorCase& family : families()) {
    for (int i = 0; i < 8; ++i) {
      SCOPED_TRACE(family.layout + " " + family.coding + " " + family.activation + " " + std::to_string(++seed));
      Random random(seed);
      DetectorCase c = family;
      randomize(c, random);
      expect_reference(c);
    }
  }
}

TEST_P(Detect, HasNoCapOnCandidates) {
  DetectorCase c{.layout = "rows", .coding = "corners", .activation = "none", .objectness = false, .classes = 1};
  c.grids = {{40000, 1}};
  c.records.assign(40000, {0, 0, 10, 10, 0.9F});
  c.records[123] = {50, 50, 60, 60, 0.4F};
  const auto outputs = run_operator("Detect", c.attributes(), c.inputs(), GetParam());
  EXPECT_TRUE(matches(outputs[0], {2}));
  EXPECT_EQ(outputs[4].values<int>()[1], 123);
}

TEST_P(Detect, KeepsEveryRowWithoutSuppression) {
  DetectorCase c{.layout = "labelled_rows", .coding = "corners", .activation = "none", .objectness = false};
  c.grids = {{9000, 1}};
  c.suppress = false;
  c.keep = 3000;
  Random random(1);
  c.fill(random, 1024);
  expect_reference(c);
}

TEST_P(Detect, LetsNoBoxWithNanSuppressAnother) {
  const Tensor rows({1, 3, 5}, Floats{NAN, 0, 9, 9, 0.9F, 0, 0, 9, 9, 0.8F, 0, 0, 9, NAN, 0.7F});
  const op::Attributes attributes{
      {"layout", Strings{"rows"}}, {"num_classes", Ints{1}}, {"box_coding", Strings{"corners"}}};
  EXPECT_TRUE(matches(run_operator("Detect", attributes, {rows}, GetParam())[0], {3}));
}

TEST_P(Detect, TakesAnEmptyBatch) {
  const DetectorCase c{.grids = {{4, 4, 3}}, .images = 0};
  EXPECT_EQ(run_operator("Detect", c.attributes(), c.inputs(), GetParam())[1].dims(), (Dims{0, 100, 4}));
}

TEST(DetectGpu, GivesTheSameBitsAsTheCpu) {
  SKIP_WITHOUT_GPU();
  Random random(7);
  for (DetectorCase c : families()) {
    SCOPED_TRACE(c.layout + " " + c.coding + " " + c.activation);
    c.grids = c.layout.ends_with("heads") ? std::vector<DetectorCase::Grid>{{40, 30}, {20, 15}}
                                          : std::vector<DetectorCase::Grid>{{1500, 1}};
    c.classes = 20;
    c.score = 0.001F;
    c.keep = 1500;
    c.multi_label = true;
    c.fill(random, 1 << 20);
    const auto cpu = run_operator("Detect", c.attributes(), c.inputs(), op::Device::cpu);
    const auto gpu = run_operator("Detect", c.attributes(), c.inputs(), op::Device::cuda);
    for (std::size_t i = 0; i < cpu.size(); ++i) EXPECT_TRUE(matches(gpu[i], cpu[i].to_vector<float>()));
  }
}

TEST(DetectDeclaration, RefusesAttributesThatDisagree) {
  const auto with = [](const char* name, const op::Value& value) {
    op::Attributes attributes = DetectorCase{.grids = {{4, 4, 3}, {2, 2, 2}}}.attributes();
    attributes[name] = value;
    return [=] { instance_of("Detect", attributes); };
  };
  EXPECT_TRUE(fails_with(with("layout", Strings{"grid"}), "expected one of heads, split_heads"));
  EXPECT_TRUE(fails_with(with("layout", Strings{"rows"}), "needs heads"));
  EXPECT_TRUE(fails_with(with("layout", Strings{"split_heads"}), "one anchor each"));
  EXPECT_TRUE(fails_with(with("strides", Floats{8, 16, 32}), "an x, y pair"));
  EXPECT_TRUE(fails_with(with("anchors", Floats{1, 2}), "each of 5 anchors"));
  EXPECT_TRUE(fails_with(with("anchor_counts", Ints{3}), "1 values for 2 heads"));
  EXPECT_TRUE(fails_with(with("anchor_counts", Ints{40, 40}), "the limit is 64"));
  EXPECT_TRUE(fails_with(with("scale_xy", Floats{2}), "1 values for 2 heads"));
  EXPECT_TRUE(fails_with(with("distance_bins", Ints{16}), "needs box_coding 'distances'"));
  EXPECT_TRUE(fails_with(with("class_thresholds", Floats{0.5F}), "each of 3 classes"));
  EXPECT_TRUE(fails_with(with("class_filter", Ints{3}), "class 3"));
}

TEST(DetectDeclaration, RefusesInputsThatDisagree) {
  const auto shapes = [](const char* layout, int anchors, const op::InputShapes& inputs) {
    const DetectorCase c{.layout = layout, .grids = {{4, 4, anchors}}};
    return [=] { instance_of("Detect", c.attributes()).output_shapes(inputs); };
  };
  using op::Shape;
  EXPECT_TRUE(fails_with(shapes("heads", 3, {Shape{1, 21, 4, 4}}), "3 x at least 8 channels"));
  EXPECT_TRUE(fails_with(shapes("heads", 3, {Shape{1, 24, 16}}), "rank 4"));
  EXPECT_TRUE(fails_with(shapes("split_heads", 1, {Shape{1, 4, 4, 4}}), "the attributes describe 3"));
  EXPECT_TRUE(
      fails_with(shapes("split_heads", 1, {Shape{1, 4, 4, 4}, Shape{1, 1, 4, 4}, Shape{1, 3, 4, 5}}), "input 2"));
}

TEST(DetectDeclaration, NeedsUnderTwoMegabytesOfWorkspaceForYoloV5) {
  const DetectorCase c{
      .classes = 80, .grids = {{80, 80, 3}, {40, 40, 3}, {20, 20, 3}}, .keep = 300, .multi_label = true};
  const op::InputShapes inputs{op::Shape{1, 255, 80, 80}, op::Shape{1, 255, 40, 40}, op::Shape{1, 255, 20, 20}};
  EXPECT_LE(instance_of("Detect", c.attributes()).workspace_size(op::Device::cuda, inputs), 2'000'000U);
}

}  // namespace
}  // namespace opgraft::test
