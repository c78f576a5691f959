// Whole graphs: their names, their boundaries and their nodes' verdicts.
#include <fmt/format.h>

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/onnx/tools.hpp"
#include "graph/origin.hpp"
#include "lower/driver.hpp"
#include "lower/scoped.hpp"
#include "lower/storage.hpp"
#include "lower/whitelist.hpp"

namespace opgraft::lowering {
namespace {

/// A shape of numbers alone may date from before someone changed the model's inputs, or from the one run that was
/// traced. A folded Shape would then be wrong, so only its rank is believed.
ValueInfo believable(ValueInfo declared) {
  if (declared.shape && std::ranges::all_of(*declared.shape, &Dimension::is_fixed)) {
    declared.shape = Dimensions(declared.shape->size());
  }
  return graph::without_invented_extents(std::move(declared));
}

bool crosses_boundary(DataType type, trt::Release release) {
  return type_bit(type, release) != 0 || type == DataType::uint8 || type == DataType::int8 || type == DataType::float64;
}

}  // namespace

NodeVerdict verdict_for(const Node& node) {
  return {.name = node.name.empty() && !node.outputs.empty() ? node.outputs.front() : node.name,
          .op_type = node.op_type,
          .domain = node.domain,
          .module = graph::module_of(node)};
}

Driver::Source::Source(const Graph& read, const Source* around, std::int64_t version, bool gets_verdicts)
    : graph(&read), outer(around), opset(version), is_judged(gets_verdicts) {
  values.reserve(read.nodes.size() + read.initializers.size());
  for (const auto* list : {&read.values, &read.outputs}) {
    for (const ValueInfo& info : *list) declared[info.name] = &info;
  }
}

Value Driver::look_up(const std::string& name) {
  if (name.empty()) return {};
  for (const Source* source = source_; source != nullptr; source = source->outer) {
    if (const auto found = source->values.find(name); found != source->values.end()) return found->second;
    if (std::ranges::count(source->graph->sparse_initializers, name, &SparseInitializer::name) != 0) {
      refuse(fmt::format("TensorRT has no sparse constants, such as '{}'", printable(name)), "store it densely");
    }
  }
  fail("nothing defines the tensor '{}'", printable(name));
}

const Constant* Driver::outer_constant(const std::string& name) const {
  for (const Source* source = source_; source != nullptr; source = source->outer) {
    if (const auto found = source->values.find(name); found != source->values.end()) return found->second.constant();
  }
  return nullptr;
}

Values Driver::walk(Source& source, const Values& inputs) {
  const Scoped reading(source_, &source);
  const Graph& graph = *source.graph;
  const bool is_main = &graph == &model_->graph;
  if (!is_main && inputs.size() != graph.inputs.size()) {
    refuse(fmt::format("its subgraph has {} inputs, not {}", graph.inputs.size(), inputs.size()),
           "export the model again");
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    source.values[is_main ? inputs[i].name() : graph.inputs[i].name] = inputs[i];
  }
  for (const Initializer& initializer : graph.initializers) {
    if (is_main) {
      scope_->graph->initializers.push_back(initializer);
      facts_.define(initializer.name, initializer.value);
    }
    source.values[initializer.name] = is_main ? value(initializer.name) : constant(initializer.value);
  }
  for (const Node& node : graph.nodes) visit(node);
  Values results;
  for (const ValueInfo& output : graph.outputs) results.push_back(look_up(output.name));
  return results;
}

void Driver::visit(const Node& original) {
  const bool is_main = source_->graph == &model_->graph;
  if (is_main) unnamed_ = {};
  const Scoped stem(stem_, is_main && !original.outputs.empty() ? original.outputs.front() : stem_);
  Node node = original;
  for (std::string& output : node.outputs) {
    if (output.empty()) continue;
    if (is_main && source_->values.contains(output)) fail("the tensor '{}' is defined twice", printable(output));
    const auto declared = source_->declared.find(output);
    ValueInfo info = declared != source_->declared.end() ? believable(*declared->second) : ValueInfo();
    // A body may be written several times, and may reuse a name of its sibling's.
    if (!is_main) output = fresh_name(output);
    info.name = output;
    declare(info);
  }
  if (!source_->is_judged) node.name = node.outputs.empty() ? "" : node.outputs.front();
  const Values results = judge_node(original, node);
  for (std::size_t i = 0; i < std::min(results.size(), original.outputs.size()); ++i) {
    if (!original.outputs[i].empty()) bind(original.outputs[i], node.outputs[i], results[i]);
  }
}

Values Driver::judge_node(const Node& original, const Node& node) {
  const auto lower_it = [&] {
    Node reading = node;
    for (std::string& input : reading.inputs) input = look_up(input).name();
    return lower_node(std::move(reading), source_->opset, source_->opset);
  };
  if (!source_->is_judged) return lower_it();

  const Scoped current(verdict_, verdicts_.size());
  const Scoped depth(depth_, 0);
  verdicts_.push_back(verdict_for(original));
  std::optional<Refusal> refusal;
  try {
    return lower_it();
  } catch (const Refusal& thrown) {
    refusal = thrown;
  } catch (const std::runtime_error& error) {
    refusal.emplace(graph::one_line(error.what()), "repair the node");
  } catch (const std::logic_error&) {
    refusal.emplace("its inputs or attributes do not fit each other", "export the model again");
  }
  NodeVerdict& verdict = verdicts_[verdict_];
  if (refusal->lacks_facts && has_refused_) {
    explain({"it cannot be judged before the refused nodes that it depends on"});
  } else {
    verdict.verdict = Verdict::refused;
    verdict.reason = refusal->what();
    verdict.next_step = refusal->next_step;
    verdict.was_run = false;
    has_refused_ = true;
  }
  // Later nodes are judged by what inference expected of this one.
  Values expected;
  for (const std::string& output : node.outputs) expected.push_back(value(output));
  return expected;
}

void Driver::bind(const std::string& name, const std::string& own_name, Value result) {
  source_->values[name] = result;
  const bool keeps_its_name = result.name() == name || kept_constants_.contains(own_name);
  if (source_->graph != &model_->graph || keeps_its_name || result.constant() != nullptr) return;
  if (unnamed_.erase(result.name()) != 0) renames_[result.name()] = name;
}

void Driver::record_values(Graph& graph) {
  std::unordered_set<std::string_view> outputs;
  for (const ValueInfo& output : graph.outputs) outputs.insert(output.name);
  for (const Node& node : graph.nodes) {
    for (const std::string& name : node.outputs) {
      const ValueInfo& info = facts_[name].info;
      const auto renamed = renames_.find(name);
      if (info.type == DataType::undefined || outputs.contains(renamed != renames_.end() ? renamed->second : name))
        continue;
      graph.values.push_back(info);
    }
  }
}

Graph Driver::lower_body(const Graph& body, const std::vector<ValueInfo>& inputs,
                         const std::function<void(Values&)>& enter) {
  Graph lowered;
  lowered.name = body.name.empty() ? "body" : body.name;
  Scope scope{&lowered, scope_};
  const Scoped writing(scope_, &scope);
  Values arguments;
  for (ValueInfo input : inputs) {
    input.name = fresh_name("input");
    arguments.push_back(declare(input));
    lowered.inputs.push_back(std::move(input));
  }
  if (enter) enter(arguments);
  Source source(body, source_, source_->opset, source_->is_judged);
  for (const Value result : walk(source, arguments)) {
    if (elements_of(result) != nullptr)
      refuse("TensorRT has no sequences", "export the model with tensors in their place");
    // TensorRT wants each output to have a layer of its own inside the body.
    const Value output = keep(make_node("Identity", {result})).front();
    if (target_.release.major == 8) int32_audit_.require_exact(output);
    lowered.outputs.push_back(output.fact().info);
  }
  record_values(lowered);
  return lowered;
}

Values Driver::inline_body(const Graph& body, const Values& inputs, bool is_first_pass) {
  Source source(body, source_, source_->opset, source_->is_judged && is_first_pass);
  return walk(source, inputs);
}

Values Driver::inline_function(const Graph& body, const Values& inputs, std::int64_t opset) {
  Source source(body, nullptr, opset, false);
  return walk(source, inputs);
}

void Driver::audit_boundary(const char* role, const ValueInfo& info, Value value) {
  const DataType type = value.type() != DataType::undefined ? value.type() : info.type;
  try {
    if (elements_of(value) != nullptr || (type == DataType::undefined && graph::has_type(info))) {
      refuse("an engine's inputs and outputs are tensors", "export the model with tensors in its place");
    }
    if (type != DataType::undefined && !crosses_boundary(type, target_.release)) {
      refuse(fmt::format("TensorRT {} has no {} of type {}", target_.release.text(), role, to_string(type)),
             "give it another type, and cast inside the model");
    }
    if (role == std::string_view("output") &&
        std::ranges::count(scope_->graph->inputs, info.name, &ValueInfo::name) != 0) {
      refuse("an engine's input and output cannot have one name", "leave that output out with `opgraft graph extract`");
    }
    shape_audit_.require_usable(value);
    if (twin_of(value)) require_int8_numbers(value);
    if (target_.release.major == 8) int32_audit_.require_exact(value);
  } catch (const Refusal& refusal) {
    verdicts_.push_back({.name = info.name,
                         .op_type = role,
                         .verdict = Verdict::refused,
                         .reason = refusal.what(),
                         .next_step = refusal.next_step});
  }
}

void Driver::finish_outputs(const Values& results) {
  Graph& graph = *scope_->graph;
  std::unordered_set<std::string> done;
  for (std::size_t i = 0; i < results.size(); ++i) {
    ValueInfo output = model_->graph.outputs[i];
    const Value result = results[i];
    audit_boundary("output", output, result);
    const auto renamed = renames_.find(result.name());
    const bool has_its_name = (renamed != renames_.end() ? renamed->second : result.name()) == output.name;
    if (!has_its_name && !kept_constants_.contains(output.name) && done.insert(output.name).second) {
      graph.nodes.push_back(Node("Identity", {result.name()}, {output.name}));
    }
    // Declarations by hand are often wrong, since TensorRT ignores them.
    const ValueInfo& found = result.fact().info;
    if (graph::contradict(output, found)) output = ValueInfo(output.name);
    if (output.type == DataType::undefined) output.type = found.type;
    if (!output.shape) output.shape = found.shape;
    graph.outputs.push_back(std::move(output));
  }
}

Graph Driver::run() {
  const Graph& original = model_->graph;
  Graph lowered;
  lowered.name = original.name.empty() ? "main" : original.name;
  lowered.inputs = original.required_inputs();
  Scope scope{&lowered, nullptr};
  const Scoped writing(scope_, &scope);
  facts_.reserve(original.nodes.size() + original.initializers.size());
  verdicts_.reserve(original.nodes.size());
  Values inputs;
  for (const ValueInfo& input : lowered.inputs) audit_boundary("input", input, inputs.emplace_back(declare(input)));
  for (const Value input : inputs) shape_audit_.add_input(input);

  Source source(original, nullptr, model_->opset(), true);
  finish_outputs(walk(source, inputs));
  record_values(lowered);
  if (!renames_.empty()) graph::rename_values(lowered, renames_);
  return lowered;
}

}  // namespace opgraft::lowering
