#include "scene.hpp"

namespace opgraft::test {
namespace {

using op::Floats;
using op::Ints;

struct BatchedSettings {
  int background = -1;
  int top_k = 1000;
  int keep = 100;
  float score = 0.25F;
  float iou = 0.5F;
  bool normalized = true;
  bool caffe = true;
  bool clip = false;

  static BatchedSettings random(Random& random) {
    return {random.among({-1, -1, 0, 2}),
            random.among({1, 7, 100, 1024, 5000}),
            random.among({1, 32, 100, 1100}),
            random.among({-0.75F, 0.F, 0.25F}),
            random.among({0.F, 0.25F, 0.5F, 1.F}),
            random.one_in(2),
            random.one_in(2),
            random.one_in(3)};
  }
};

float nvidia_iou(Corners a, Corners b, const BatchedSettings& settings) {
  a = upright(a);
  b = upright(b);
  const float pixel = settings.normalized ? 0 : 1;
  float width = std::min(a[2], b[2]) - std::max(a[0], b[0]);
  float height = std::min(a[3], b[3]) - std::max(a[1], b[1]);
  if (width < 0 || height < 0) width = height = 0;
  const float shared = settings.caffe ? (width + pixel) * (height + pixel) : width * height;
  const auto area = [&](const Corners& box) { return (box[2] - box[0] + pixel) * (box[3] - box[1] + pixel); };
  return shared > 0 ? shared / (area(a) + area(b) - shared) : 0;
}

/// Class by class and then merged, as the original works; the operator makes one walk over all classes.
Expected reference(const Scene& scene, const BatchedSettings& settings,
                   const std::function<float(const Corners&, const Corners&)>& iou) {
  Expected expected;
  for (int image = 0; image < scene.images; ++image) {
    FoundList merged;
    for (int label = 0; label < scene.classes; ++label) {
      FoundList passing;
      for (int row = 0; row < scene.rows && label != settings.background; ++row) {
        if (const Found found = scene.at(image, row, label); found.score > settings.score) passing.push_back(found);
      }
      sort_by_score(passing);
      const FoundList kept = greedy(first(passing, settings.top_k), settings.keep,
                                    [&](const Found& a, const Found& b) { return iou(a.box, b.box) > settings.iou; });
      merged.insert(merged.end(), kept.begin(), kept.end());
    }
    sort_by_score(merged);
    if (settings.clip) clip(merged);
    expected.add_image(first(merged, settings.keep), settings.keep, -1);
  }
  return expected;
}

op::Attributes attributes_of(const BatchedSettings& settings, int classes, bool per_class = false) {
  return {{"shareLocation", Ints{!per_class}},
          {"backgroundLabelId", Ints{settings.background}},
          {"numClasses", Ints{classes}},
          {"topK", Ints{settings.top_k}},
          {"keepTopK", Ints{settings.keep}},
          {"scoreThreshold", Floats{settings.score}},
          {"iouThreshold", Floats{settings.iou}},
          {"isNormalized", Ints{settings.normalized}},
          {"caffeSemantics", Ints{settings.caffe}},
          {"clipBoxes", Ints{settings.clip}}};
}

class BatchedNms : public OnDevice {
 protected:
  static void expect_reference(const Scene& scene, const BatchedSettings& settings,
                               const char* name = "BatchedNMSDynamic_TRT") {
    const auto outputs = run_operator(name, attributes_of(settings, scene.classes, scene.per_class()),
                                      {scene.boxes, scene.scores}, GetParam());
    const Expected expected =
        reference(scene, settings, [&](const Corners& a, const Corners& b) { return nvidia_iou(a, b, settings); });
    EXPECT_TRUE(matches(outputs[0], expected.counts));
    EXPECT_TRUE(matches(outputs[1], expected.boxes));
    EXPECT_TRUE(matches(outputs[2], expected.scores));
    EXPECT_TRUE(matches(outputs[3], expected.labels));
  }
};
INSTANTIATE_ON_DEVICES(BatchedNms);

TEST_P(BatchedNms, EqualsTheReferenceOnRandomScenes) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Scene scene = Scene::random(random);
    if (scene.classes == 0) continue;
    expect_reference(scene, BatchedSettings::random(random),
                     seed % 2 == 0 ? "BatchedNMS_TRT" : "BatchedNMSDynamic_TRT");
  }
}

TEST_P(BatchedNms, LimitsEachClassOverManyBands) {
  for (const int classes : {3, 140}) {
    for (const int levels : {1, 1 << 20}) {
      Random random(classes);
      const int rows = 30000 / classes;
      const Tensor boxes = crowded_boxes(random, rows, std::min(rows / 40, 20));
      const Tensor scores = generate(DataType::float32, {1, rows, classes}, [&](std::size_t i) {
        return random.between(0.5F, i % 3 == 0 ? 1 : 0.6F, levels);
      });
      // CUDA goes class by class here. With a high limit, it suppresses there only if few are to be kept.
      for (const auto& [top_k, keep] :
           {std::pair{rows / 20, 2000}, {rows * 3 / 4, 2000}, {rows * 3 / 4, 30}, {rows, 900}}) {
        expect_reference({boxes, scores}, {.background = 1, .top_k = top_k, .keep = keep});
      }
    }
  }
}

