#include "scene.hpp"

namespace opgraft::test {
namespace {

using op::Floats;
using op::Ints;

struct EfficientSettings {
  float score = 0.25F;
  float iou = 0.5F;
  int keep = 100;
  int cap = 5000;
  bool centered = false;
  int background = -1;
  bool agnostic = false;
  bool multi_label = true;
  bool clip = false;
  bool logits = false;

  static EfficientSettings random(Random& random) {
    return {random.among({0.F, 0.001F, 0.25F}), random.among({0.25F, 0.5F, 1.F}), random.among({1, 32, 100, 300}),
            random.among({0, 10, 1024, 5000}), random.one_in(3)};
  }
};

float iou(const Scene& scene, Corners a, Corners b) {
  a = upright(a);
  b = upright(b);
  const auto area = [&](const Corners& box) {
    return std::max(0.F, scene.typed(box[2] - box[0])) * std::max(0.F, scene.typed(box[3] - box[1]));
  };
  const float shared = area({std::max(a[0], b[0]), std::max(a[1], b[1]), std::min(a[2], b[2]), std::min(a[3], b[3])});
  return shared > 0 ? shared / (area(a) + area(b) - shared) : 0;
}

FoundList candidates(const Scene& scene, const EfficientSettings& settings, int image) {
  const float threshold =
      scene.typed(settings.logits ? std::log(settings.score / (1 - settings.score)) : settings.score);
  FoundList all;
  for (int row = 0; row < scene.rows; ++row) {
    FoundList passing;
    for (int label = 0; label < scene.classes; ++label) {
      const Found found = scene.at(image, row, label);
      if (label != settings.background && found.score >= threshold) passing.push_back(found);
    }
    sort_by_score(passing);
    for (Found found : first(passing, settings.multi_label ? scene.classes : 1)) {
      const auto [x, y, width, height] = found.box;
      const auto edge = [&](float center, float size) { return scene.typed(center + scene.typed(size / 2)); };
      if (settings.centered) found.box = {edge(x, -width), edge(y, -height), edge(x, width), edge(y, height)};
      all.push_back(found);
    }
  }
  sort_by_score(all);
  return settings.cap == 0 ? all : first(all, settings.cap);
}

Expected reference(const Scene& scene, const EfficientSettings& settings) {
  Expected expected;
  for (int image = 0; image < scene.images; ++image) {
    FoundList kept = greedy(candidates(scene, settings, image), settings.keep, [&](const Found& a, const Found& b) {
      return (settings.agnostic || a.label == b.label) && iou(scene, a.box, b.box) >= settings.iou;
    });
    if (settings.clip) clip(kept);
    for (Found& found : kept) found.score = settings.logits ? 1 / (1 + std::exp(-found.score)) : found.score;
    expected.add_image(kept, settings.keep, 0);
  }
  return expected;
}

op::Attributes attributes_of(const EfficientSettings& settings) {
  return {{"score_threshold", Floats{settings.score}}, {"iou_threshold", Floats{settings.iou}},
          {"max_output_boxes", Ints{settings.keep}},   {"box_coding", Ints{settings.centered}},
          {"max_candidates", Ints{settings.cap}},      {"background_class", Ints{settings.background}},
          {"class_agnostic", Ints{settings.agnostic}}, {"multi_label", Ints{settings.multi_label}},
          {"clip_boxes", Ints{settings.clip}},         {"score_activation", Ints{settings.logits}}};
}

class EfficientNms : public OnDevice {
 protected:
  static void expect_reference(const Scene& scene, const EfficientSettings& settings, bool with_indices = true) {
    const auto outputs = run_operator(with_indices ? "EfficientIdxNMS_TRT" : "EfficientNMS_TRT",
                                      attributes_of(settings), {scene.boxes, scene.scores}, GetParam());
    const Expected expected = reference(scene, settings);
    const float sigmoid_error = scene.scores.type() == DataType::float16 ? 0x1p-11F : 1e-6F;
    EXPECT_TRUE(matches(outputs[0], expected.counts));
    EXPECT_TRUE(matches(outputs[1], expected.boxes));
    EXPECT_TRUE(matches(outputs[2], expected.scores, settings.logits ? sigmoid_error : 0));
    EXPECT_TRUE(matches(outputs[3], expected.labels));
    EXPECT_TRUE(!with_indices || matches(outputs[4], expected.rows));
  }
};
INSTANTIATE_ON_DEVICES(EfficientNms);

TEST_P(EfficientNms, EqualsTheReferenceOnRandomScenes) {
  for (unsigned seed = 200; seed < 270; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Scene scene = Scene::random(random);
    EfficientSettings settings = EfficientSettings::random(random);
    settings.background = random.among({-1, -1, 0, 2});
    settings.agnostic = random.one_in(3);
    settings.multi_label = !random.one_in(4);
    settings.clip = random.one_in(4);
    settings.logits = settings.score > 0 && random.one_in(4);
    expect_reference(scene, settings, seed % 3 != 0);
  }
}

TEST_P(EfficientNms, VisitsEveryCandidateWithoutTheCap) {
  for (const int levels : {1, 50, 1 << 20}) {
    Random random(levels);
    const Tensor boxes = crowded_boxes(random, 20000, 20);
    const Tensor scores =
        generate(DataType::float32, {1, 20000, 2}, [&](std::size_t) { return random.between(0.5F, 1, levels); });
    // The very last candidate is a survivor.
    Scene scene(boxes, scores);
    scene.scores.values<float>().back() = 0.3F;
    scene.boxes.values<float>().back() = 1000;
    expect_reference({scene.boxes, scene.scores}, {.cap = 0});
  }
}

TEST_P(EfficientNms, KeepsMoreBoxesThanATileHolds) {
  Random random(1);
  const Tensor boxes = crowded_boxes(random, 2000, 60);
  const Tensor scores = generate(DataType::float32, {1, 2000, 40},
                                 [&](std::size_t) { return random.one_in(12) ? random.between(0.5F, 1) : 0; });
  expect_reference({boxes, scores}, {.keep = 2200, .cap = 0});
}

TEST_P(EfficientNms, SettlesAChainInWhichEachBoxOverlapsTheNext) {
  const Tensor boxes = generate(DataType::float32, {1, 1100, 1, 4}, [](std::size_t i) {
    const std::size_t row = i / 4;
    return static_cast<float>((i % 2 == 0 ? row : 0) + (i % 4 < 2 ? 0 : 4));
  });
  expect_reference({boxes, generate(DataType::float32, {1, 1100, 1}, [](std::size_t) { return 0.5F; })}, {.keep = 600});
}

TEST_P(EfficientNms, AddsCornerOffsetsToOrderedAnchors) {
  const Tensor offsets({2, 1, 4}, Floats{1, 2, -1, -2, 0, 0, 0, 0});
  const Tensor anchors({2, 1, 4}, Floats{30, 10, 10, 40, 1, 2, 3, 4});
  const auto outputs = run_operator("EfficientNMS_TRT", attributes_of({.keep = 1}),
                                    {offsets, Tensor({2, 1, 1}, Floats{1, 1}), anchors}, GetParam());
  EXPECT_TRUE(matches(outputs[1], {11, 12, 29, 38, 1, 2, 3, 4}));
}

TEST_P(EfficientNms, OnnxVariantPacksRowsAndRepeatsTheLast) {
  for (unsigned seed = 300; seed < 325; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Scene scene = Scene::random(random);
    const EfficientSettings settings = EfficientSettings::random(random);
    const Expected expected = reference(scene, settings);
    std::vector<float> rows;
    std::array<float, 3> last{-1, -1, -1};
    for (int image = 0; image < scene.images; ++image) {
      for (int i = 0; i < static_cast<int>(expected.counts[image]); ++i) {
        const int slot = image * settings.keep + i;
        last = {static_cast<float>(image), expected.labels[slot], expected.rows[slot]};
        rows.insert(rows.end(), last.begin(), last.end());
      }
    }
    while (rows.size() < 3 * expected.rows.size()) rows.insert(rows.end(), last.begin(), last.end());
    const op::Attributes attributes{{"score_threshold", Floats{settings.score}},
                                    {"iou_threshold", Floats{settings.iou}},
                                    {"max_output_boxes_per_class", Ints{settings.keep}},
                                    {"center_point_box", Ints{settings.centered}},
                                    {"max_candidates", Ints{settings.cap}}};
    const auto outputs = run_operator("EfficientNMS_ONNX_TRT", attributes, {scene.boxes, scene.scores}, GetParam());
    EXPECT_TRUE(matches(outputs[0], rows));
  }
}

TEST(EfficientNmsDeclaration, WarnsWhenTheCapStarvesTheOutput) {
  std::string warnings;
  const auto collect = [&](const std::string& warning) { warnings += warning; };
  instance_of("EfficientNMS_TRT", attributes_of({.keep = 8000, .cap = 0}), collect);
  EXPECT_EQ(warnings, "");
  instance_of("EfficientNMS_TRT", attributes_of({.keep = 8000}), collect);
  EXPECT_NE(warnings.find("max_candidates=0"), std::string::npos);
}

}  // namespace
}  // namespace opgraft::test
