#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "overlap.hpp"
#include "values.hpp"

namespace opgraft::nms {

enum class BoxCoding : std::uint8_t { center, corners, darknet, yolov5, yolox, distances };
/// Detect's `box_coding`, in the same order.
inline constexpr std::array<std::string_view, 6> box_coding_names{"center", "corners", "darknet",
                                                                  "yolov5", "yolox",   "distances"};

inline bool needs_anchors(BoxCoding coding) { return coding == BoxCoding::darknet || coding == BoxCoding::yolov5; }

/// One part of every record of a head: its boxes, its objectness or its class scores. Strides cover every layout.
struct Field {
  Values channels;  ///< Those of the first cell of the first anchor of the first image.
  std::int64_t image_stride = 0;
  int anchor_stride = 0;
  int cell_stride = 0;

  /// In a kit::View, whose channels are grouped by anchor.
  template <class View>
  static Field of(const View& input, int channel_axis, int last_cell_axis, int first_channel, int anchor_count) {
    if (input.size() == 0) return {};
    const std::int64_t channel_stride = input.stride(channel_axis);
    return {Values::of(input.data(), channel_stride).from(first_channel), input.stride(0),
            static_cast<int>(input.dim(channel_axis) / anchor_count * channel_stride),
            static_cast<int>(input.stride(last_cell_axis))};
  }

  Field from_image(int image) const { return {at(image, 0, 0), image_stride, anchor_stride, cell_stride}; }

  OPGRAFT_HD Values at(int image, int anchor, int cell) const {
    return channels.shifted(image * image_stride + (anchor * anchor_stride + cell * cell_stride));
  }
};

/// A grid of records with one or more anchors. A decoded output is a head with one anchor and a cell for each row.
struct Head {
  Field box;
  Field objectness;
  Field classes;
  int first_row = 0;
  int first_anchor = 0;
  int anchor_count = 1;
  int cells = 0;
  int width = 1;
  float stride_x = 1;
  float stride_y = 1;
  float scale_xy = 1;
};

struct Size {
  float width = 1;
  float height = 1;
};

struct BoxDecoder {
  static constexpr int max_bins = 64;

  BoxCoding coding = BoxCoding::center;
  bool activated = true;  ///< The model has applied the sigmoids.
  int distance_bins = 1;
  Size scale;
  float bin_values[max_bins] = {};  // NOLINT(modernize-avoid-c-arrays): std::array is not for device code

  OPGRAFT_HD Box operator()(Values channels, const Head& head, int cell, Size anchor) const {
    const Box box = decode(distance_bins > 1 ? mean_distances(channels) : read(channels), head, cell, anchor);
    return {box.x1 * scale.width, box.y1 * scale.height, box.x2 * scale.width, box.y2 * scale.height};
  }

 private:
  OPGRAFT_HD static Box read(Values t) { return {t[0], t[1], t[2], t[3]}; }

  OPGRAFT_HD static Box around(float x, float y, float width, float height) {
    return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
  }

  OPGRAFT_HD float squashed(float t) const { return activated ? t : sigmoid(t); }

  OPGRAFT_HD Box decode(Box t, const Head& head, int cell, Size anchor) const {
    if (coding == BoxCoding::corners) return t;
    if (coding == BoxCoding::center) return around(t.x1, t.y1, t.x2, t.y2);
    const int whole_rows = cell / head.width;
    const auto row = static_cast<float>(whole_rows);
    const auto column = static_cast<float>(cell % head.width);
    if (coding == BoxCoding::distances) {
      return {(column + 0.5F - t.x1) * head.stride_x, (row + 0.5F - t.y1) * head.stride_y,
              (column + 0.5F + t.x2) * head.stride_x, (row + 0.5F + t.y2) * head.stride_y};
    }
    if (coding == BoxCoding::yolox) {
      return around((column + t.x1) * head.stride_x, (row + t.y1) * head.stride_y, exponential(t.x2) * head.stride_x,
                    exponential(t.y2) * head.stride_y);
    }
    const float shift = (head.scale_xy - 1) / 2;
    return around((column + (head.scale_xy * squashed(t.x1) - shift)) * head.stride_x,
                  (row + (head.scale_xy * squashed(t.y1) - shift)) * head.stride_y, growth(t.x2) * anchor.width,
                  growth(t.y2) * anchor.height);
  }

  OPGRAFT_HD float growth(float t) const {
    if (coding == BoxCoding::darknet) return exponential(t);
    const float doubled = 2 * squashed(t);
    return doubled * doubled;
  }

  OPGRAFT_HD Box mean_distances(Values channels) const {
    Box sides{};
    for (int side = 0; side < 4; ++side) {
      sides = {sides.y1, sides.x2, sides.y2, softmax_mean(channels.from(side * distance_bins))};
    }
    return sides;
  }

  OPGRAFT_HD float softmax_mean(Values bins) const {
    float peak = -INFINITY;
    float total = 0;
    float moment = 0;
    for (int first = 0; first < distance_bins; first += group_size) {
      const Group group(bins.from(first), distance_bins - first);
      const float new_peak = larger(group.largest(), peak);
      const float rescale = exponential(peak - new_peak);
      peak = new_peak;
      total *= rescale;
      moment *= rescale;
      for (int i = 0; i < group_size; ++i) {
        const float weight = exponential(group[i] - peak);
        total += weight;
        moment += weight * bin_values[first + i];
      }
    }
    return moment / total;
  }
};

}  // namespace opgraft::nms
