#pragma once

#include <string>

#include "harness.hpp"
#include "reference.hpp"

namespace opgraft::test {

/// A Detect node with its inputs, and a plain implementation that decodes every box in double precision.
struct DetectorCase {
  struct Grid {
    int width;
    int height;
    int anchors = 1;
  };

  std::string layout = "heads";
  std::string coding = "yolov5";
  std::string activation = "sigmoid";
  bool objectness = true;
  int bins = 1;
  int classes = 3;
  int extras = 0;
  std::vector<Grid> grids{};  ///< A decoded output has one, of height 1.
  float scale_x = 1;
  float scale_y = 1;
  op::Floats bin_values{};

  float score = 0.3137F;
  float iou = 0.4371F;
  int keep = 100;
  bool multi_label = false;
  bool agnostic = false;
  bool suppress = true;
  float diou = 0;
  op::Floats class_thresholds{};
  op::Ints class_filter{};

  int images = 1;
  DataType type = DataType::float32;
  /// Every record of every image, in the order of the `indices` output.
  std::vector<std::vector<float>> records{};

  /// With few `levels`, scores are equal or far apart, so that precision cannot change their order.
  void fill(Random& random, int levels);

  op::Attributes attributes() const;
  std::vector<Tensor> inputs() const;
  Expected reference() const;

 private:
  int rows() const;
  int class_channel() const { return 4 * bins + (objectness ? 1 : 0); }
  int record_size() const { return class_channel() + (layout == "labelled_rows" ? 2 : classes) + extras; }
  Tensor planar(int first_row, const Grid& grid, int first_channel, int channels) const;
  Corners decode(const std::vector<float>& record, int row) const;
  FoundList candidates(const std::vector<float>& record, int row) const;
};

}  // namespace opgraft::test
