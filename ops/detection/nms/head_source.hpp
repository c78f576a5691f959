#pragma once

#include <cstdint>

#include "head.hpp"
#include "key.hpp"
#include "results.hpp"

namespace opgraft::nms {

enum class Activation : std::uint8_t { none, sigmoid, softmax };

/// A raw value that any value activating to more than `score` exceeds, so most values need no activation.
OPGRAFT_HD inline float raw_cutoff(Activation activation, float score) {
  const float safe = score * 0.9999F;
  if (activation == Activation::none) return safe;
  if (activation == Activation::softmax) return -INFINITY;
  return safe < 1 ? logf(safe / (1 - safe)) : INFINITY;
}

struct Softmax {
  float peak = 0;
  float total = 0;

  OPGRAFT_HD static Softmax over(Values raw, int count) {
    Softmax softmax{-INFINITY, 0};
    for (int i = 0; i < count; ++i) softmax.peak = larger(raw[i], softmax.peak);
    for (int i = 0; i < count; ++i) softmax.total += exponential(raw[i] - softmax.peak);
    return softmax;
  }
};

/// Candidates straight from a detector's heads. Objectness is read first, and only visited boxes are decoded.
struct HeadSource {
  static constexpr int max_heads = 8;
  static constexpr int max_anchors = 64;

  // NOLINTBEGIN(modernize-avoid-c-arrays): std::array is not available in device code
  Head heads[max_heads];
  Size anchors[max_anchors];
  // NOLINTEND(modernize-avoid-c-arrays)
  int head_count = 0;
  int rows = 0;
  int classes = 0;
  BoxDecoder decoder;
  bool has_objectness = false;
  bool labelled = false;  ///< The class field is a score and a class number.
  bool multi_label = false;
  Activation objectness_activation = Activation::none;
  Activation class_activation = Activation::none;
  float threshold = 0;                      ///< The lowest of any class; not negative.
  float objectness_cutoff = 0;              ///< Its raw_cutoff.
  float usual_threshold = 0;                ///< That of a class whose own is negative.
  const float* class_thresholds = nullptr;  ///< On the device that runs, or null.

  struct Place {
    int head;
    int anchor;
    int cell;
  };

  /// A group is `group_size` classes of a row, or all of them if only the best counts.
  OPGRAFT_HD int groups_per_row() const { return multi_label ? (classes + group_size - 1) / group_size : 1; }
  OPGRAFT_HD int groups() const { return rows * groups_per_row(); }

  /// Classes of one row: bit i stands for the class `first` + i.
  struct Members {
    std::uint32_t bits = 0;
    int first = 0;
    int row = 0;
    float objectness = 0;
    Values raw{};
    Softmax softmax{};
  };

  /// Neighbouring groups are neighbouring rows, so that a warp reads a planar head in whole lines.
  OPGRAFT_HD Members open(int image, int group) const {
    const Place place = locate(group % rows);
    const float objectness = objectness_at(image, place);
    return objectness > 0 ? open(image, place, objectness, group / rows) : Members{};
  }

  OPGRAFT_HD int group_of(Key key) const {
    return index_of(key) % classes / group_size * rows + index_of(key) / classes;
  }

  /// Zero if it fails the threshold.
  OPGRAFT_HD float objectness_at(int image, Place place) const {
    if (!has_objectness) return 1;
    const float raw = heads[place.head].objectness.at(image, place.anchor, place.cell)[0];
    if (!(raw > objectness_cutoff)) return 0;
    const float objectness = objectness_activation == Activation::sigmoid ? sigmoid(raw) : raw;
    return objectness > threshold ? objectness : 0;
  }

  OPGRAFT_HD Members open(int image, Place place, float objectness, int part) const {
    const Head& head = heads[place.head];
    const Values raw = head.classes.at(image, place.anchor, place.cell);
    Members members{0, part * group_size, head.first_row + place.anchor * head.cells + place.cell, objectness, raw};
    const float cutoff = raw_cutoff(class_activation, threshold / objectness);
    if (multi_label) {
      members.bits = Group(raw.from(members.first), classes - members.first).above(cutoff);
    } else {
      members.first = labelled ? stated_class(raw, cutoff) : best_above(raw, classes, cutoff).index;
      members.bits = members.first >= 0 ? 1 : 0;
    }
    if (members.bits != 0 && class_activation == Activation::softmax) members.softmax = Softmax::over(raw, classes);
    return members;
  }

  OPGRAFT_HD Key key(const Members& members, int bit) const {
    const int label = members.first + bit;
    const float score = members.objectness * activated(members.raw[labelled ? 0 : label], members.softmax);
    const float own = class_thresholds != nullptr ? class_thresholds[label] : threshold;
    const bool passes = score > (own < 0 ? usual_threshold : own);
    return passes ? make_key(score, members.row * classes + label) : 0;
  }

  OPGRAFT_HD Candidate candidate(int image, Key key) const {
    const int row = index_of(key) / classes;
    const Place place = locate(row);
    const Head& head = heads[place.head];
    const Values channels = head.box.at(image, place.anchor, place.cell);
    return {decoder(channels, head, place.cell, anchors[head.first_anchor + place.anchor]), row,
            index_of(key) % classes};
  }

  OPGRAFT_HD Place locate(int row) const {
    int head = 0;
    while (head + 1 < head_count && row >= heads[head + 1].first_row) ++head;
    const int within = row - heads[head].first_row;
    return {head, within / heads[head].cells, within % heads[head].cells};
  }

 private:
  OPGRAFT_HD float activated(float raw, Softmax softmax) const {
    if (class_activation == Activation::softmax) return exponential(raw - softmax.peak) / softmax.total;
    return class_activation == Activation::sigmoid ? sigmoid(raw) : raw;
  }

  OPGRAFT_HD int stated_class(Values raw, float cutoff) const {
    const float label = raw[1];
    return raw[0] > cutoff && label >= 0 && label < static_cast<float>(classes) ? static_cast<int>(label) : -1;
  }
};

}  // namespace opgraft::nms
