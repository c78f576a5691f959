#include "graph/inference.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/fail.hpp"
#include "graph/names.hpp"
#include "graph/onnx/tools.hpp"

namespace opgraft {
namespace graph {
namespace {

/// Works out the -1 in a Reshape's target when the shapes have named dimensions, which ONNX does not attempt.
void solve_reshape(const ValueInfo& input, ValueInfo& output) {
  if (!input.shape || !output.shape) return;
  const auto is_unknown = [](const Dimension& dimension) { return !dimension.is_fixed() && dimension.name.empty(); };
  if (std::ranges::any_of(*input.shape, is_unknown) || std::ranges::count_if(*output.shape, is_unknown) != 1) return;

  long double factor = 1;
  Strings symbols;
  for (const Dimension& dimension : *input.shape) {
    if (dimension.is_fixed()) factor *= static_cast<long double>(dimension.size);
    if (!dimension.is_fixed()) symbols.push_back(dimension.name);
  }
  long double divisor = 1;
  for (const Dimension& dimension : *output.shape) {
    if (dimension.is_fixed()) divisor *= static_cast<long double>(dimension.size);
    if (dimension.is_fixed() || is_unknown(dimension)) continue;
    const auto match = std::ranges::find(symbols, dimension.name);
    if (match == symbols.end()) return;
    symbols.erase(match);
  }
  if (divisor == 0 || factor > static_cast<long double>(INT64_MAX)) return;
  const auto quotient = static_cast<std::int64_t>(factor / divisor);
  if (static_cast<long double>(quotient) * divisor != factor) return;
  Dimension& unknown = *std::ranges::find_if(*output.shape, is_unknown);
  if (symbols.empty()) unknown = quotient;
  if (symbols.size() == 1 && quotient == 1) unknown = symbols.front();
}

/// Before opset 14, ONNX gives a Reshape with a computed target no rank, though the target's length is that.
void rank_reshape(InputFacts inputs, ValueInfo& output) {
  constexpr std::int64_t most_axes = 64;
  if (output.shape || inputs.size() < 2 || inputs[1] == nullptr) return;
  const Dims length = inputs[1]->info.dims();
  if (length.size() == 1 && length[0] >= 0 && length[0] <= most_axes) output.shape.emplace(length[0]);
}

/// ONNX forgets every extent when a Slice's bounds are computed, but the axes that it does not name keep theirs.
void solve_slice(InputFacts inputs, ValueInfo& output) {
  if (inputs.size() < 4 || inputs[0] == nullptr || inputs[3] == nullptr) return;
  const std::optional<Dimensions>& shape = inputs[0]->info.shape;
  if (!shape || !inputs[3]->constant) return;
  const auto rank = std::ssize(*shape);
  const Ints axes = inputs[3]->constant->ints();
  if (!output.shape) output.shape.emplace(rank);
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(axes, axis) + std::ranges::count(axes, axis - rank) == 0)
      output.shape->at(axis) = (*shape)[axis];
  }
}

}  // namespace

Inference::Inference(const Graph& graph, const Rules& rules, const Inference* outer) : rules_(&rules), outer_(outer) {
  facts_.reserve(graph.nodes.size() + graph.initializers.size());
  std::unordered_set<std::string_view> produced;
  for (const Node& node : graph.nodes) produced.insert(node.outputs.begin(), node.outputs.end());
  for (const auto* list : {&graph.values, &graph.outputs}) {
    for (const ValueInfo& value : *list) {
      if (!produced.contains(value.name)) continue;
      ValueInfo& info = facts_[value.name].info;
      info = contradict(value, info) ? value : graph::refine(value, info);
    }
  }
  for (const ValueInfo& input : graph.inputs) facts_[input.name].info = input;
  for (const Initializer& initializer : graph.initializers) define(initializer.name, initializer.value);
  for (const SparseInitializer& sparse : graph.sparse_initializers) {
    facts_[sparse.name].info = info_of(sparse.name, sparse.values.type(), sparse.dims);
  }
}

void Inference::define(const std::string& name, const Constant& constant) {
  facts_[name] = {info_of(name, constant.type(), constant.dims()), constant};
}

void Inference::refine(const std::string& name, const ValueInfo& info) {
  ValueInfo& known = facts_[name].info;
  if (!contradict(known, info)) known = graph::refine(known, info);
}

