#include "detector_case.hpp"

#include <cmath>

namespace opgraft::test {
namespace {

using op::Floats;
using op::Ints;
using op::Strings;

// Every head and anchor differs from the others, and x from y.
float stride_of(std::size_t head, int axis) { return static_cast<float>((8 + axis) << head); }
float scale_xy_of(std::size_t head) { return 2 - 0.25F * static_cast<float>(head); }
float anchor_of(int anchor, int axis) { return static_cast<float>(20 + 7 * anchor + 3 * axis); }

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

std::vector<double> softmax(const float* logits, int count) {
  double total = 0;
  for (int i = 0; i < count; ++i) total += std::exp(double{logits[i]});
  std::vector<double> shares;
  for (int i = 0; i < count; ++i) shares.push_back(std::exp(double{logits[i]}) / total);
  return shares;
}

float distance_penalty(const Corners& a, const Corners& b, float exponent) {
  const float apart = std::hypot(a[0] + a[2] - b[0] - b[2], a[1] + a[3] - b[1] - b[3]) / 2;
  const float diagonal =
      std::hypot(std::max(a[2], b[2]) - std::min(a[0], b[0]), std::max(a[3], b[3]) - std::min(a[1], b[1]));
  return std::pow(apart / diagonal, 2 * exponent);
}

}  // namespace

int DetectorCase::rows() const {
  int total = 0;
  for (const Grid& grid : grids) total += grid.width * grid.height * grid.anchors;
  return total;
}

void DetectorCase::fill(Random& random, int levels) {
  const bool decoded = coding == "center" || coding == "corners";
  records.assign(static_cast<std::size_t>(images) * rows(), std::vector<float>(record_size()));
  for (std::vector<float>& record : records) {
    for (int i = 0; i < record_size(); ++i) {
      if (i < 4 * bins) {
        record[i] = decoded ? random.between(0, 32, 256) + (i < 2 ? 0.F : 24.F) : random.between(0, 2, 256);
      } else if (random.one_in(301)) {
        record[i] = NAN;
      } else {
        record[i] = activation == "none" ? random.between(0, 1, levels) : random.between(-5, 3, levels);
      }
    }
    if (layout == "labelled_rows") record[5] = static_cast<float>(random.below(classes + 2) - 1);
  }
}

op::Attributes DetectorCase::attributes() const {
  Floats strides;
  Floats scales;
  Floats anchors;
  Ints anchor_counts;
  for (std::size_t head = 0; head < grids.size(); ++head) {
    strides.insert(strides.end(), {stride_of(head, 0), stride_of(head, 1)});
    scales.push_back(scale_xy_of(head));
    anchor_counts.push_back(grids[head].anchors);
    for (int i = 0; i < 2 * grids[head].anchors; ++i)
      anchors.push_back(anchor_of(static_cast<int>(anchors.size() / 2), i % 2));
  }
  return {{"layout", Strings{layout}},
          {"num_classes", Ints{classes}},
          {"box_coding", Strings{coding}},
          {"objectness", Ints{objectness}},
          {"activation", Strings{activation}},
          {"strides", strides},
          {"anchors", anchors},
          {"anchor_counts", anchor_counts},
          {"scale_xy", scales},
          {"distance_bins", Ints{bins}},
          {"bin_values", bin_values},
          {"box_scale", Floats{scale_x, scale_y}},
          {"score_threshold", Floats{score}},
          {"iou_threshold", Floats{iou}},
          {"max_detections", Ints{keep}},
          {"multi_label", Ints{multi_label}},
          {"agnostic", Ints{agnostic}},
          {"suppress", Ints{suppress}},
          {"class_thresholds", class_thresholds},
          {"class_filter", class_filter},
          {"diou_exponent", Floats{diou}}};
}

Tensor DetectorCase::planar(int first_row, const Grid& grid, int first_channel, int channels) const {
  const std::size_t cells = grid.width * grid.height;
  const std::size_t image_rows = rows();
  return generate(type, {images, grid.anchors * channels, grid.height, grid.width}, [&](std::size_t i) {
    const std::size_t anchor = i / cells / channels;
    const std::size_t row = first_row + anchor % grid.anchors * cells + i % cells;
    return records[anchor / grid.anchors * image_rows + row][first_channel + i / cells % channels];
  });
}

std::vector<Tensor> DetectorCase::inputs() const {
  const int size = record_size();
  if (layout == "columns") return {planar(0, grids[0], 0, size).reshaped({images, size, rows()})};
  if (layout.ends_with("rows")) {
    return {generate(type, {images, rows(), size}, [&](std::size_t i) { return records[i / size][i % size]; })};
  }
  std::vector<Tensor> tensors;
  int first_row = 0;
  for (const Grid& grid : grids) {
    tensors.push_back(planar(first_row, grid, 0, layout == "heads" ? size : 4 * bins));
    if (layout == "split_heads" && objectness) tensors.push_back(planar(first_row, grid, 4 * bins, 1));
    if (layout == "split_heads") tensors.push_back(planar(first_row, grid, class_channel(), classes));
    first_row += grid.width * grid.height * grid.anchors;
  }
  return tensors;
}

Corners DetectorCase::decode(const std::vector<float>& record, int row) const {
  std::size_t head = 0;
  int anchor = 0;
  for (int within = 0; row >= grids[head].width * grids[head].height; ++anchor) {
    row -= grids[head].width * grids[head].height;
    if (++within < grids[head].anchors) continue;
    within = 0;
    ++head;
  }
  const auto squash = [&](double t) { return activation == "none" ? t : logistic(t); };
  const auto side = [&](int i) {
    double mean = bins == 1 ? record[i] : 0;
    const auto shares = softmax(&record[i * bins], bins);
    for (int bin = 0; bin < bins; ++bin) mean += (bin_values.empty() ? bin : bin_values[bin]) * shares[bin];
    return mean;
  };
  Corners box{};
  for (const int axis : {0, 1}) {
    const int cell = axis == 0 ? row % grids[head].width : row / grids[head].width;
    const double stride = stride_of(head, axis);
    const double s = scale_xy_of(head);
    const double first = side(axis);
    const double second = side(axis + 2);
    double center = (cell + s * squash(first) - (s - 1) / 2) * stride;
    double size = (coding == "darknet" ? std::exp(second) : std::pow(2 * squash(second), 2)) * anchor_of(anchor, axis);
    if (coding == "center") std::tie(center, size) = std::pair(first, second);
    if (coding == "corners") std::tie(center, size) = std::pair((first + second) / 2, second - first);
    if (coding == "yolox") std::tie(center, size) = std::pair((cell + first) * stride, std::exp(second) * stride);
    if (coding == "distances") {
      std::tie(center, size) = std::pair((cell + 0.5 + (second - first) / 2) * stride, (first + second) * stride);
    }
    box[axis] = static_cast<float>((center - size / 2) * (axis == 0 ? scale_x : scale_y));
    box[axis + 2] = static_cast<float>((center + size / 2) * (axis == 0 ? scale_x : scale_y));
  }
  return box;
}

FoundList DetectorCase::candidates(const std::vector<float>& record, int row) const {
  const float* raw = &record[class_channel()];
  const double presence = !objectness ? 1 : activation == "none" ? raw[-1] : logistic(raw[-1]);
  FoundList scored;
  if (layout == "labelled_rows") {
    if (raw[1] >= 0 && raw[1] < classes) scored.push_back({{}, raw[0], static_cast<int>(raw[1]), row});
  } else {
    const auto shares = softmax(raw, classes);
    for (int label = 0; label < classes; ++label) {
      const double share = activation == "softmax"   ? shares[label]
                           : activation == "sigmoid" ? logistic(raw[label])
                                                     : raw[label];
      if (!std::isnan(presence * share)) scored.push_back({{}, static_cast<float>(presence * share), label, row});
    }
  }
  sort_by_score(scored);
  FoundList passing;
  for (const Found& found : first(scored, multi_label ? classes : 1)) {
    const float threshold = class_thresholds.empty() ? score : class_thresholds[found.label];
    const bool wanted = class_filter.empty() || std::ranges::count(class_filter, found.label) > 0;
    if (wanted && found.score > threshold && presence > threshold) passing.push_back(found);
  }
  const Corners box = passing.empty() ? Corners{} : decode(record, row);
  for (Found& found : passing) found.box = box;
  return passing;
}

Expected DetectorCase::reference() const {
  Expected expected;
  const int image_rows = rows();
  for (int image = 0; image < images; ++image) {
    FoundList all;
    for (int row = 0; row < image_rows; ++row) {
      for (const Found& found : candidates(records[image * image_rows + row], row)) all.push_back(found);
    }
    sort_by_score(all);
    const auto suppresses = [&](const Found& a, const Found& b) {
      return suppress && (agnostic || a.label == b.label) &&
             plain_iou(a.box, b.box) - (diou > 0 ? distance_penalty(a.box, b.box, diou) : 0) > iou;
    };
    expected.add_image(greedy(all, keep, suppresses), keep, -1);
  }
  return expected;
}

}  // namespace opgraft::test
