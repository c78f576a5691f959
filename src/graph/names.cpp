#include "graph/names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "graph/onnx/tools.hpp"

namespace opgraft::graph {
namespace {

using NodeVisitor = std::function<void(Node&)>;

void rename(std::string& name, const Renames& renames) {
  if (const auto found = renames.find(name); found != renames.end()) name = found->second;
}

void remove_repeats(std::vector<std::string_view>& names) {
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
}

void add_captures(const Graph& body, std::vector<std::string_view>& captures) {
  const auto sources = sources_of(body);
  std::unordered_set<std::string_view> local(sources.begin(), sources.end());
  for (const Node& node : body.nodes) local.insert(node.outputs.begin(), node.outputs.end());
  const auto read = [&](std::string_view name) {
    if (!local.contains(name)) captures.push_back(name);
  };
  for (const Node& node : body.nodes) std::ranges::for_each(reads_of(node), read);
  for (const ValueInfo& output : body.outputs) read(output.name);
}

void visit_nodes(std::deque<Node>& nodes, const NodeVisitor& visit) {
  for (Node& node : nodes) {
    visit(node);
    for (Attribute& attribute : node.attributes) {
      for (Graph& body : attribute.graphs) visit_nodes(body.nodes, visit);
    }
  }
}

}  // namespace

bool same_domain(std::string_view left, std::string_view right) {
  const auto is_standard = [](std::string_view domain) { return domain.empty() || domain == "ai.onnx"; };
  return left == right || (is_standard(left) && is_standard(right));
}

void import_domain(std::vector<Opset>& opsets, std::string_view domain) {
  if (std::ranges::none_of(opsets, [&](const Opset& opset) { return same_domain(opset.domain, domain); })) {
    opsets.emplace_back().domain = domain;
  }
}

std::string describe(const Node& node) {
  std::string text = node.op_type + " node";
  if (!node.name.empty()) {
    text += " '" + node.name + "'";
  } else if (!node.outputs.empty()) {
    text += " that writes '" + node.outputs.front() + "'";
  }
  return one_line(text);
}

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

bool has_body(const Node& node) {
  return std::ranges::any_of(node.attributes, [](const Attribute& attribute) { return !attribute.graphs.empty(); });
}

std::vector<std::string_view> captures_of(const Node& node) {
  std::vector<std::string_view> captures;
  for (const Attribute& attribute : node.attributes) {
    for (const Graph& body : attribute.graphs) add_captures(body, captures);
  }
  remove_repeats(captures);
  return captures;
}

std::vector<std::string_view> reads_of(const Node& node) {
  std::vector<std::string_view> reads = captures_of(node);
  for (const std::string& input : node.inputs) {
    if (!input.empty()) reads.emplace_back(input);
  }
  remove_repeats(reads);
  return reads;
}

std::vector<std::string_view> sources_of(const Graph& graph) {
  std::vector<std::string_view> names;
  names.reserve(graph.inputs.size() + graph.initializers.size() + graph.sparse_initializers.size());
  for (const ValueInfo& input : graph.inputs) names.emplace_back(input.name);
  for (const Initializer& initializer : graph.initializers) names.emplace_back(initializer.name);
  for (const SparseInitializer& initializer : graph.sparse_initializers) names.emplace_back(initializer.name);
  return names;
}

std::unordered_set<std::string_view> variables_of(const Graph& graph, const GraphIndex& index, const Strings& further) {
  std::unordered_set<std::string_view> names(further.begin(), further.end());
  for (const ValueInfo& input : graph.inputs) {
    if (index.constant(input.name) == nullptr) names.insert(input.name);
  }
  for (const Node& node : graph.nodes) {
    if (std::ranges::any_of(reads_of(node), [&](std::string_view name) { return names.contains(name); })) {
      names.insert(node.outputs.begin(), node.outputs.end());
    }
  }
  return names;
}

void for_each_graph(Graph& graph, const std::function<void(Graph&)>& visit) {
  visit(graph);
  for (Node& node : graph.nodes) {
    for (Attribute& attribute : node.attributes) {
      for (Graph& body : attribute.graphs) for_each_graph(body, visit);
    }
  }
}

void for_each_graph(const Graph& graph, const std::function<void(const Graph&)>& visit) {
  for_each_graph(const_cast<Graph&>(graph), [&](Graph& each) { visit(each); });
}

void for_each_node(Model& model, const std::function<void(Node&, std::vector<Opset>&)>& visit) {
  visit_nodes(model.graph.nodes, [&](Node& node) { visit(node, model.opsets); });
  for (Function& function : model.functions) {
    visit_nodes(function.nodes, [&](Node& node) { visit(node, function.opsets); });
  }
}

bool any_node(const std::deque<Node>& nodes, const NodeTest& test) {
  for (const Node& node : nodes) {
    if (test(node)) return true;
    for (const Attribute& attribute : node.attributes) {
      if (std::ranges::any_of(attribute.graphs, [&](const Graph& body) { return any_node(body.nodes, test); }))
        return true;
    }
  }
  return false;
}

bool any_node(const Model& model, const NodeTest& test) {
  return any_node(model.graph.nodes, test) ||
         std::ranges::any_of(model.functions, [&](const Function& each) { return any_node(each.nodes, test); });
}

void rename_values(Graph& graph, const Renames& renames) {
  for_each_graph(graph, [&](Graph& scope) {
    for (auto* list : {&scope.inputs, &scope.outputs, &scope.values}) {
      for (ValueInfo& value : *list) rename(value.name, renames);
    }
    for (Initializer& initializer : scope.initializers) rename(initializer.name, renames);
    for (SparseInitializer& initializer : scope.sparse_initializers) rename(initializer.name, renames);
    for (Node& node : scope.nodes) {
      for (std::string& input : node.inputs) rename(input, renames);
      for (std::string& output : node.outputs) rename(output, renames);
    }
    rename_in_annotations(scope, renames);
  });
}

void rename_reads(Node& node, const Renames& renames) {
  for (std::string& input : node.inputs) rename(input, renames);
  Renames captured;
  for (const std::string_view name : captures_of(node)) {
    if (const auto found = renames.find(name); found != renames.end()) captured.insert(*found);
  }
  if (captured.empty()) return;
  for (Attribute& attribute : node.attributes) {
    for (Graph& body : attribute.graphs) rename_values(body, captured);
  }
}

NamePool NamePool::of_values(const Graph& graph) {
  NamePool pool;
  pool.insert_values(graph);
  return pool;
}

NamePool NamePool::of_nodes(const Graph& graph) {
  NamePool pool;
  for (const Node& node : graph.nodes) pool.insert(node.name);
  return pool;
}

void NamePool::insert_values(const Graph& graph) {
  for (const std::string_view name : sources_of(graph)) used_.emplace(name);
  for (const Node& node : graph.nodes) {
    used_.insert(node.outputs.begin(), node.outputs.end());
    for (const Attribute& attribute : node.attributes) {
      for (const Graph& body : attribute.graphs) insert_values(body);
    }
  }
}

std::string NamePool::take(std::string_view hint) {
  const std::string stem(hint.empty() ? "value" : hint);
  std::string name = stem;
  while (!used_.insert(name).second) name = fmt::format("{}_{}", stem, ++numbers_[stem]);
  return name;
}

}  // namespace opgraft::graph
