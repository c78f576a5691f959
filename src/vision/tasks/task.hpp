// A task is one thing that a detector says of each object. Its file holds all that opgraft does with it.
#pragma once

#include <cmath>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "opgraft/detector.hpp"
#include "vision/convert/network.hpp"
#include "vision/convert/settings.hpp"
#include "vision/convert/tail_builder.hpp"
#include "vision/detector/lane.hpp"
#include "vision/detector/preprocessor.hpp"
#include "vision/enrolled.hpp"

namespace opgraft::tasks {

/// One image's share of a batch's outputs, by role.
class ImageOutputs {
 public:
  ImageOutputs(const DetectorInfo& info, std::span<const RoleTensor> roles, const Tensors& batch, std::size_t index,
               const ImageView& picture, detector::Lane& lane)
      : info_(info), roles_(roles), batch_(batch), index_(index), picture_(picture), lane_(lane) {}

  const DetectorInfo& info() const { return info_; }
  /// The image's first `count` elements of an output, as they are.
  Tensor first(std::string_view role, std::size_t count) const;
  /// The whole batch's extents. Refuses an output of another rank.
  const Dims& dims(std::string_view role, std::size_t rank) const;
  /// From that output's coordinates to the picture's.
  detector::PictureMap to_picture(std::string_view role) const;

 private:
  const RoleTensor& output(std::string_view role) const;

  const DetectorInfo& info_;
  std::span<const RoleTensor> roles_;
  const Tensors& batch_;
  std::size_t index_;
  const ImageView& picture_;
  detector::Lane& lane_;
};

/// An output of a served detector: [images, detections, `dims`...].
struct Field {
  std::string_view name;
  DataType type;
  /// A -1 stands for that extent of the model's output whose role is `name`.
  Dims dims;
  /// One detection's elements, which zeros complete, or its text if the type is string.
  std::string (*bytes)(const Detection& detection);
};

template <class... Values>
std::string bytes_of(Values... values) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  return bytes;
}

struct Task {
  /// As the `task` in an export's metadata.
  std::string_view name;
  /// The roles that it reads from the network besides boxes and scores, which a layout may give to columns.
  std::vector<std::string_view> inputs;
  /// The roles of the outputs that it adds.
  std::vector<std::string_view> outputs;

  /// Writes its part of the graph, and names the outputs in the network's info.
  void (*append)(conversion::TailBuilder& graph, conversion::Network& network, const conversion::Settings& settings);
  /// Fills in its members of an image's detections.
  void (*decode)(const ImageOutputs& outputs, Detections& detections);
  /// These two pass over a detection that lacks those members.
  void (*draw)(Image& image, const Detection& detection);
  void (*write_json)(const Detection& detection, Strings& members);
  std::vector<Field> served;
};

// In each list the task that needs no further input comes first: it finds the objects, and the others add to them.

std::vector<const Task*> all_tasks();
/// Those whose outputs a converted model has. Refuses a role that belongs to none.
std::vector<const Task*> tasks_of(const DetectorOutputs& outputs);

/// Gives a network that was cut at its heads the outputs of every task whose inputs it has.
void append_tasks(conversion::Network& network, const conversion::Settings& settings, const PluginPaths& plugins);

/// JSON has no other numbers.
inline float finite_or_zero(float value) { return std::isfinite(value) ? value : 0; }

/// A JSON string. Bytes that are not UTF-8, as in a path, are replaced.
std::string json_string(const std::string& text);

}  // namespace opgraft::tasks
