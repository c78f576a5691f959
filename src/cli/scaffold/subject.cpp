#include "cli/scaffold/subject.hpp"

#include <algorithm>
#include <set>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/match/modules.hpp"
#include "verify/seeding.hpp"

namespace opgraft::scaffold {
namespace {

constexpr std::int64_t sample_batch = 2;
constexpr std::int64_t sample_extent = 32;

Model load_tidy(const std::filesystem::path& path, const PluginPaths& plugins) {
  Model model = Model::load(path);
  tidy(model, plugins);
  return model;
}

Strings distinct(const Strings& names) {
  const std::set<std::string> each(names.begin(), names.end());
  return {each.begin(), each.end()};
}

/// The values of `wanted` on seeded inputs, which are the model's own unless `cut` names others.
Tensors sample_of(Model model, const Strings& cut, const Strings& wanted, const PluginPaths& plugins) {
  if (cut.empty()) {
    // ONNX Runtime knows the types after its own operators, which an edit would have to be told.
    model.graph.outputs.clear();
    for (const std::string& name : distinct(wanted)) model.graph.outputs.emplace_back(name);
    clean_up(model);
  } else {
    extract(model, {.inputs = distinct(cut), .outputs = distinct(wanted)}, plugins);
  }
  verify::Trial trial;
  std::map<std::string, std::int64_t> named;
  for (const ValueInfo& input : model.graph.required_inputs()) {
    if (!input.shape) fail("the shape of '{}' is unknown", printable(input.name));
    Dims& dims = trial.seeded[input.name];
    for (const Dimension& dimension : *input.shape) {
      const std::int64_t chosen = dims.empty() ? sample_batch : sample_extent;
      const std::int64_t extent = dimension.name.empty() ? chosen : named.emplace(dimension.name, chosen).first->second;
      dims.push_back(dimension.is_fixed() ? dimension.size : extent);
    }
  }
  const verify::Runnable reference = verify::open_reference(model, plugins);
  return verify::draw_sample(verify::Anatomy(model, plugins), trial, reference, verify::Precision::float32).expected;
}

/// Inputs that the model itself computes are valid, as seeded indices might not be, so those come first.
Tensors sample_around(const Model& model, const Strings& inputs, const Strings& wanted, const PluginPaths& plugins) {
  try {
    return sample_of(model, {}, wanted, plugins);
  } catch (const Error&) {
    const GraphIndex index(model.graph);
    Strings computed = inputs;
    std::erase_if(computed, [&](const std::string& name) { return index.constant(name) != nullptr; });
    return sample_of(model, computed, wanted, plugins);
  }
}

void record(Subject& subject, const Model& model, const Strings& inputs, const Strings& outputs,
            const PluginPaths& plugins) {
  Strings both = inputs;
  both.insert(both.end(), outputs.begin(), outputs.end());
  Tensors values;
  try {
    values = sample_around(model, inputs, both, plugins);
  } catch (const Error& error) {
    subject.why_unrecorded = error.what();
  }
  try {
    if (values.empty()) values = sample_around(model, inputs, inputs, plugins);
  } catch (const Error&) {
    fail("cannot make up inputs for it: {}", subject.why_unrecorded);
  }
  const GraphIndex index(model.graph);
  for (const std::string& name : inputs) subject.inputs.push_back({index.info(name), values.at(name)});
  for (const std::string& name : outputs) {
    subject.outputs.push_back(
        {index.info(name), values.contains(name) ? std::optional(values.at(name)) : std::nullopt});
  }
}

}  // namespace

Subject node_subject(const std::filesystem::path& model, const std::string& which, const PluginPaths& plugins) {
  const Model source = load_tidy(model, plugins);
  const std::deque<Node>& nodes = source.graph.nodes;
  auto found = std::ranges::find(nodes, which, &Node::name);
  if (found == nodes.end())
    found = std::ranges::find(nodes, which, [](const Node& node) { return node.outputs.at(0); });
  if (found == nodes.end()) found = std::ranges::find(nodes, which, &Node::op_type);
  if (which.empty() || found == nodes.end()) {
    fail("the main graph of {} has no node or operator '{}'; `opgraft inspect --tensorrt` lists its nodes",
         model.string(), printable(which));
  }
  Subject subject{.model = model};
  Node& node = subject.node.emplace(*found);
  subject.had_omissions = std::erase(node.inputs, "") + std::erase(node.outputs, "") != 0;
  if (node.inputs.empty()) fail("an operator needs an input, and '{}' has none", printable(which));
  record(subject, source, node.inputs, node.outputs, plugins);
  return subject;
}

Subject module_subject(const std::filesystem::path& model, const std::string& pattern, const PluginPaths& plugins) {
  const Model source = load_tidy(model, plugins);
  const graph::Region first = graph::find_modules(source.graph, GraphIndex(source.graph), pattern).front().region;
  Subject subject{.model = model, .modules = pattern};
  record(subject, source, first.inputs, first.outputs, plugins);
  return subject;
}

}  // namespace opgraft::scaffold
