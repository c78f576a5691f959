#include "arrays.hpp"

namespace opgraft::op::suppress_boxes_test {
namespace {

struct Selection {
  Int limit;
  bool centered;
  double iou;
  double least_score;

  bool suppresses(const double* a, const double* b) const {
    double shared = 1;
    double area_a = 1;
    double area_b = 1;
    for (const int axis : {0, 1}) {
      const auto low = [&](const double* box) {
        return centered ? box[axis] - (box[axis + 2] / 2) : std::min(box[axis], box[axis + 2]);
      };
      const auto high = [&](const double* box) {
        return centered ? box[axis] + (box[axis + 2] / 2) : std::max(box[axis], box[axis + 2]);
      };
      shared *= std::max(0.0, std::min(high(a), high(b)) - std::max(low(a), low(b)));
      area_a *= high(a) - low(a);
      area_b *= high(b) - low(b);
    }
    return shared > iou * (area_a + area_b - shared);
  }

  Array reference(const Array& boxes, const Array& scores) const {
    const Shape& shape = scores.tensor.shape;
    const Int slots = std::min(limit, shape[2]);
    Array selected = ints({shape[0] * shape[1] * slots, 3}, {});
    for_each_index({shape[0], shape[1]}, [&](const Index& row) {
      const double* score = scores.values.data() + offset_of(shape, {row[0], row[1], 0});
      const auto box = [&](Int index) { return &boxes.values[((row[0] * shape[2]) + index) * 4]; };
      Index order;
      for (Int index = 0; index < shape[2]; ++index) {
        if (score[index] > least_score) order.push_back(index);
      }
      std::stable_sort(order.begin(), order.end(), [&](Int a, Int b) { return score[a] > score[b]; });
      Index kept;
      for (const Int index : order) {
        if (std::ssize(kept) == slots) break;
        if (std::any_of(kept.begin(), kept.end(), [&](Int better) { return suppresses(box(better), box(index)); }))
          continue;
        kept.push_back(index);
        for (const Int number : {row[0], row[1], index}) selected.values.push_back(number);
      }
      selected.values.insert(selected.values.end(), 3 * (slots - kept.size()), -1);
    });
    return selected;
  }
};

class SuppressBoxes : public StandardOperator {
 protected:
  static Array select(const Selection& selection, const Array& boxes, const Array& scores) {
    return call("SuppressBoxes", {{"limit", Ints{selection.limit}}, {"center_point_box", Ints{selection.centered}}},
                {boxes, scores, floats({1}, {selection.iou}), floats({1}, {selection.least_score})})[0];
  }

  void check(const Shape& shape, const Selection& selection) {
    const Array boxes = chance.multiples(Type::float32, {shape[0], shape[2], 4}, 1, 0, 12);
    Array scores = chance.multiples(Type::float32, shape, 0x1p-5, -1, 1);
    for (double& score : scores.values) score = chance.one_in(50) ? NAN : score;
    EXPECT_TRUE(matches(select(selection, boxes, scores), selection.reference(boxes, scores))) << to_string(shape);
  }
};
INSTANTIATE_ON_BOTH_DEVICES(SuppressBoxes);

TEST_P(SuppressBoxes, MatchesAPlainReference) {
  for (int trial = 0; trial < 100 && !HasFailure(); ++trial) {
    const Shape shape{chance.extent(3), chance.extent(3), chance.extent(80)};
    check(shape, {chance.one_in(3) ? INT32_MAX : chance.between(1, 30), chance.one_in(2), chance.between(0, 8) / 8.0,
                  chance.among(Numbers{-INFINITY, 0, 0.5, 1})});
  }
}

// A GPU takes 512 candidates at a time, and sorts more than 2048 in several steps.
TEST_P(SuppressBoxes, ManyCandidates) {
  check({1, 2, 512}, {INT32_MAX, false, 0.5, -INFINITY});
  check({1, 1, 700}, {600, true, 1, -INFINITY});
  check({2, 1, 1300}, {70, true, 0.25, -0.5});
  check({1, 2, 4500}, {INT32_MAX, false, 0.125, -0.5});
}

TEST_P(SuppressBoxes, WildBoxesGiveOnlyIndicesThatExist) {
  const Array boxes = chance.wild({1, 600, 4});
  for (const double iou : Numbers{0.5, -1, NAN}) {
    const Numbers selected = select({600, false, iou, -INFINITY}, boxes, chance.wild({1, 1, 600})).values;
    EXPECT_GE(selected[2], 0);
    EXPECT_TRUE(std::all_of(selected.begin(), selected.end(), [](double index) { return index >= -1 && index < 600; }));
  }
}

}  // namespace
}  // namespace opgraft::op::suppress_boxes_test
