#include <bit>

#include "../nms/reference.hpp"
#include "arrays.hpp"

namespace opgraft::op::ssd_nms_test {
namespace {

constexpr float least_score = 0.3;
constexpr float most_iou = 0.4;

struct Head {
  Int images, rows, classes, coding, background, top_k, keep;
  bool shared, has_variances, has_logits;

  test::Corners decode(const Array& offsets, const Array& priors, Int image, Int row, Int label) const {
    const double* p = &priors.values[((image % priors.tensor.shape[0] * 2 * rows) + row) * 4];
    const double* given =
        &offsets.values[4 * (shared ? (image * rows) + row : (((image * rows) + row) * classes) + label)];
    Numbers t = coding == 3 ? Numbers{given[1], given[0], given[3], given[2]} : Numbers(given, given + 4);
    for (int i = 0; i < 4 && (has_variances || coding == 3); ++i) t[i] *= p[(4 * rows) + i];
    const double w = p[2] - p[0];
    const double h = p[3] - p[1];
    const double x = p[0] + (w / 2) + (t[0] * w);
    const double y = p[1] + (h / 2) + (t[1] * h);
    const double dx = w * std::exp(t[2]) / 2;
    const double dy = h * std::exp(t[3]) / 2;
    Numbers box{x - dx, y - dy, x + dx, y + dy};
    if (coding == 0) box = {p[0] + t[0], p[1] + t[1], p[2] + t[2], p[3] + t[3]};
    if (coding == 2) box = {p[0] + (t[0] * w), p[1] + (t[1] * h), p[2] + (t[2] * w), p[3] + (t[3] * h)};
    test::Corners corners{};
    std::ranges::copy(box, corners.begin());
    return corners;
  }

  test::FoundList detect(const Array& offsets, const Array& scores, const Array& priors, Int image) const {
    test::FoundList all;
    for (int label = 0; label < classes; ++label) {
      test::FoundList list;
      for (int row = 0; row < rows && label != background; ++row) {
        const double raw = scores.values[(((image * rows) + row) * classes) + label];
        const auto score = static_cast<float>(has_logits ? 1 / (1 + std::exp(-raw)) : raw);
        if (score > least_score) list.push_back({decode(offsets, priors, image, row, label), score, label});
      }
      test::sort_by_score(list);
      const auto overlap = [](const test::Found& a, const test::Found& b) {
        return test::plain_iou(test::upright(a.box), test::upright(b.box)) > most_iou;
      };
      std::ranges::copy(test::greedy(test::first(list, top_k), rows, overlap), std::back_inserter(all));
    }
    test::sort_by_score(all);
    return test::first(all, keep);
  }
};

class SsdNms : public StandardOperator {};
INSTANTIATE_ON_BOTH_DEVICES(SsdNms);

TEST_P(SsdNms, MatchesAPlainReference) {
  for (int trial = 0; trial < 80 && !HasFailure(); ++trial) {
    const Type type = chance.among(real_types);
    const Head head{chance.extent(3),      chance.extent(60),     chance.between(1, 3),  trial % 4,
                    chance.between(-1, 1), chance.between(1, 70), chance.between(1, 50), chance.one_in(2),
                    chance.one_in(2),      chance.one_in(2)};
    const Array offsets =
        chance.uniform(type, {head.images, head.rows * (head.shared ? 4 : 4 * head.classes), 1, 1}, -0.5, 0.5);
    const Array scores = chance.multiples(type, {head.images, head.rows * head.classes, 1, 1}, 1. / 64, -1, 1);
    const Array priors = chance.uniform(type, {chance.one_in(2) ? 1 : head.images, 2, head.rows * 4, 1}, 0, 1);

    Array expected{{type, {head.images, 1, head.keep, 7}}};
    Numbers counts;
    for (Int image = 0; image < head.images; ++image) {
      test::FoundList found = head.detect(offsets, scores, priors, image);
      counts.push_back(std::bit_cast<float>(static_cast<int>(found.size())));
      found.resize(head.keep);
      for (const test::Found& each : found) {
        expected.values.insert(expected.values.end(), {1. * image, 1. * each.label, each.score});
        for (const float coordinate : each.box) expected.values.push_back(std::clamp(coordinate, 0.F, 1.F));
      }
    }

    Attributes attributes{{"shareLocation", Ints{head.shared}},
                          {"backgroundLabelId", Ints{head.background}},
                          {"numClasses", Ints{head.classes}},
                          {"topK", Ints{head.top_k}},
                          {"keepTopK", Ints{head.keep}},
                          {"confidenceThreshold", Floats{least_score}},
                          {"nmsThreshold", Floats{most_iou}},
                          {"codeType", Ints{head.coding}},
                          {"varianceEncodedInTarget", Ints{!head.has_variances}},
                          {"confSigmoid", Ints{head.has_logits}}};
    std::vector inputs{offsets, priors, scores};
    if (chance.one_in(2)) {
      attributes["inputOrder"] = Ints{1, 2, 0};
      inputs = {priors, offsets, scores};
    }
    const std::vector<Array> outputs = call("NMSDynamic_TRT", attributes, inputs);
    EXPECT_TRUE(matches(outputs[0], expected)) << "trial " << trial;
    EXPECT_TRUE(matches(outputs[1], floats({head.images, 1, 1, 1}, counts), 0));
  }
}

TEST_P(SsdNms, RefusesTensorsThatDoNotFit) {
  const Attributes attributes{
      {"shareLocation", Ints{1}}, {"backgroundLabelId", Ints{0}}, {"numClasses", Ints{3}},           {"topK", Ints{5}},
      {"keepTopK", Ints{5}},      {"nmsThreshold", Floats{0}},    {"confidenceThreshold", Floats{0}}};
  const auto refuses = [&](const Shape& offsets, const Shape& priors, const Shape& scores, const char* words) {
    return fails_with([&] { instance_of("NMSDynamic_TRT", attributes).output_shapes({offsets, priors, scores}); },
                      words);
  };
  EXPECT_TRUE(refuses({3, 8, 1, 1}, {3, 2, 8, 1}, {3, 7, 1, 1}, "numClasses is 3"));
  EXPECT_TRUE(refuses({3, 4, 1, 1}, {3, 2, 8, 1}, {3, 6, 1, 1}, "the offsets must be"));
  EXPECT_TRUE(refuses({3, 8, 1, 1}, {3, 1, 8, 1}, {3, 6, 1, 1}, "the priors must be"));
  EXPECT_TRUE(refuses({3, 8, 1, 1}, {2, 2, 8, 1}, {3, 6, 1, 1}, "the priors must be"));
}

}  // namespace
}  // namespace opgraft::op::ssd_nms_test