TEST_P(BatchedNms, ImagesOfABatchMayEachBeCrowdedOrNot) {
  constexpr int rows = 4000;
  constexpr int classes = 5;
  // On CUDA the first image is selected as usual. The others are given up on, and the last also overflows its list.
  constexpr std::array passing_classes{1, 4, 5};
  for (const int levels : {1, 1 << 20}) {
    Random random(levels);
    const Tensor crowd = crowded_boxes(random, rows, 6);
    const Tensor boxes = generate(DataType::float32, {3, rows, 1, 4},
                                  [&](std::size_t i) { return crowd.values<float>()[i % (rows * 4)]; });
    const Tensor scores = generate(DataType::float32, {3, rows, classes}, [&](std::size_t i) {
      return static_cast<int>(i % classes) < passing_classes.at(i / (rows * classes)) ? random.between(0.5F, 1, levels)
                                                                                      : -1;
    });
    for (const int top_k : {100, 3000, rows}) expect_reference({boxes, scores}, {.top_k = top_k, .keep = 1000});
  }
}

TEST_P(BatchedNms, MmdeployVariantEqualsTheReference) {
  for (unsigned seed = 100; seed < 130; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Scene scene = Scene::random(random);
    BatchedSettings settings = BatchedSettings::random(random);
    settings.keep = std::min(settings.keep, 100);
    const bool return_index = seed % 3 != 0;
    const auto outputs = run_operator("TRTBatchedNMS",
                                      {{"background_label_id", Ints{settings.background}},
                                       {"topk", Ints{settings.top_k == 5000 ? -1 : settings.top_k}},
                                       {"keep_topk", Ints{settings.keep}},
                                       {"score_threshold", Floats{settings.score}},
                                       {"iou_threshold", Floats{settings.iou}},
                                       {"clip_boxes", Ints{settings.clip}},
                                       {"return_index", Ints{return_index}}},
                                      {scene.boxes, scene.scores}, GetParam());
    Expected expected = reference(scene, settings, plain_iou);
    std::vector<float> dets;
    for (std::size_t i = 0; i < expected.scores.size(); ++i) {
      dets.insert(dets.end(), expected.boxes.begin() + 4 * i, expected.boxes.begin() + 4 * i + 4);
      dets.push_back(expected.scores[i]);
      if (scene.per_class() && expected.rows[i] >= 0) expected.rows[i] += expected.labels[i] * scene.rows;
    }
    ASSERT_EQ(outputs.size(), return_index ? 3U : 2U);
    EXPECT_TRUE(matches(outputs[0], dets));
    EXPECT_TRUE(matches(outputs[1], expected.labels));
    EXPECT_TRUE(!return_index || matches(outputs[2], expected.rows));
  }
}

TEST(BatchedNmsDeclaration, CountHasTheShapeOfEachOriginal) {
  const op::InputShapes inputs{op::Shape{16, 100, 1, 4}, op::Shape{16, 100, 3}};
  EXPECT_EQ(instance_of("BatchedNMS_TRT", attributes_of({}, 3)).output_shapes(inputs)[0], op::Shape{16});
  EXPECT_EQ(instance_of("BatchedNMSDynamic_TRT", attributes_of({}, 3)).output_shapes(inputs)[0], (op::Shape{16, 1}));
}

TEST(BatchedNmsDeclaration, WarnsOfClippedPixels) {
  std::string warnings;
  const auto collect = [&](const std::string& warning) { warnings += warning; };
  instance_of("BatchedNMS_TRT", attributes_of({.normalized = true, .clip = true}, 3), collect);
  EXPECT_EQ(warnings, "");
  instance_of("BatchedNMS_TRT", attributes_of({.normalized = false, .clip = true}, 3), collect);
  EXPECT_NE(warnings.find("clipBoxes"), std::string::npos);
}

TEST(BatchedNmsDeclaration, RefusesWhatTheOriginalLeavesUnchecked) {
  const auto shapes = [](const op::Shape& boxes, const op::Shape& scores) {
    return [=] { instance_of("BatchedNMS_TRT", attributes_of({}, 3)).output_shapes({boxes, scores}); };
  };
  EXPECT_TRUE(fails_with([] { instance_of("BatchedNMS_TRT", attributes_of({.top_k = 0}, 3)); }, "topK"));
  EXPECT_TRUE(fails_with(shapes({1, 9, 1, 4}, {1, 9, 4}), "numClasses is 3"));
  EXPECT_TRUE(fails_with(shapes({1, 9, 3, 4}, {1, 9, 3}), "shareLocation=1"));
  EXPECT_TRUE(fails_with(shapes({1, 8, 1, 4}, {1, 9, 3}), "to go with scores"));
  EXPECT_TRUE(fails_with(shapes({1, 1 << 30, 1, 4}, {1, 1 << 30, 3}), "the limit is"));
}

TEST(BatchedNmsDeclaration, NeedsUnderTwoMegabytesOfWorkspaceForYoloV5) {
  const op::InputShapes inputs{op::Shape{32, 25200, 1, 4}, op::Shape{32, 25200, 80}};
  const op::Instance instance = instance_of("BatchedNMS_TRT", attributes_of({.keep = 300}, 80));
  EXPECT_LE(instance.workspace_size(op::Device::cuda, inputs), 32U * 2'000'000);
}

}  // namespace
}  // namespace opgraft::test
