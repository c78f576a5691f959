// What a detector says of one object. Coordinates are in the source image's pixels.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace opgraft {

/// Corners, clipped to the image. The box around a RotatedBox is not clipped.
struct Box {
  float x1 = 0;
  float y1 = 0;
  float x2 = 0;
  float y2 = 0;

  bool operator==(const Box&) const = default;
};

/// One of a RotatedBox's.
struct Corner {
  float x = 0;
  float y = 0;

  bool operator==(const Corner&) const = default;
};

/// A point of a pose, clipped to the image.
struct Keypoint {
  float x = 0;
  float y = 0;
  /// That it is visible; 1 if the model does not say.
  float score = 0;

  bool operator==(const Keypoint&) const = default;
};

/// An oriented box, which may reach beyond the image. The width may be the shorter side.
struct RotatedBox {
  float cx = 0;
  float cy = 0;
  float width = 0;
  float height = 0;
  /// Radians by which the width's side is turned from +x towards +y, which is clockwise on a screen.
  float angle = 0;

  /// In order around the box.
  [[nodiscard]] std::array<Corner, 4> corners() const;
  /// The upright box around the corners.
  [[nodiscard]] Box bounds() const;

  bool operator==(const RotatedBox&) const = default;
};

/// The pixels of an object, as COCO's run lengths, so that its memory follows its outline and not the image's area.
struct Mask {
  /// The image's size.
  int width = 0;
  int height = 0;
  /// Down each column, from the left: pixels outside the object, which may be none, then inside, and so on by turns.
  std::vector<std::uint32_t> runs;

  /// The number of pixels in the object.
  [[nodiscard]] std::int64_t area() const;
  /// A byte for each pixel of the image, row after row: 1 in the object and 0 outside.
  [[nodiscard]] std::vector<std::uint8_t> pixels() const;
  /// The `counts` of COCO's compressed RLE, whose `size` is [height, width].
  [[nodiscard]] std::string coco_counts() const;

  bool operator==(const Mask&) const = default;
};

/// One object in a picture.
struct Detection {
  int class_id = 0;
  /// The class's name, or its number where the model has no names.
  std::string name;
  float score = 0;
  Box box;
  /// From a segmentation model.
  std::optional<Mask> mask = {};
  /// From a pose model, in its order.
  std::vector<Keypoint> keypoints = {};
  /// From a model of oriented boxes.
  std::optional<RotatedBox> rotated = {};

  bool operator==(const Detection&) const = default;
};

/// One image's detections, best first.
using Detections = std::vector<Detection>;

}  // namespace opgraft
