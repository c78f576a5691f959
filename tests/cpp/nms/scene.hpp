#pragma once

#include <cmath>

#include "harness.hpp"
#include "reference.hpp"

namespace opgraft::test {

/// Boxes and scores for the classic NMS operators.
struct Scene {
  Scene(const Tensor& box_tensor, const Tensor& score_tensor)
      : boxes(box_tensor),
        scores(score_tensor),
        images(static_cast<int>(scores.dims()[0])),
        rows(static_cast<int>(scores.dims()[1])),
        classes(static_cast<int>(scores.dims()[2])),
        box_values_(boxes.to_vector<float>()),
        score_values_(scores.to_vector<float>()) {}

  /// Sizes sit around those of a group, a warp, a tile and a band. There are ties, NaN, and inverted and empty boxes.
  static Scene random(Random& random) {
    const DataType type = random.among({DataType::float32, DataType::float16});
    const int rows = random.among({0, 1, 15, 17, 31, 33, 200, 511, 513, 1023, 1024, 1025, 2047, 2049, 3100});
    const int classes = rows > 500 ? random.among({1, 2, 3}) : random.among({0, 1, 5, 16, 17, 80, 131});
    const int images = random.among({1, 2, 3});
    const float extent = random.among({1.F, 40.F});
    const int positions = random.among({2, 8, 512});
    const int levels = random.among({1, 8, 1 << 20});
    const int rarity = random.among({1, 1, 3, 50});
    const Dims box_dims{images, rows, random.one_in(3) && classes > 0 ? classes : 1, 4};
    const Tensor boxes =
        generate(type, box_dims, [&](std::size_t) { return random.between(-extent / 4, extent, positions); });
    return {boxes, generate(type, {images, rows, classes}, [&](std::size_t) {
              return random.one_in(97) ? NAN : random.one_in(rarity) ? random.between(-0.5F, 1, levels) : -1;
            })};
  }

  Found at(int image, int row, int label) const {
    const std::size_t record = static_cast<std::size_t>(image) * rows + row;
    const float* box = &box_values_[4 * (per_class() ? record * classes + label : record)];
    return {{box[0], box[1], box[2], box[3]}, score_values_[record * classes + label], label, row};
  }
  bool per_class() const { return boxes.dims()[2] > 1; }
  /// Rounds to the tensors' type.
  float typed(float x) const { return boxes.type() == DataType::float16 ? from_float16(to_float16(x)) : x; }

  Tensor boxes;
  Tensor scores;
  int images;
  int rows;
  int classes;

 private:
  std::vector<float> box_values_;
  std::vector<float> score_values_;
};

/// Boxes in `places` clusters, so that few survive and every candidate has to be visited.
inline Tensor crowded_boxes(Random& random, int rows, int places) {
  int place = 0;
  return generate(DataType::float32, {1, rows, 1, 4}, [&](std::size_t i) {
    if (i % 4 == 0) place = random.below(places);
    return static_cast<float>(i % 2 == 0 ? place * 30 : 0) + (i % 4 < 2 ? 0.F : 20.F) + random.between(0, 2);
  });
}

inline void clip(FoundList& list) {
  for (Found& found : list) {
    for (float& coordinate : found.box) coordinate = std::clamp(coordinate, 0.F, 1.F);
  }
}

}  // namespace opgraft::test
