#include "vision/layouts/heads.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/names.hpp"

namespace opgraft::conversion {
namespace {

using Names = std::unordered_set<std::string_view>;

constexpr int most_bins = 64;  // Detect takes no more.

/// The values that depend on the picture's content rather than only on its shape. The nodes are sorted.
Names content_dependent(const Export& original) {
  Names values{original.input()};
  for (const Node& node : original.model().graph.nodes) {
    const bool reads = std::ranges::any_of(node.inputs, [&](const auto& input) { return values.contains(input); }) ||
                       graph::has_body(node);
    if (reads && !is_one_of(node, {"Shape", "Size"})) values.insert(node.outputs.begin(), node.outputs.end());
  }
  values.erase("");
  return values;
}

/// DFL takes the mean of its softmax with a convolution, which belongs to the decode.
bool is_projection(const GraphIndex& index, const Node& convolution) {
  const Node* source =
      producer_behind(index, convolution.input(0),
                      {"Transpose", "Reshape", "Cast", "QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"});
  return source != nullptr && source->is("Softmax");
}

/// A convolution's result includes the rescaling and bias that quantisation spells out after it.
bool is_convolution(const GraphIndex& index, const std::string& value, int depth = 5) {
  const Node* node = index.producer(value);
  if (node == nullptr || depth == 0) return false;
  if (is_one_of(*node, {"Conv", "ConvInteger", "QLinearConv"})) return !is_projection(index, *node);
  return is_one_of(*node, {"Cast", "Add", "Mul", "QuantizeLinear", "DequantizeLinear"}) &&
         std::ranges::any_of(node->inputs, [&](const auto& input) { return is_convolution(index, input, depth - 1); });
}

/// Clip, Where and the like are missing: they could differ from a decode only where no random probe lands.
bool is_smooth(const Node& node) {
  return is_one_of(node, {"Reshape", "Transpose", "Concat",  "Split",     "Slice", "Squeeze", "Unsqueeze",
                          "Flatten", "Identity",  "Cast",    "Expand",    "Tile",  "Gather",  "ScatterND",
                          "Sigmoid", "Exp",       "Softmax", "Add",       "Sub",   "Mul",     "Div",
                          "Pow",     "Neg",       "MatMul",  "ReduceSum", "Conv",  "Cos",     "Sin"});
}

bool is_ranking(const Node& node) {
  return is_one_of(node, {"TopK", "ReduceMax", "GatherElements", "GatherND", "Mod"});
}

/// Walks back from the output, depth first and first input first, which meets the heads in the order of the rows.
Strings walk_to_convolutions(const Export& original, Tail& tail) {
  const Names content = content_dependent(original);
  Strings convolutions;
  std::string ranking;
  std::unordered_set<std::string> visited;
  Strings pending;
  for (const std::string& output : std::views::reverse(tail.outputs)) pending.push_back(output);
  while (!pending.empty()) {
    const std::string value = std::move(pending.back());
    pending.pop_back();
    if (!content.contains(value) || !visited.insert(value).second) continue;
    if (is_convolution(original.index(), value)) {
      convolutions.push_back(value);
      continue;
    }
    const Node* node = original.index().producer(value);
    if (node == nullptr) {
      tail.obstacle = "the image itself";
      continue;
    }
    if (const Constant* weights = original.index().constant(node->input(1)); weights != nullptr && node->is("Conv")) {
      tail.projection = weights->floats();
    }
    tail.op_types.insert(node->op_type);
    if (node->is("Softmax") && tail.softmax.empty()) tail.softmax = value;
    if (is_ranking(*node)) {
      ranking = node->op_type;
    } else if (!is_smooth(*node) && tail.obstacle.empty()) {
      tail.obstacle = node->op_type;
    }
    for (const std::string_view captured : graph::captures_of(*node)) pending.emplace_back(captured);
    pending.insert(pending.end(), node->inputs.rbegin(), node->inputs.rend());
  }
  if (!tail.has("TopK") && tail.obstacle.empty()) tail.obstacle = ranking;
  return convolutions;
}

}  // namespace

std::int64_t count_cells(std::span<const Head> grids) {
  std::int64_t total = 0;
  for (const Head& head : grids) total += std::int64_t{head.width} * head.height;
  return total;
}

Tail find_tail(Export& original, const Strings& outputs) {
  Tail tail;
  tail.outputs = outputs;
  std::vector<Head> heads;
  std::vector<Ints> channels;
  for (const auto& [name, type, dims] : original.measure(walk_to_convolutions(original, tail))) {
    if (dims.size() != 4 || std::ranges::min(dims) < 1 || dims[2] > original.height() || dims[3] > original.width()) {
      return tail;
    }
    const auto same_grid = [&grid = dims](const Head& head) { return head.height == grid[2] && head.width == grid[3]; };
    const std::size_t level = std::ranges::find_if(heads, same_grid) - heads.begin();
    if (level == heads.size()) {
      heads.push_back(original.head({}, dims[2], dims[3]));
      channels.emplace_back();
    }
    heads[level].tensors.push_back(name);
    channels[level].push_back(dims[1]);
  }
  if (!heads.empty() && std::ranges::count(channels, channels.front()) == std::ssize(channels)) {
    tail.channels = channels.front();
  }
  tail.heads = std::move(heads);
  return tail;
}

Model tail_alone(const Export& original, const Tail& tail, const std::vector<TensorInfo>& heads) {
  Model model = original.model();
  Graph& graph = model.graph;
  for (const TensorInfo& head : heads) {
    std::erase_if(graph.nodes, [&](const Node& node) { return std::ranges::count(node.outputs, head.name) != 0; });
    graph.inputs.emplace_back(head.name, head.type, Dimensions(head.dims.begin(), head.dims.end()));
  }
  std::erase_if(graph.outputs,
                [&](const ValueInfo& output) { return std::ranges::count(tail.outputs, output.name) == 0; });
  graph.values.clear();
  clean_up(model);
  return model;
}

std::optional<Decoding> propose_decoding(const Tail& tail, const Coding& coding, int boxes_per_cell) {
  const Ints& channels = tail.channels;
  const int before_classes = coding.has_objectness ? 5 : 4;
  Decoding decoding{.coding = std::string(coding.name), .heads = tail.heads};
  for (Head& head : decoding.heads) head.scale_xy = coding.scale_xy;
  if (coding.has_anchors) {
    if (channels.size() != 1 || channels[0] % boxes_per_cell != 0) return std::nullopt;
    decoding.classes = static_cast<int>(channels[0] / boxes_per_cell - before_classes);
    for (Head& head : decoding.heads) head.anchors.assign(2 * boxes_per_cell, 1);
    return decoding.classes > 0 ? std::optional(decoding) : std::nullopt;
  }

  const bool has_parts = coding.has_objectness ? channels.size() == 3 && channels[1] == 1 : channels.size() == 2;
  if (boxes_per_cell != 1 || !has_parts || channels[0] % 4 != 0 ||
      channels[0] > 4 * (coding.has_bins ? most_bins : 1)) {
    return std::nullopt;
  }
  decoding.classes = static_cast<int>(channels.back());
  decoding.bins = static_cast<int>(channels[0] / 4);
  if (std::ssize(tail.projection) == decoding.bins &&
      !std::ranges::equal(tail.projection, std::views::iota(0, decoding.bins))) {
    decoding.bin_values = tail.projection;
  }
  return decoding;
}

void note_fallback(const Export& original, const Tail& tail) {
  const ConvertOptions& options = original.options();
  if (!options.on_note || !options.fuse_heads) return;
  options.on_note(fmt::format(
      "the model's own decoding stays, since it {}",
      tail.obstacle.empty() ? "differs from the standard one" : fmt::format("contains {}", printable(tail.obstacle))));
}

}  // namespace opgraft::conversion