const Fact& Inference::operator[](const std::string& name) const {
  static const Fact unknown;
  const auto found = facts_.find(name);
  if (found != facts_.end()) return found->second;
  return outer_ != nullptr ? (*outer_)[name] : unknown;
}

std::optional<std::string> Inference::visit(const Node& node) {
  if (const auto constant = constant_of(node); constant && node.outputs.size() == 1) {
    define(node.outputs.front(), *constant);
    return std::nullopt;
  }
  std::vector<const Fact*> inputs;
  for (const std::string& name : node.inputs) inputs.push_back(name.empty() ? nullptr : &(*this)[name]);
  try {
    std::vector<ValueInfo> outputs = infer(node, inputs);
    for (std::size_t i = 0; i < std::min(outputs.size(), node.outputs.size()); ++i) {
      if (node.outputs[i].empty()) continue;
      if (node.is("Reshape") && !inputs.empty() && inputs[0] != nullptr) solve_reshape(inputs[0]->info, outputs[i]);
      if (node.is("Reshape")) rank_reshape(inputs, outputs[i]);
      if (node.is("Slice")) solve_slice(inputs, outputs[i]);
      Fact& known = facts_[node.outputs[i]];
      known = {reconcile(known.info, outputs[i])};
      known.info.name = node.outputs[i];
      if (outputs.size() == 1) evaluate(node, inputs, known);
      if (node.is("Identity") && inputs.at(0) != nullptr) known.constant = inputs[0]->constant;
    }
    return std::nullopt;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    // A rule that lacks the type of an input proves nothing by failing.
    const auto is_typed = [&](std::string_view name) { return has_type((*this)[std::string(name)].info); };
    if (!std::ranges::all_of(reads_of(node), is_typed)) return std::nullopt;
    return fmt::format("the {} is invalid: {}", describe(node), one_line(error.what()));
  }
}

std::vector<ValueInfo> Inference::infer(const Node& node, InputFacts inputs) const {
  if (rules_->schemas.has_standard(node) || rules_->schemas.has_function(node)) {
    return rules_->schemas.infer(node, inputs, [&](const Graph& body, const std::vector<ValueInfo>& body_inputs) {
      return infer_body(body, body_inputs);
    });
  }
  if (const auto plugin = rules_->plugins.find(node)) return infer_plugin(*plugin, node, inputs);
  return {};
}

std::vector<ValueInfo> Inference::infer_body(const Graph& body, const std::vector<ValueInfo>& inputs) const {
  Inference inner(body, *rules_, this);
  for (std::size_t i = 0; i < std::min(inputs.size(), body.inputs.size()); ++i) {
    inner.facts_[body.inputs[i].name].info = reconcile(body.inputs[i], inputs[i]);
  }
  for (const Node& node : body.nodes) {
    if (const auto problem = inner.visit(node)) fail("in its subgraph, {}", *problem);
  }
  std::vector<ValueInfo> outputs;
  for (const ValueInfo& output : body.outputs) outputs.push_back(inner[output.name].info);
  return outputs;
}

ValueInfo Inference::reconcile(const ValueInfo& declared, const ValueInfo& inferred) const {
  if (!contradict(declared, inferred)) return graph::refine(declared, inferred);
  if (rules_->model_is_newer) return declared;
  ValueInfo corrected = inferred;
  corrected.name = declared.name;
  corrected.extras = declared.extras;
  return corrected;
}

Strings record_shapes(Model& model, const PluginPaths& plugins) {
  Graph& graph = model.graph;
  const Rules rules(model, plugins);
  Inference facts(graph, rules);
  Strings problems;
  for (const Node& node : graph.nodes) {
    if (auto problem = facts.visit(node)) problems.push_back(std::move(*problem));
  }

  std::unordered_set<std::string> recorded;
  for (auto* list : {&graph.outputs, &graph.values}) {
    for (ValueInfo& value : *list) {
      const ValueInfo& found = facts[value.name].info;
      value = contradict(value, found) ? found : graph::refine(value, found);
      recorded.insert(value.name);
    }
  }
  for (const Node& node : graph.nodes) {
    for (const std::string& name : node.outputs) {
      const ValueInfo& found = facts[name].info;
      if (has_type(found) && !recorded.contains(name)) graph.values.push_back(found);
    }
  }
  return problems;
}

}  // namespace graph

void infer_shapes(Model& model, const PluginPaths& plugins) { graph::record_shapes(model, plugins); }

}  // namespace opgraft
