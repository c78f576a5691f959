#include "vision/convert/own_nms.hpp"

#include <algorithm>
#include <set>

#include "base/fail.hpp"
#include "graph/names.hpp"
#include "vision/layouts/export.hpp"

namespace opgraft::conversion {
namespace {

constexpr std::size_t nms_scores = 1;
constexpr std::size_t nms_most_boxes = 2;
constexpr std::size_t nms_iou = 3;
constexpr std::size_t nms_least_score = 4;

bool only_reshapes(const Node& node) {
  return is_one_of(node, {"Reshape", "Squeeze", "Unsqueeze", "Transpose", "Flatten", "Cast", "Identity"});
}

/// Whether each value of the result is one of the first input's.
bool only_picks(const Node& node) {
  return only_reshapes(node) ||
         is_one_of(node, {"Gather", "GatherND", "GatherElements", "Compress", "ReduceMax", "TopK"});
}

std::optional<float> scalar_behind(const GraphIndex& index, std::string value) {
  for (const Node* node = index.producer(value); node != nullptr && only_reshapes(*node);
       node = index.producer(value)) {
    value = node->input(0);
  }
  const Constant* constant = index.constant(value);
  return constant != nullptr && constant->size() == 1 ? std::optional(constant->floats().front()) : std::nullopt;
}

/// The scores as an NMS node gets them, and the tensors that they are picked or multiplied from.
std::set<std::string> score_tensors(const GraphIndex& index, Strings pending) {
  std::set<std::string> found;
  while (!pending.empty()) {
    const auto [value, is_new] = found.insert(pending.back());
    pending.pop_back();
    const Node* node = index.producer(*value);
    if (!is_new || node == nullptr) continue;
    if (only_picks(*node) || is_one_of(*node, {"Mul", "Slice", "Split"})) pending.push_back(node->input(0));
    if (is_one_of(*node, {"Mul", "Where"})) pending.push_back(node->input(1));
  }
  return found;
}

bool is_picked_from(const GraphIndex& index, std::string value, const std::set<std::string>& scores) {
  while (!scores.contains(value)) {
    const Node* node = index.producer(value);
    if (node == nullptr || !only_picks(*node)) return false;
    value = node->input(0);
  }
  return true;
}

/// An input that holds a least score.
struct Gate {
  Node* node;
  std::size_t position;
  float score;
};

/// Exporters give the least score to the NMS node, or compare the scores with it first.
std::vector<Gate> find_gates(Graph& graph, const GraphIndex& index, const std::vector<Node*>& nms_nodes) {
  std::vector<Gate> gates;
  Strings inputs;
  for (Node* nms : nms_nodes) {
    inputs.push_back(nms->input(nms_scores));
    if (const auto score = scalar_behind(index, nms->input(nms_least_score)))
      gates.push_back({nms, nms_least_score, *score});
  }
  // An NMS in a branch, as torchvision's is, gets its scores from outside.
  for (const Node& node : graph.nodes) {
    for (const std::string_view captured : graph::captures_of(node)) inputs.emplace_back(captured);
  }
  const std::set<std::string> scores = score_tensors(index, std::move(inputs));
  for (Node& node : graph.nodes) {
    if (!is_one_of(node, {"Greater", "GreaterOrEqual", "Less", "LessOrEqual"})) continue;
    for (const std::size_t position : {0U, 1U}) {
      const auto score = scalar_behind(index, node.input(position));
      if (score && *score > 0 && *score < 1 && is_picked_from(index, node.input(1 - position), scores)) {
        gates.push_back({&node, position, *score});
      }
    }
  }
  return gates;
}

void set_input(Node& node, std::size_t position, std::string value) {
  if (node.inputs.size() <= position) node.inputs.resize(position + 1);
  node.inputs[position] = std::move(value);
}

void adjust_score(GraphBuilder& graph, const GraphIndex& index, const std::vector<Gate>& gates, bool given,
                  Settings& settings) {
  for (const Gate& gate : gates) {
    if (!given) settings.stored.score = std::max(settings[&ConvertOptions::score], gate.score);
  }
  float least = settings[&ConvertOptions::score];
  for (const auto& entry : settings.class_scores) least = std::min(least, entry.second);
  for (const auto& [node, position, score] : gates) {
    if (score <= least) continue;
    const ValueInfo& old = index.info(node->input(position));
    const DataType type = old.type == DataType::undefined ? DataType::float32 : old.type;
    set_input(*node, position, graph.constant(Tensor(Dims(old.dims().size(), 1), Floats{least}).cast(type)));
  }
}

}  // namespace

std::optional<float> adjust_own_nms(Model& model, const ConvertOptions& options, Settings& settings) {
  if (options.agnostic.value_or(false) || options.diou.value_or(false)) {
    fail("--agnostic and --diou do not apply: this model's boxes are final, so export it without NMS");
  }
  std::vector<Node*> nms_nodes;
  graph::for_each_graph(model.graph, [&](Graph& each) {
    for (Node& node : each.nodes) {
      if (node.is("NonMaxSuppression")) nms_nodes.push_back(&node);
    }
  });
  if (nms_nodes.empty()) {
    if (options.iou) warn("this model needs no NMS, so --iou has no effect");
    return std::nullopt;
  }

  const GraphIndex index(model.graph);
  GraphBuilder graph(model);
  const std::optional<float> iou = options.iou ? options.iou : scalar_behind(index, nms_nodes.front()->input(nms_iou));
  if (iou) settings.stored.iou = iou;
  adjust_score(graph, index, find_gates(model.graph, index, nms_nodes), options.score.has_value(), settings);
  for (Node* nms : nms_nodes) {
    if (options.iou) set_input(*nms, nms_iou, graph.constant(Constant::list(Floats{*options.iou})));
    const auto most = scalar_behind(index, nms->input(nms_most_boxes));
    if (most && options.max_detections > *most) {
      set_input(*nms, nms_most_boxes, graph.constant(Constant::list(Ints{*options.max_detections})));
    }
  }
  return iou;
}

}  // namespace opgraft::conversion
