#pragma once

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

/// Takes a box from the pixels of the network's input to those of `picture`, and clips it.
Box to_picture(const Box& box, const Preprocessing& settings, const ImageView& picture);

}  // namespace opgraft::detector
