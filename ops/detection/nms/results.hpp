#pragma once

#include <cstdint>
#include <type_traits>

#include "key.hpp"
#include "overlap.hpp"

namespace opgraft::nms {

/// What a key stands for.
struct Candidate {
  Box box;
  int row;
  int label;
};

/// An fp32 or fp16 output, or a column of one.
struct Column {
  void* data = nullptr;
  int stride = 1;  ///< Elements from one detection to the next.
  bool is_half = false;

  template <class T>
  static Column of(T* data, int stride = 1) {
    return {data, stride, std::is_same_v<T, kit::Half>};
  }

  Column from_slot(std::int64_t slot) const {
    return {data == nullptr ? data : static_cast<char*>(data) + slot * stride * (is_half ? 2 : 4), stride, is_half};
  }

  OPGRAFT_HD void set(std::int64_t slot, int part, float value) const {
    if (data == nullptr) return;
    if (is_half) {
      static_cast<kit::Half*>(data)[slot * stride + part] = kit::Half(value);
    } else {
      static_cast<float*>(data)[slot * stride + part] = value;
    }
  }
};

/// Where detections go, and in what form. Null outputs are skipped.
struct Results {
  int capacity = 0;  ///< Slots for each image.
  std::int32_t* counts = nullptr;
  Column boxes{};
  Column scores{};
  std::int32_t* classes = nullptr;
  Column float_classes{};
  std::int32_t* indices = nullptr;
  int padding = -1;            ///< The class and the index of an unused slot.
  int index_class_stride = 0;  ///< An index is row + class * this.
  bool clip = false;           ///< Clamps coordinates to [0,1].
  bool sigmoid_scores = false;

  Results from_image(int image) const {
    const std::int64_t slot = std::int64_t{image} * capacity;
    Results rest = *this;
    for (Column* column : {&rest.boxes, &rest.scores, &rest.float_classes}) *column = column->from_slot(slot);
    if (counts != nullptr) rest.counts += image;
    if (classes != nullptr) rest.classes += slot;
    if (indices != nullptr) rest.indices += slot;
    return rest;
  }

  OPGRAFT_HD void write(int image, int slot, Key key, const Candidate& candidate) const {
    const Box& box = candidate.box;
    store(image, slot, clip ? Box{clamped(box.x1), clamped(box.y1), clamped(box.x2), clamped(box.y2)} : box,
          sigmoid_scores ? sigmoid(score_of(key)) : score_of(key), candidate.label,
          candidate.row + candidate.label * index_class_stride);
  }

  OPGRAFT_HD void pad(int image, int slot) const { store(image, slot, Box{}, 0, padding, padding); }

 private:
  OPGRAFT_HD static float clamped(float x) { return x > 0 ? smaller(x, 1) : 0; }

  OPGRAFT_HD void store(int image, int slot, Box box, float score, int label, int index) const {
    const std::int64_t at = std::int64_t{image} * capacity + slot;
    boxes.set(at, 0, box.x1);
    boxes.set(at, 1, box.y1);
    boxes.set(at, 2, box.x2);
    boxes.set(at, 3, box.y2);
    scores.set(at, 0, score);
    float_classes.set(at, 0, static_cast<float>(label));
    if (classes != nullptr) classes[at] = label;
    if (indices != nullptr) indices[at] = index;
  }
};

}  // namespace opgraft::nms
