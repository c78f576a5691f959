#pragma once

#include <optional>
#include <set>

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
  std::int64_t batch() const { return input_.dims[0]; }
  /// Whether a node has this type, in a subgraph too.
  bool has_node(std::string_view op_type) const { return op_types_.contains(op_type); }

  /// A noisy picture, in every slot of the batch.
  Tensor picture() const;
  /// What the model computes from picture(): these tensors, among others. It is run at most once for any one.
  const Tensors& sample(const Strings& tensors);
  /// The types and extents of tensors, for that batch. Runs the model if the graph does not record them all.
  std::vector<TensorInfo> measure(const Strings& tensors);
  Dims dims(const std::string& tensor) { return measure({tensor}).front().dims; }

  /// A head over a grid of this size.
  Head head(Strings tensors, std::int64_t rows, std::int64_t columns) const;
  /// The given family, which must be of the same kind as `usual`, or else the one that the model seems to be.
  const Family& family(const Family& usual) const;
  /// With the family's pre-processing, less what the graph does itself. Refuses one that the weights contradict.
  DetectorInfo info(const Family& family) const;
  /// Refuses unless the options, with the graph, say how pictures are prepared.
  void require_preprocessing();
  /// Gives up the model, cut at the decoding's tensors.
  Network cut(Decoding decoding, const Family& family, std::vector<Carried> carried = {});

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
  std::set<std::string, std::less<>> op_types_;
  /// The highest value of the input, if the graph normalises it itself.
  std::optional<float> own_range_;
  float least_range_ = 0;
  bool reverses_colours_ = false;
  Tensors samples_;
};

/// Follows a value back through first inputs, for as long as its producer has one of these types.
const Node* producer_behind(const GraphIndex& index, const std::string& value,
                            std::initializer_list<std::string_view> skipped);

}  // namespace opgraft::conversion
