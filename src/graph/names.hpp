// Walking a graph's nodes and names. A subgraph may read any value of the graphs around it without listing it as an
// input, so whatever follows data flow has to look inside.
#pragma once

#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "opgraft/edits.hpp"

namespace opgraft::graph {

/// "" and "ai.onnx" are the same.
bool same_domain(std::string_view left, std::string_view right);
/// Adds version 1 of the domain, unless it is there.
void import_domain(std::vector<Opset>& opsets, std::string_view domain);

/// For messages: "Conv node 'stem'", or "Conv node that writes 'y'" if it has no name.
std::string describe(const Node& node);
/// For messages: "1 node", "3 nodes".
std::string count_of(std::size_t count, std::string_view noun);

/// Whether it holds a subgraph, as If, Loop and Scan do.
bool has_body(const Node& node);
/// The outer values that a node's subgraphs read. These views, and those below, point into the node or graph.
std::vector<std::string_view> captures_of(const Node& node);
/// Its inputs and captures, each once.
std::vector<std::string_view> reads_of(const Node& node);
/// The graph's inputs and initializers.
std::vector<std::string_view> sources_of(const Graph& graph);

/// The graph's inputs that are not constants, `further` tensors, and all that is computed from either. It is sorted.
std::unordered_set<std::string_view> variables_of(const Graph& graph, const GraphIndex& index,
                                                  const Strings& further = {});

/// The graph, then its subgraphs at every depth. `visit` may change the graph that it is given.
void for_each_graph(Graph& graph, const std::function<void(Graph&)>& visit);
void for_each_graph(const Graph& graph, const std::function<void(const Graph&)>& visit);
/// Every node of the model, in subgraphs and functions too, with the imports that govern it.
void for_each_node(Model& model, const std::function<void(Node&, std::vector<Opset>&)>& visit);

using NodeTest = std::function<bool(const Node&)>;
/// Among these nodes and in their subgraphs.
bool any_node(const std::deque<Node>& nodes, const NodeTest& test);
/// In subgraphs and functions too.
bool any_node(const Model& model, const NodeTest& test);

/// Applies all renames at once, to definitions and uses, at every depth.
void rename_values(Graph& graph, const Renames& renames);
/// Makes one node, with its subgraphs, read other values.
void rename_reads(Node& node, const Renames& renames);

/// The names in use in a graph and its subgraphs, and a source of new ones.
class NamePool {
 public:
  static NamePool of_values(const Graph& graph);
  static NamePool of_nodes(const Graph& graph);

  bool contains(const std::string& name) const { return used_.contains(name); }
  void insert(const std::string& name) { used_.insert(name); }
  /// `hint` if it is free, otherwise `hint` with a number.
  std::string take(std::string_view hint);

 private:
  void insert_values(const Graph& graph);

  std::unordered_set<std::string> used_;
  /// The last number given to each hint, so that taking n names costs O(n).
  std::unordered_map<std::string, std::size_t> numbers_;
};

}  // namespace opgraft::graph
