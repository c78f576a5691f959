#pragma once

#include <optional>

#include "graph/nodes.hpp"
#include "opgraft/convert.hpp"
#include "vision/convert/network.hpp"
#include "vision/layouts/families.hpp"

namespace opgraft::conversion {

/// A detector's ONNX export while it is being recognised: what it says about itself, and what running it shows.
class Export {
 public:
  /// Fixes the size of the image input. Refuses a model that has none.
  Export(Model model, const ConvertOptions& options);

  Model& model() { return model_; }
  const Model& model() const { return model_; }
  const GraphIndex& index() const { return *index_; }
  const ConvertOptions& options() const { return options_; }
  /// What --family says, or null.
  const Family* given_family() const { return given_family_; }
  /// From --names or the metadata; often empty.
  const Strings& names() const { return names_; }
  std::string metadata(std::string_view key) const { return model_.find_metadata(key).value_or(""); }

  const std::string& input() const { return input_.name; }
  int width() const { return static_cast<int>(input_.dims[3]); }
  int height() const { return static_cast<int>(input_.dims[2]); }
  const Strings& outputs() const { return outputs_; }
  /// Any node of this type, or null.
  const Node* find_node(std::string_view op_type) const;

  /// A noisy picture, in every slot of the batch.
  Tensor picture() const;
  /// What the model computes from picture(). It is run at most once for any one tensor.
  const Tensor& sample(const std::string& tensor);
  /// The types and extents of tensors, for that batch. Runs the model if the graph does not record them all.
  std::vector<TensorInfo> measure(const Strings& tensors);
  Dims dims(const std::string& tensor) { return measure({tensor}).front().dims; }

  /// A head over a grid of this size.
  Head head(Strings tensors, std::int64_t rows, std::int64_t columns) const;
  /// The given family, which must be of this kind, or else the one that the model seems to be.
  const Family& family(Kind kind) const;
  DetectorInfo info(const Family& family) const;
  /// Gives up the model, cut at the decoding's tensors.
  Network cut(Decoding decoding, const Family& family);

  /// Fails with the model's outputs, then the reason why they cannot be read.
  [[noreturn]] void refuse(std::string_view reason);

 private:
  void find_input();
  void fix_size(Dimensions& shape);
  void run(const Strings& tensors);

  Model model_;
  const ConvertOptions& options_;
  const Family* given_family_ = nullptr;
  Strings names_;
  TensorInfo input_;
  Strings outputs_;
  std::optional<GraphIndex> index_;
  Tensors samples_;
};

/// Follows a value back through first inputs, for as long as its producer has one of these types.
const Node* producer_behind(const GraphIndex& index, const std::string& value,
                            std::initializer_list<std::string_view> skipped);

}  // namespace opgraft::conversion
