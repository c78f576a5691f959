#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <unordered_set>

#include "base/fail.hpp"
#include "graph/facts.hpp"
#include "graph/names.hpp"
#include "graph/onnx/tools.hpp"

namespace opgraft {
namespace {

using graph::describe;
using NameViews = std::unordered_set<std::string_view>;

/// The data flow between one graph's nodes, by position.
class Flow {
 public:
  explicit Flow(const Graph& graph) : graph_(&graph), predecessors_(graph.nodes.size()) {
    producers_.reserve(graph.nodes.size());
    for (std::size_t position = 0; position < graph.nodes.size(); ++position) {
      for (const std::string& output : graph.nodes[position].outputs) {
        if (!output.empty() && !producers_.emplace(output, position).second) {
          fail("more than one node writes the tensor '{}'", output);
        }
      }
    }
  }

  /// Finds the nodes and values that the outputs depend on. A subgraph's undefined names are its parent's business.
  void trace(bool is_main) {
    const auto sources = graph::sources_of(*graph_);
    const NameViews defined(sources.begin(), sources.end());
    live_.assign(graph_->nodes.size(), false);
    std::vector<std::size_t> pending;
    const auto need = [&](std::string_view name, const Node* reader) -> std::optional<std::size_t> {
      const auto found = producers_.find(name);
      if (found == producers_.end()) {
        if (is_main && !defined.contains(name)) {
          if (reader == nullptr) fail("nothing defines the output '{}'", name);
          fail("the {} reads '{}', which nothing defines", describe(*reader), name);
        }
        needed_sources_.emplace(name);
        return std::nullopt;
      }
      if (!live_[found->second]) pending.push_back(found->second);
      live_[found->second] = true;
      return found->second;
    };
    for (const ValueInfo& output : graph_->outputs) need(output.name, nullptr);
    while (!pending.empty()) {
      const std::size_t position = pending.back();
      pending.pop_back();
      const Node& node = graph_->nodes[position];
      for (const std::string_view name : graph::reads_of(node)) {
        if (const auto producer = need(name, &node)) predecessors_[position].push_back(*producer);
      }
    }
  }

  /// The live nodes, each after those that it reads. Nodes that were in order stay so. No recursion: chains are long.
  std::vector<std::size_t> sorted() {
    enum class State : std::uint8_t { unseen, open, placed };
    std::vector<State> states(live_.size(), State::unseen);
    std::vector<std::size_t> order;
    std::vector<std::size_t> path;
    for (std::size_t start = 0; start < live_.size(); ++start) {
      if (live_[start] && states[start] == State::unseen) path.push_back(start);
      while (!path.empty()) {
        const std::size_t position = path.back();
        states[position] = State::open;
        if (predecessors_[position].empty()) {
          states[position] = State::placed;
          order.push_back(position);
          path.pop_back();
          continue;
        }
        const std::size_t before = predecessors_[position].back();
        predecessors_[position].pop_back();
        if (states[before] == State::open)
          fail("the graph has a cycle through the {}", describe(graph_->nodes[before]));
        if (states[before] == State::unseen) path.push_back(before);
      }
    }
    return order;
  }

  bool keeps_output(std::string_view name) const {
    const auto found = producers_.find(name);
    return found != producers_.end() && live_[found->second];
  }
  std::unordered_set<std::string> take_needed_sources() { return std::move(needed_sources_); }

 private:
  const Graph* graph_;
  std::unordered_map<std::string_view, std::size_t> producers_;
  std::vector<std::vector<std::size_t>> predecessors_;
  std::vector<bool> live_;
  std::unordered_set<std::string> needed_sources_;
};

void remove_unused_initializers(Graph& graph, const std::unordered_set<std::string>& needed) {
  std::unordered_set<std::string> removed;
  const auto remove = [&](const auto& initializer) {
    if (needed.contains(initializer.name)) return false;
    removed.insert(initializer.name);
    return true;
  };
  std::erase_if(graph.initializers, remove);
  std::erase_if(graph.sparse_initializers, remove);
  // Left behind, such an input would turn from optional to required.
  std::erase_if(graph.inputs, [&](const ValueInfo& input) { return removed.contains(input.name); });
}

void clean_graph(Graph& graph, bool is_main) {
  for (Node& node : graph.nodes) {
    for (Attribute& attribute : node.attributes) {
      for (Graph& body : attribute.graphs) clean_graph(body, false);
    }
  }
  Flow flow(graph);
  flow.trace(is_main);
  const std::vector<std::size_t> order = flow.sorted();
  auto needed = flow.take_needed_sources();
  for (std::string& name : graph::annotated_names(graph)) needed.insert(std::move(name));
  if (!is_main) {
    for (const ValueInfo& input : graph.inputs) needed.insert(input.name);  // a body's inputs go by position
  }
  std::erase_if(graph.values,
                [&](const ValueInfo& value) { return !flow.keeps_output(value.name) && !needed.contains(value.name); });
  remove_unused_initializers(graph, needed);

  std::deque<Node> nodes;
  for (const std::size_t position : order) nodes.push_back(std::move(graph.nodes[position]));
  graph.nodes = std::move(nodes);
}

void list_initializers_as_inputs(Graph& graph) {
  std::unordered_set<std::string> listed;
  for (const ValueInfo& input : graph.inputs) listed.insert(input.name);
  for (const auto& [name, value] : graph.initializers) {
    if (!listed.contains(name)) graph.inputs.push_back(graph::info_of(name, value.type(), value.dims()));
  }
}

}  // namespace

void clean_up(Model& model) {
  clean_graph(model.graph, true);
  if (model.ir_version < 4) list_initializers_as_inputs(model.graph);  // which those versions require
}

void tidy(Model& model, const PluginPaths& plugins) {
  clean_up(model);
  infer_shapes(model, plugins);
}

}  // namespace opgraft
