#pragma once

#include "opgraft/graph.hpp"

namespace opgraft::conversion {

/// A GraphBuilder with shorthands for what follows a network. They hold for any batch size and any opset from 11.
class TailBuilder : public GraphBuilder {
 public:
  /// Upgrades an older model to opset 11.
  explicit TailBuilder(Model& model);

  std::string scalar(float value) { return constant(Constant::scalar(value)); }
  std::string floats(Dims dims, Floats values) { return constant(Tensor(std::move(dims), std::move(values))); }
  std::string ints(Ints values) { return constant(Constant::list(std::move(values))); }
  /// The floats 0, 1, ..., count - 1.
  std::string counting(int count);

  std::string cast(const std::string& value, DataType type);
  /// A 0 keeps that axis, which is how the batch passes through.
  std::string reshape(const std::string& value, Ints shape);
  std::string unsqueeze(const std::string& value, std::int64_t axis);
  std::string transpose(const std::string& value, Ints order);
  std::string slice(const std::string& value, std::int64_t axis, std::int64_t begin, std::int64_t end);
  std::string concat(Strings values, std::int64_t axis);
  std::string gather(const std::string& value, std::int64_t axis, Ints positions);
  /// Keeps the axis, with extent 1.
  std::string sum(const std::string& value, std::int64_t axis);

  /// Makes a graph output whose first axis is the batch of the model's input.
  void batch_output(const std::string& value, std::string_view name, DataType type, const Ints& other_axes);
};

/// Sorts a flat list of detections into one padded list per image: [B,count,6], by falling score.
/// `images` [S,1] says whose each of the `detections` [S,6] (box, score, class) is. Padding is zeros with class -1.
std::string rows_per_image(TailBuilder& graph, const std::string& images, const std::string& detections, int count);

}  // namespace opgraft::conversion
