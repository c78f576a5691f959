#include "vision/convert/own_nms.hpp"

#include <algorithm>
#include <ranges>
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

bool compares(const Node& node) { return is_one_of(node, {"Greater", "GreaterOrEqual", "Less", "LessOrEqual"}); }

/// The main graph's index, then those of its subgraphs.
using Scopes = std::vector<GraphIndex>;

Scopes scopes_of(const Graph& graph) {
  Scopes scopes;
  graph::for_each_graph(graph, [&](const Graph& each) { scopes.emplace_back(each); });
  return scopes;
}

std::optional<float> scalar_behind(const Scopes& scopes, std::string value) {
  for (const GraphIndex& index : std::views::reverse(scopes)) {
    for (const Node* node = index.producer(value); node != nullptr && only_reshapes(*node);
         node = index.producer(value)) {
      value = node->input(0);
    }
    if (const Constant* constant = index.constant(value)) {
      return constant->size() == 1 ? std::optional(constant->floats().front()) : std::nullopt;
    }
  }
  return std::nullopt;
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

/// An input that holds a threshold.
struct Gate {
  Node* node;
  std::size_t position;
  float value;
};

/// Exporters give the least score to the NMS node, or compare the scores with it first.
std::vector<Gate> find_gates(Graph& graph, const Scopes& scopes, const std::vector<Node*>& nms_nodes) {
  const GraphIndex& index = scopes.front();
  std::vector<Gate> gates;
  Strings inputs;
  for (Node* nms : nms_nodes) {
    inputs.push_back(nms->input(nms_scores));
    if (const auto score = scalar_behind(scopes, nms->input(nms_least_score)))
      gates.push_back({nms, nms_least_score, *score});
  }
  // An NMS in a branch, as torchvision's is, gets its scores from outside.
  for (const Node& node : graph.nodes) {
    for (const std::string_view captured : graph::captures_of(node)) inputs.emplace_back(captured);
    if (nms_nodes.empty() && node.is("TopK")) inputs.push_back(node.input(0));  // Fast-NMS sorts them.
  }
  const std::set<std::string> scores = score_tensors(index, std::move(inputs));
  for (Node& node : graph.nodes) {
    if (!compares(node)) continue;
    for (const std::size_t position : {0U, 1U}) {
      const auto score = scalar_behind(scopes, node.input(position));
      if (score && *score > 0 && *score < 1 && is_picked_from(index, node.input(1 - position), scores)) {
        gates.push_back({&node, position, *score});
      }
    }
  }
  return gates;
}

/// Oriented boxes have no NMS node. Their Fast-NMS compares a triangle of ProbIoUs, each 1 - sqrt(..), with the IoU.
std::vector<Gate> find_fast_nms(Graph& graph, const Scopes& scopes) {
  std::vector<Gate> limits;
  for (Node& node : graph.nodes) {
    if (!compares(node)) continue;
    const Node* overlap = producer_behind(scopes.front(), node.input(0), {"Trilu", "Mul", "ReduceMax", "Cast"});
    if (overlap == nullptr || !overlap->is("Sub")) continue;
    const Node* root = producer_behind(scopes.front(), overlap->input(1), {"Cast"});
    const auto iou = scalar_behind(scopes, node.input(1));
    if (root != nullptr && root->is("Sqrt") && iou) limits.push_back({&node, 1, *iou});
  }
  return limits;
}

void set_input(Node& node, std::size_t position, std::string value) {
  if (node.inputs.size() <= position) node.inputs.resize(position + 1);
  node.inputs[position] = std::move(value);
}

void set_gate(GraphBuilder& graph, const GraphIndex& index, const Gate& gate, float value) {
  const ValueInfo& old = index.info(gate.node->input(gate.position));
  const DataType type = old.type == DataType::undefined ? DataType::float32 : old.type;
  set_input(*gate.node, gate.position, graph.constant(Tensor(Dims(old.dims().size(), 1), Floats{value}).cast(type)));
}

void adjust_score(GraphBuilder& graph, const GraphIndex& index, const std::vector<Gate>& gates, bool given,
                  Settings& settings) {
  for (const Gate& gate : gates) {
    if (!given) settings.stored.score = std::max(settings[&ConvertOptions::score], gate.value);
  }
  float least = settings[&ConvertOptions::score];
  for (const auto& entry : settings.class_scores) least = std::min(least, entry.second);
  for (const Gate& gate : gates) {
    if (gate.value > least) set_gate(graph, index, gate, least);
  }
}

}  // namespace

int count_fast_nms(Model& model) { return static_cast<int>(find_fast_nms(model.graph, scopes_of(model.graph)).size()); }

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
  const Scopes scopes = scopes_of(model.graph);
  const std::vector<Gate> fast = find_fast_nms(model.graph, scopes);
  if (nms_nodes.empty() && fast.empty()) {
    if (options.iou) warn("this model needs no NMS, so --iou has no effect");
    return std::nullopt;
  }

  const GraphIndex& index = scopes.front();
  GraphBuilder graph(model);
  std::optional<float> iou = options.iou;
  if (!iou) iou = fast.empty() ? scalar_behind(scopes, nms_nodes.front()->input(nms_iou)) : fast.front().value;
  if (iou) settings.stored.iou = iou;
  adjust_score(graph, index, find_gates(model.graph, scopes, nms_nodes), options.score.has_value(), settings);
  for (const Gate& limit : fast) {
    constexpr float least_iou = 1e-4F;  // At 0, the zeros outside the triangle would suppress every box.
    if (options.iou) set_gate(graph, index, limit, std::max(*options.iou, least_iou));
  }
  for (Node* nms : nms_nodes) {
    if (options.iou) set_input(*nms, nms_iou, graph.constant(Constant::list(Floats{*options.iou})));
    const auto most = scalar_behind(scopes, nms->input(nms_most_boxes));
    if (most && options.max_detections > *most) {
      set_input(*nms, nms_most_boxes, graph.constant(Constant::list(Ints{*options.max_detections})));
    }
  }
  return iou;
}

}  // namespace opgraft::conversion
