#include <numbers>

#include "arrays.hpp"

namespace opgraft::op::rotated_nms_test {
namespace {

struct Point {
  double x, y;
};
using Polygon = std::vector<Point>;

Polygon corners(const double* box) {
  Polygon polygon;
  for (const auto [u, v] : {Point{-1, -1}, Point{1, -1}, Point{1, 1}, Point{-1, 1}}) {
    const double dx = u * std::abs(box[2]) / 2;
    const double dy = v * std::abs(box[3]) / 2;
    polygon.push_back({box[0] + (dx * std::cos(box[4])) - (dy * std::sin(box[4])),
                       box[1] + (dx * std::sin(box[4])) + (dy * std::cos(box[4]))});
  }
  return polygon;
}

double turn(Point a, Point b, Point c) { return ((b.x - a.x) * (c.y - a.y)) - ((b.y - a.y) * (c.x - a.x)); }

/// Sutherland and Hodgman's clipping.
double iou(const double* a, const double* b) {
  const double areas[] = {std::abs(a[2] * a[3]), std::abs(b[2] * b[3])};
  const double reach = (std::abs(a[2]) + std::abs(a[3]) + std::abs(b[2]) + std::abs(b[3])) / 2;
  if (areas[0] == 0 || areas[1] == 0 || std::abs(a[0] - b[0]) > reach || std::abs(a[1] - b[1]) > reach) return 0;
  Polygon rest = corners(a);
  const Polygon window = corners(b);
  for (int edge = 0; edge < 4; ++edge) {
    Polygon inside;
    for (std::size_t i = 0; i < rest.size(); ++i) {
      const Point p = rest[i];
      const Point q = rest[(i + 1) % rest.size()];
      const double from = turn(window[edge], window[(edge + 1) % 4], p);
      const double to = turn(window[edge], window[(edge + 1) % 4], q);
      if (from >= 0) inside.push_back(p);
      const double t = from / (from - to);
      if (from * to < 0) inside.push_back({p.x + (t * (q.x - p.x)), p.y + (t * (q.y - p.y))});
    }
    rest = inside;
  }
  double shared = 0;
  for (std::size_t i = 2; i < rest.size(); ++i) shared += turn(rest[0], rest[i - 1], rest[i]) / 2;
  return shared / (areas[0] + areas[1] - shared);
}

struct Selection {
  Int top_k = 0;
  Int keep = 2;
  float iou_threshold = 0.25;
  float score_threshold = 0;
  Int background = -1;

  Attributes attributes() const {
    return {{"topk", Ints{top_k}},
            {"keep_topk", Ints{keep}},
            {"iou_threshold", Floats{iou_threshold}},
            {"score_threshold", Floats{score_threshold}},
            {"background_label_id", Ints{background}},
            {"clip_boxes", Ints{0}}};
  }

  void add_image(const Array& boxes, const Array& scores, Int image, Array& dets, Array& labels) const {
    struct Found {
      const double* box;
      double score;
      Int label;
    };
    const auto sort = [](std::vector<Found>& list) { std::ranges::stable_sort(list, std::greater(), &Found::score); };
    const Shape& shape = boxes.tensor.shape;
    std::vector<Found> all;
    for (Int label = 0; label < scores.tensor.shape[2]; ++label) {
      std::vector<Found> candidates;
      for (Int row = 0; row < shape[1] && label != background; ++row) {
        const double* box = &boxes.values[offset_of(shape, {image, row, label % shape[2], 0})];
        const double score = at(scores, {image, row, label});
        if (score > score_threshold) candidates.push_back({box, score, label});
      }
      sort(candidates);
      if (top_k > 0 && top_k < std::ssize(candidates)) candidates.resize(top_k);
      const Int first = std::ssize(all);
      for (const Found& next : candidates) {
        const auto suppresses = [&](const Found& kept) { return iou(kept.box, next.box) > iou_threshold; };
        if (std::none_of(all.begin() + first, all.end(), suppresses)) all.push_back(next);
      }
    }
    sort(all);
    const double nothing[5] = {};
    all.resize(keep, {nothing, 0, -1});
    for (const Found& found : all) {
      dets.values.insert(dets.values.end(), found.box, found.box + 5);
      dets.values.push_back(found.score);
      labels.values.push_back(found.label);
    }
  }
};

class RotatedNms : public StandardOperator {
 protected:
  void check(Type type, const Shape& shape, Int boxes_per_row, double field, const Selection& selection) {
    Array boxes = chance.uniform(type, {shape[0], shape[1], boxes_per_row, 5}, -8, 8);
    const Array places = chance.uniform(type, boxes.tensor.shape, 0, field);
    for (std::size_t i = 0; i < boxes.values.size(); ++i) {
      if (i % 5 < 2) boxes.values[i] = places.values[i];
      if (i % 5 >= 2 && chance.one_in(30)) boxes.values[i] = 0;
    }
    const Array scores = chance.multiples(type, shape, 1. / 256, -0.25, 1);
    Array dets{{type, {shape[0], selection.keep, 6}}};
    Array labels = ints({shape[0], selection.keep}, {});
    for (Int image = 0; image < shape[0]; ++image) selection.add_image(boxes, scores, image, dets, labels);
    const std::vector<Array> outputs = call("TRTBatchedRotatedNMS", selection.attributes(), {boxes, scores});
    EXPECT_TRUE(matches(outputs[0], dets, 0));
    EXPECT_TRUE(matches(outputs[1], labels));
  }

