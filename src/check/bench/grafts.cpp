#include "check/bench/grafts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/edits/precision.hpp"
#include "graph/names.hpp"
#include "graph/onnx/schemas.hpp"
#include "lower/attention/graft.hpp"
#include "runtime/evaluator.hpp"
#include "verify/reference.hpp"

namespace opgraft::bench {
namespace {

/// The nearest tensors around a graft that both models have.
struct Boundary {
  const Node* node = nullptr;
  /// Each with whether it holds positions, which stay in float32.
  std::map<std::string, bool> inputs;
  std::set<std::string> outputs;
};

bool reads_only_a_shape(const Node& node) { return node.is("Shape") || node.is("Size"); }

Boundary boundary_of(const Node& node, const GraphIndex& before, const GraphIndex& after,
                     const graph::Plugins& plugins) {
  Boundary boundary{.node = &node, .inputs = {}, .outputs = {}};
  std::set<std::string> seen{""};
  for (std::size_t port = 0; port < node.inputs.size(); ++port) {
    for (Strings pending{node.inputs[port]}; !pending.empty();) {
      const std::string name = std::move(pending.back());
      pending.pop_back();
      if (!seen.insert(name).second || after.constant(name) != nullptr) continue;
      const Node* producer = after.producer(name);
      if (before.defines(name)) {
        boundary.inputs[name] = graph::is_position_input(node, port, plugins);
      } else if (producer != nullptr && !reads_only_a_shape(*producer)) {
        pending.insert(pending.end(), producer->inputs.begin(), producer->inputs.end());
      }
    }
  }
  for (Strings pending = node.outputs; !pending.empty();) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    if (!seen.insert(name).second) continue;
    if (before.defines(name)) {
      boundary.outputs.insert(name);
      continue;
    }
    for (const Node* reader : after.consumers(name)) {
      pending.insert(pending.end(), reader->outputs.begin(), reader->outputs.end());
    }
  }
  return boundary;
}

/// What the original computes at the boundaries, and for every Shape node of either model. Those become constants, as
/// they would otherwise tie a part to the whole network before it.
Tensors record_values(Model original, const Model& grafted, const std::vector<Boundary>& boundaries,
                      const Tensors& inputs, const PluginPaths& plugins) {
  const GraphIndex index(original.graph);
  std::set<std::string> wanted;
  for (const Boundary& boundary : boundaries) {
    for (const auto& [name, is_position] : boundary.inputs) wanted.insert(name);
    wanted.insert(boundary.outputs.begin(), boundary.outputs.end());
  }
  for (const Node& node : grafted.graph.nodes) {
    if (!reads_only_a_shape(node) || index.defines(node.outputs.at(0)) || !index.defines(node.input(0))) continue;
    original.graph.nodes.push_back(node);
  }
  for (const Node& node : original.graph.nodes) {
    if (reads_only_a_shape(node)) wanted.insert(node.outputs.at(0));
  }
  original.graph.outputs.clear();
  for (const std::string& name : wanted) {
    if (!inputs.contains(name)) original.graph.outputs.emplace_back(name);
  }
  Tensors values = verify::open_reference(original, plugins)(inputs);
  values.insert(inputs.begin(), inputs.end());
  return values;
}

/// With `fp16`, its ports have the types that they would have inside a half-precision engine.
Subject cut_out(Model model, const Boundary& boundary, const Tensors& values, const BuildOptions& options) {
  Subject part{.name = {}, .source = {}, .build = options};
  part.build.profiles.clear();
  part.build.value_ranges.clear();
  part.build.fuse_attention = false;
  model.metadata.clear();
  Graph& graph = model.graph;
  graph.inputs.clear();
  graph.outputs.clear();
  graph.values.clear();
  GraphBuilder builder(model);
  for (Node& node : graph.nodes) {
    for (std::string& output : node.outputs) {
      const bool is_frozen = reads_only_a_shape(node) && values.contains(output) && !boundary.inputs.contains(output);
      if (is_frozen) graph.initializers.push_back({output, values.at(output)});
      if (is_frozen || boundary.inputs.contains(output)) output = builder.unique_name("unread");
    }
  }
  const auto cast_to = [](DataType type) { return std::vector<Attribute>{{"to", static_cast<std::int64_t>(type)}}; };
  const auto is_halved = [&](const std::string& name) {
    return options.fp16 && values.at(name).type() == DataType::float32;
  };
  for (const auto& [name, is_position] : boundary.inputs) {
    const bool halves = is_halved(name) && !is_position;
    const std::string port = halves ? builder.unique_name(name + "_half") : name;
    const Tensor& value = part.inputs[port] = halves ? values.at(name).cast(DataType::float16) : values.at(name);
    graph.inputs.push_back(graph::info_of(port, value.type(), value.dims()));
    if (halves) builder.add(Node("Cast", {port}, {name}, cast_to(DataType::float32)));
  }
  for (const std::string& name : boundary.outputs) {
    const std::string port = is_halved(name) ? builder.add("Cast", {name}, cast_to(DataType::float16), "result") : name;
    graph.outputs.emplace_back(port);
  }
  try {
    tidy(model, options.plugins);
  } catch (const Error& error) {
    fail("the {} does not replace a subgraph with the same inputs: {}", graph::describe(*boundary.node), error.what());
  }
  part.source = std::move(model);
  return part;
}

std::string describe_shapes(const Boundary& boundary, const Tensors& values) {
  std::multiset<std::string> shapes;
  for (const auto& [name, is_position] : boundary.inputs) shapes.insert(to_string(values.at(name).dims()));
  std::string text = printable(boundary.node->op_type);
  for (const std::string& shape : shapes) text += ' ' + shape;
  return text;
}

}  // namespace

Model with_own_grafts(const Model& model, const PluginPaths& plugins) {
  Model grafted = float_form(model);
  lowering::attention::graft_deformable_attention(grafted, plugins, runtime::evaluate_on_cpu);
  return grafted;
}

std::vector<Subject> graft_subjects(const Model& original, const Model& grafted, const Tensors& inputs,
                                    const BuildOptions& options) {
  const Model old_form = float_form(original);
  const Model new_form = float_form(grafted);
  const GraphIndex before(old_form.graph);
  const GraphIndex after(new_form.graph);
  const graph::Plugins plugins(options.plugins);
  std::vector<Boundary> boundaries;
  for (const Node& node : new_form.graph.nodes) {
    const Node* earlier = before.producer(node.outputs.at(0));
    const bool is_new = earlier == nullptr || earlier->op_type != node.op_type || earlier->domain != node.domain;
    if (!is_new || (node.is(node.op_type) && graph::is_standard_operator(node.op_type))) continue;
    Boundary boundary = boundary_of(node, before, after, plugins);
    if (!boundary.outputs.empty()) boundaries.push_back(std::move(boundary));
  }
  if (boundaries.empty()) fail("no operator replaces a subgraph there; name a model, and then its grafted copy");

  const Tensors values = record_values(old_form, new_form, boundaries, inputs, options.plugins);
  std::vector<Subject> subjects;
  std::set<std::string> kinds;
  for (const Boundary& boundary : boundaries) {
    const std::string kind = describe_shapes(boundary, values);
    if (!kinds.insert(kind).second) continue;
    Subject& subgraph = subjects.emplace_back(cut_out(old_form, boundary, values, options));
    subgraph.name = fmt::format("the subgraph that writes '{}'", printable(*boundary.outputs.begin()));
    subgraph.is_baseline = true;
    subjects.emplace_back(cut_out(new_form, boundary, values, options)).name = kind;
  }
  return subjects;
}

}  // namespace opgraft::bench
