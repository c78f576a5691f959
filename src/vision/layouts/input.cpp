#include "vision/layouts/input.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "graph/names.hpp"
#include "graph/nodes.hpp"
#include "vision/convert/tail_builder.hpp"

namespace opgraft::conversion {
namespace {

bool reads_content(const Node* node) { return !is_one_of(*node, {"Shape", "Size"}); }

bool keeps_scale(const Node& node) {
  return is_one_of(node, {"Cast", "Round", "Identity", "Transpose", "Reshape", "Squeeze", "Unsqueeze", "Gather",
                          "Slice", "Split", "Concat", "Resize", "Upsample", "Pad", "Clip", "Flatten", "SpaceToDepth"});
}

/// Whether the bytes become floats before anything depends on their type.
bool is_only_cast(const GraphIndex& index, const std::string& value) {
  return std::ranges::all_of(index.consumers(value), [&](const Node* node) {
    return !reads_content(node) || node->is("Cast") ||
           (node->is("Transpose") && is_only_cast(index, node->outputs.at(0)));
  });
}

/// One channel's number in an input of the node. NaN unless that is a constant which has it.
float number_for(const GraphIndex& index, const Node& node, std::size_t input, std::size_t channel) {
  const Constant* constant = index.constant(node.input(input));
  const Floats all = constant != nullptr ? constant->floats() : Floats();
  return channel < all.size() ? all[channel] : NAN;
}

/// The factor and the shift that a BatchNormalization gives one channel.
std::pair<float, float> normalisation_of(const GraphIndex& index, const Node& norm, std::size_t channel) {
  const auto own = [&](std::size_t input) { return number_for(index, norm, input, channel); };
  const float factor = own(1) / std::sqrt(own(4) + norm.get<float>("epsilon").value_or(1e-5F));
  return {factor, own(2) - (own(3) * factor)};
}

std::optional<std::pair<float, float>> arithmetic_of(const GraphIndex& index, const Node& node) {
  const Constant* constant = index.constant(node.input(1));
  if (constant == nullptr && is_one_of(node, {"Add", "Mul"})) constant = index.constant(node.input(0));
  if (constant == nullptr || constant->size() == 0) return {};
  const float number = constant->floats().front();
  if (is_one_of(node, {"Add", "Sub"})) return std::pair(1.F, node.is("Add") ? number : -number);
  return std::pair(node.is("Mul") ? number : 1 / number, 0.F);
}

/// The factor and the shift that the first colour gets from arithmetic with a constant, a BatchNormalization, or a 1x1
/// convolution that mixes no colours.
std::optional<std::pair<float, float>> as_affine(const GraphIndex& index, const Node& node) {
  if (is_one_of(node, {"Mul", "Div", "Add", "Sub"})) return arithmetic_of(index, node);
  if (node.is("BatchNormalization")) return normalisation_of(index, node, 0);
  const Constant* weights = node.is("Conv") ? index.constant(node.input(1)) : nullptr;
  if (weights == nullptr || (weights->dims() != Dims{3, 3, 1, 1} && weights->dims() != Dims{3, 1, 1, 1})) return {};
  const Floats all = weights->floats();
  const auto row = std::span(all).first(all.size() / 3);
  if (std::ranges::count(row, 0.F) + 1 != std::ssize(row)) return {};
  return std::pair(std::accumulate(row.begin(), row.end(), 0.F),
                   node.input(2).empty() ? 0 : number_for(index, node, 2, 0));
}

float total_magnitude(std::span<const float> all) {
  return std::transform_reduce(all.begin(), all.end(), 0.F, std::plus(), [](float each) { return std::abs(each); });
}

const Node* first_reader(const GraphIndex& index, const std::string& value) {
  const auto readers = index.consumers(value);
  const auto reader = std::ranges::find_if(readers, reads_content);
  return reader != readers.end() ? *reader : nullptr;
}

}  // namespace

bool make_planar_float(Model& model, ValueInfo& input) {
  const Dims dims = input.dims();
  const auto counts_channels = [](std::int64_t extent) { return extent == 1 || extent == 3; };
  const bool channels_last = dims.size() == 4 && counts_channels(dims[3]) && !counts_channels(dims[1]);
  const bool bytes = dims.size() == 4 && input.type == DataType::uint8;
  if (!channels_last && !bytes) return false;

  const bool needs_bytes = bytes && !is_only_cast(GraphIndex(model.graph), input.name);
  TailBuilder graph(model);
  const std::size_t own_nodes = model.graph.nodes.size();
  std::string original = input.name;
  if (channels_last) original = graph.transpose(original, {0, 2, 3, 1});
  if (needs_bytes) original = graph.cast(graph.add("Round", {original}), DataType::uint8);
  for (std::size_t i = 0; i < own_nodes; ++i) graph::rename_reads(model.graph.nodes[i], {{input.name, original}});

  if (channels_last) std::rotate(input.shape->begin() + 1, input.shape->begin() + 3, input.shape->end());
  if (bytes) input.type = DataType::float32;
  *std::ranges::find(model.graph.inputs, input.name, &ValueInfo::name) = input;
  model.graph.values.clear();
  return true;
}

std::vector<const Node*> preparing_nodes(const GraphIndex& index, const std::string& input) {
  std::vector<const Node*> nodes;
  for (const Node* node = first_reader(index, input);
       node != nullptr && (keeps_scale(*node) || as_affine(index, *node));
       node = first_reader(index, node->outputs.at(0))) {
    nodes.push_back(node);
  }
  return nodes;
}

bool reverses_colours(const GraphIndex& index, const std::string& input) {
  const auto reverses = [&](const Node* node) {
    const auto has = [&](std::size_t position, const Ints& values) {
      const Constant* constant = index.constant(node->input(position));
      return constant != nullptr && constant->ints() == values;
    };
    const Node* parts = node->is("Concat") ? index.producer(node->input(0)) : nullptr;
    return (node->is("Gather") && has(1, {2, 1, 0})) || (node->is("Slice") && has(4, {-1})) ||
           (parts != nullptr && node->inputs.size() == 3 &&
            std::ranges::equal(node->inputs, std::views::reverse(parts->outputs)));
  };
  return std::ranges::count_if(preparing_nodes(index, input), reverses) % 2 == 1;
}

std::optional<float> range_taken(const GraphIndex& index, const std::string& input) {
  // The network proper gets gain * input + offset.
  float gain = 1;
  float offset = 0;
  for (const Node* node : preparing_nodes(index, input)) {
    const auto [factor, shift] = as_affine(index, *node).value_or(std::pair(1.F, 0.F));
    gain *= factor;
    offset = (offset * factor) + shift;
  }

  // No network works on values that are 16 times smaller or larger than 1, unless they are pixels.
  constexpr float far = 16;
  const float mean = -offset / gain;
  if (!(gain > 0) || !std::isfinite(mean)) return std::nullopt;
  if (gain < 1 / far || mean > far) return 255;
  if (gain > far || (mean > 0.2F && mean < 0.8F)) return 1;
  return std::nullopt;
}

float least_range(const Graph& graph, const GraphIndex& index, const std::string& input) {
  // No trained detector is shallower, and a made-up one's weights say nothing.
  constexpr int fewest_convolutions = 12;
  if (std::ranges::count(graph.nodes, "Conv", &Node::op_type) < fewest_convolutions) return 0;
  const Node* node = first_reader(index, input);
  while (node != nullptr && keeps_scale(*node)) node = first_reader(index, node->outputs.at(0));
  if (node == nullptr || !node->is("Conv")) return 0;
  const Constant* weights = index.constant(node->input(1));
  if (weights == nullptr || weights->size() == 0 || weights->dims().size() != 4) return 0;
  const Floats all = weights->floats();
  const auto channels = static_cast<std::size_t>(weights->dims().front());
  const std::size_t taps = all.size() / channels;
  const Constant* given_biases = index.constant(node->input(2));
  Floats biases = given_biases != nullptr ? given_biases->floats() : Floats();
  biases.resize(channels);
  const Node* next = first_reader(index, node->outputs.at(0));
  const bool is_normalised = next != nullptr && next->is("BatchNormalization");
  float gain = 0;
  float bias = 0;
  for (std::size_t i = 0; i < channels; ++i) {
    const auto [factor, shift] = is_normalised ? normalisation_of(index, *next, i) : std::pair(1.F, 0.F);
    gain += std::abs(factor) * total_magnitude(std::span(all).subspan(i * taps, taps));
    bias += std::abs((biases[i] * factor) + shift);
  }
  return gain > 0 && std::isfinite(bias) ? bias / gain : 0;
}

}  // namespace opgraft::conversion