  static bool suppresses(const Numbers& pair, double threshold) {
    const Selection selection{.iou_threshold = static_cast<float>(threshold)};
    return call("TRTBatchedRotatedNMS", selection.attributes(),
                {floats({1, 2, 1, 5}, pair), floats({1, 2, 1}, {2, 1})})[1]
               .values[1] < 0;
  }
};
INSTANTIATE_ON_BOTH_DEVICES(RotatedNms);

TEST_P(RotatedNms, MatchesAPlainClipper) {
  for (int trial = 0; trial < 60 && !HasFailure(); ++trial) {
    const Shape shape{chance.extent(2), chance.extent(80), chance.extent(3)};
    const Selection selection{chance.between(-1, 60), chance.between(1, 90), chance.among(Floats{0, 0.1, 0.5}),
                              chance.among(Floats{-1, 0, 0.5}), chance.between(-1, 1)};
    const Type type = chance.among(real_types);
    check(type, shape, chance.one_in(2) ? 1 : std::max<Int>(shape[2], 1), 16, selection);
  }
}

// On a GPU these take several bands of candidates, tiles of survivors, and bands of results.
TEST_P(RotatedNms, LongLists) {
  check(Type::float32, {1, 3200, 1}, 1, 25, {2400, 3000, 0.1});
  check(Type::float16, {1, 1500, 2}, 1, 300, {0, 2100, 0.1});
}

TEST_P(RotatedNms, TheIouIsExactWhereEdgesCoincide) {
  constexpr double quarter = std::numbers::pi / 2;
  for (const double angle : {0., 1e-7, 1e-3, 0.3, quarter / 2, quarter, 3., -100.}) {
    const double c = std::cos(angle);
    const double s = std::sin(angle);
    const std::pair<Numbers, double> cases[] = {{{500, 900, 40, 10, angle}, 1},
                                                {{500, 900, 10, 40, angle + quarter}, 1},
                                                {{500, 900, 40, 10, angle + quarter}, 1. / 7},
                                                {{500 + (20 * c), 900 + (20 * s), 40, 10, angle}, 1. / 3},
                                                {{500 + (10 * c), 900 + (10 * s), 20, 10, angle}, 0.5}};
    for (auto [pair, expected] : cases) {
      pair.insert(pair.end(), {500, 900, 40, 10, angle});
      EXPECT_TRUE(suppresses(pair, expected - 1e-4)) << angle << ' ' << expected;
      EXPECT_FALSE(suppresses(pair, expected == 1 ? 1 : expected + 1e-4)) << angle << ' ' << expected;
    }
  }
  EXPECT_FALSE(suppresses({0, 0, 4, 2, 0, 4, 0, 4, 2, 0}, 0));
}

TEST_P(RotatedNms, AnEmptyOrWildBoxSuppressesNothing) {
  for (const Numbers& odd : {Numbers{0, 0, 0, 0, 0}, {0, 0, 0, 2, 1}, {NAN, 0, 2, 2, 0}, {0, 0, 2, 2, INFINITY}}) {
    Numbers pair = odd;
    pair.insert(pair.end(), {0, 0, 2, 2, 0});
    EXPECT_FALSE(suppresses(pair, 0));
  }
  const Array labels = call("TRTBatchedRotatedNMS", Selection{.keep = 9}.attributes(),
                            {chance.wild({1, 200, 1, 5}), chance.wild({1, 200, 2})})[1];
  EXPECT_TRUE(all_close(labels.values, Numbers(9, 0.5), 0.5));
}

TEST_P(RotatedNms, ClippingLeavesTheAngle) {
  const Attributes attributes{{"keep_topk", Ints{1}}, {"background_label_id", Ints{-1}}};
  const Array dets =
      call("TRTBatchedRotatedNMS", attributes, {floats({1, 1, 5}, {-1, 0.5, 2, 1, -1.5}), floats({1, 1, 1}, {3})})[0];
  EXPECT_EQ(dets.values, (Numbers{0, 0.5, 1, 1, -1.5, 3}));
}

}  // namespace
}  // namespace opgraft::op::rotated_nms_test
