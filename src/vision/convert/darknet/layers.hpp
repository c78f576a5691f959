// Darknet's layers as ONNX nodes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "opgraft/graph.hpp"
#include "vision/convert/darknet/cfg.hpp"
#include "vision/convert/darknet/weights.hpp"

namespace opgraft::darknet {

/// A layer's output.
struct Feature {
  std::string value;  ///< Empty for a head, which no layer may read.
  std::int64_t channels = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::string logits;                  ///< If the layer ends in a logistic activation, the value before it.
  std::optional<std::size_t> weights;  ///< The index of the layer's WeightBlock.
};

/// Adds layers to a model one by one, and notes which weights they need.
class LayerBuilder {
 public:
  LayerBuilder(Model& model, const std::string& input, std::int64_t channels, std::int64_t height, std::int64_t width);

  void add_layer(const Section& section);
  /// Gives a head its layer number, and returns what it reads.
  Feature add_head(const Section& section);

  [[nodiscard]] const std::vector<WeightBlock>& weight_blocks() const { return blocks_; }

 private:
  Feature convolution(const Section& section);
  Feature batch_norm(const Section& section);
  Feature pool(const Section& section);
  Feature global_pool(const Section& section);
  Feature route(const Section& section);
  Feature shortcut(const Section& section);
  Feature product(const Section& section);
  Feature upsample(const Section& section);
  Feature reorg(const Section& section);
  Feature dropout(const Section& section);

  [[nodiscard]] const Feature& previous(const Section& section) const;
  /// The layer that a number under `key` names: relative if negative.
  [[nodiscard]] const Feature& source(const Section& section, std::string_view key, int number) const;

  std::size_t declare_weights(const Section& section, WeightBlock block);
  std::string add(std::string_view op_type, Strings inputs, std::vector<Attribute> attributes = {});
  std::string slice_channels(const Feature& x, std::int64_t begin, std::int64_t end);
  std::string scaled(const std::string& value, float factor);
  Feature activated(const Section& section, std::string_view fallback, Feature x);

  GraphBuilder graph_;
  Feature input_;
  std::vector<Feature> layers_;
  std::vector<WeightBlock> blocks_;
};

}  // namespace opgraft::darknet
