#pragma once

#include <cmath>
#include <map>

#include "kit/op/instance.hpp"
#include "opgraft/detector.hpp"

namespace opgraft::detector {

/// Turns pictures into a network's input with the Letterbox operator. One thread may use it at a time.
class Preprocessor {
 public:
  Preprocessor(const Preprocessing& settings, DataType input_type, op::Device device);

  /// The extents of a batch.
  Dims dims(int batch) const;
  /// The bytes of one picture's input.
  std::size_t slot_bytes() const;

  /// `picture` has no gaps between its rows, and it and `slot` are on this preprocessor's device.
  void run(const ImageView& picture, std::byte* slot, cuda::StreamHandle stream = nullptr);

 private:
  op::Context& context(bool from_bgr);

  Preprocessing settings_;
  DataType type_;
  op::Device device_;
  std::map<bool, op::Context> contexts_;
};

/// The way back: from coordinates in the network's input to the pixels of a picture.
struct PictureMap {
  struct Axis {
    float unit = 1;
    float offset = 0;
    float placed = 1;
    float extent = 1;

    /// Within the picture. fmin and fmax also turn NaN into a number.
    float operator()(float value) const { return std::fmin(std::fmax(unclipped(value), 0.F), extent); }
    float unclipped(float value) const { return ((value * unit) - offset) * extent / placed; }
    /// What lengths are multiplied by.
    float scale() const { return unit * extent / placed; }
  };

  PictureMap(const Preprocessing& settings, const ImageView& picture, Space space);

  Axis x;
  Axis y;
};

}  // namespace opgraft::detector
