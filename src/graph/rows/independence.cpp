// Walks the graph once with symbolic sizes, and keeps for each tensor the axis on which its rows lie. The shapes that
// the model declares for inner values are not trusted: they may date from an export for one item.
#include "graph/rows/independence.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/inference.hpp"
#include "graph/names.hpp"
#include "graph/rows/step.hpp"

namespace opgraft::rows {
namespace {

class Proof {
 public:
  Proof(const Model& model, const PluginPaths& plugins)
      : opset_(model.opset()), rules_(model, plugins), inference_(Graph(), rules_) {
    for (const Initializer& initializer : model.graph.initializers) define(initializer.name, initializer.value);
    for (const SparseInitializer& sparse : model.graph.sparse_initializers) {
      store(sparse.name, {.fact = {graph::info_of(sparse.name, sparse.values.type(), sparse.dims)}});
    }
  }

  void add_input(ValueInfo input) {
    if (!input.shape || input.shape->empty() || input.shape->front().is_fixed()) {
      fail("'{}' has no dynamic batch axis", printable(input.name));
    }
    const std::string batch = input.shape->front().name;
    for (Dimension& dimension : std::span(*input.shape).subspan(1)) {
      if (dimension.is_fixed() || dimension.name.empty()) continue;
      if (dimension.name == batch) fail("'{}' has the batch on two axes", printable(input.name));
      dimension = symbols_.named("input " + dimension.name).dimension();
    }
    store(input.name, {.fact = {input}, .rows = Layout()});
  }

  void visit(const Node& node) try {
    if (const auto constant = graph::constant_of(node); constant && node.outputs.size() == 1) {
      define(node.outputs.front(), *constant);
      return;
    }
    for (const std::string_view name : graph::captures_of(node)) {
      if (!values_.at(std::string(name)).is_shared()) fail("has a subgraph, which is not followed");
    }
    std::vector<const Value*> inputs;
    std::vector<const graph::Fact*> facts;
    for (const std::string& name : node.inputs) {
      inputs.push_back(name.empty() ? nullptr : &values_.at(name));
      facts.push_back(name.empty() ? nullptr : &inputs.back()->fact);
    }
    std::vector<ValueInfo> inferred = infer(node, facts);
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i].empty()) continue;
      Step step{node, opset_, symbols_, inputs, i, {.fact = {inferred[i]}}};
      follow(step, facts);
      store(node.outputs[i], std::move(step.output));
    }
  } catch (const Error& error) {
    fail("the {} {}", graph::describe(node), error.what());
  } catch (const std::exception&) {
    fail("the {} is malformed", graph::describe(node));
  }

  void check_output(const std::string& name) const {
    const Value& value = values_.at(name);
    if (value.rows != Layout()) fail("'{}' does not have one row for each item", printable(name));
    if (value.content.kind != Content::Kind::own) fail("'{}' depends on an item's place in the batch", printable(name));
  }

 private:
  /// A rule that needs what could not be inferred says so itself.
  std::vector<ValueInfo> infer(const Node& node, graph::InputFacts facts) const try {
    std::vector<ValueInfo> outputs = inference_.infer(node, facts);
    outputs.resize(node.outputs.size());
    return outputs;
  } catch (const std::exception&) {
    return std::vector<ValueInfo>(node.outputs.size());
  }

  void follow(Step& step, graph::InputFacts facts) const {
    const Node& node = step.node;
    sharpen_shape(step);
    const auto any_input = [&](auto test) {
      return std::ranges::any_of(step.inputs, [&](const Value* input) { return input != nullptr && test(*input); });
    };
    const bool reads_rows = any_input([](const Value& input) { return input.rows.has_value(); }) && !node.is("Shape");
    const bool makes_rows = any_input([](const Value& input) { return input.counts_rows; }) &&
                            (node.is("Expand") || node.is("Tile") || node.is("ConstantOfShape") || node.is("Range"));
    if (!reads_rows && !makes_rows) {
      follow_sizes(step, facts);
    } else if (const auto plugin = find_plugin(node); plugin && plugin->has_trait(OPGRAFT_TRAIT_INDEPENDENT_ROWS)) {
      place_plugin_rows(step, plugin->has_trait(OPGRAFT_TRAIT_BROADCASTS));
    } else {
      place_rows(step);
    }
    if (step.output.rows) require_apart(step.output.rows->axis < step.output_dims().size());
    if (!node.is("Shape")) follow_content(step);
  }

  std::optional<op::Operator> find_plugin(const Node& node) const {
    if (rules_.schemas.has_standard(node) || rules_.schemas.has_function(node)) return std::nullopt;
    return rules_.plugins.find(node);
  }

  void define(const std::string& name, const Constant& constant) {
    store(name, {.fact = {graph::info_of(name, constant.type(), constant.dims()), constant}});
  }

  /// Afterwards every axis has a size that Extent can read, and only that of the rows has the batch in it.
  void store(const std::string& name, Value value) {
    ValueInfo& info = value.fact.info;
    info.name = name;
    for (std::size_t axis = 0; info.shape && axis < info.shape->size(); ++axis) {
      Dimension& dimension = (*info.shape)[axis];
      if (value.rows && axis == value.rows->axis) {
        dimension = value.rows->extent().dimension();
      } else if (!dimension.is_fixed() && dimension.name.find('*') == std::string::npos) {
        dimension = symbols_.fresh().dimension();
      } else {
        require_apart(!Extent::of(dimension).has_batch());
      }
    }
    inference_.assume(info);
    values_[name] = std::move(value);
  }

  std::int64_t opset_;
  graph::Rules rules_;
  graph::Inference inference_;
  Symbols symbols_;
  std::unordered_map<std::string, Value> values_;
};

}  // namespace

std::string why_not_independent(Model model, const PluginPaths& plugins) try {
  clean_up(model);
  Proof proof(model, plugins);
  for (const ValueInfo& input : model.graph.required_inputs()) proof.add_input(input);
  for (const Node& node : model.graph.nodes) proof.visit(node);
  for (const ValueInfo& output : model.graph.outputs) proof.check_output(output.name);
  return {};
} catch (const Error& error) {
  return error.what();
}

}  // namespace opgraft::rows
