// One node: from its spelling to what is written for it.
#include "lower/driver.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "lower/fold.hpp"
#include "lower/plugin_nodes.hpp"
#include "lower/plugin_roles.hpp"
#include "lower/scoped.hpp"
#include "lower/spelling.hpp"
#include "lower/whitelist.hpp"

namespace opgraft::lowering {
namespace {

/// Far above any chain of rules, so it is met only if two of them undo each other.
constexpr int deepest_rewrite = 40;

bool is_half(DataType type) { return type == DataType::float16 || type == DataType::bfloat16; }

}  // namespace

Driver::Driver(const Model& source, Target target)
    : model_(&source),
      target_(std::move(target)),
      newest_(Model::create("", trt::reviewed_opset), target_.plugins),
      target_schemas_(Model::create("", target_.opset)),
      facts_(Graph(), newest_),
      value_names_(graph::NamePool::of_values(source.graph)) {}

Value Driver::value(const std::string& name) { return name.empty() ? Value() : Value(*this, facts_[name]); }

Value Driver::declare(const ValueInfo& info) {
  facts_.assume(info);
  return value(info.name);
}

std::string Driver::fresh_name(std::string_view hint) {
  std::string name = value_names_.take(fmt::format("{}/{}", stem_, hint));
  unnamed_.insert(name);
  return name;
}

Value Driver::constant(const Constant& constant) {
  const std::string name = fresh_name("constant");
  scope_->graph->initializers.push_back({name, constant});
  facts_.define(name, constant);
  return value(name);
}

const Node* Driver::producer(Value value, std::string_view op_type) const {
  const auto found = producers_.find(&value.fact());
  return found != producers_.end() && found->second->op_type == op_type ? found->second : nullptr;
}

Value Driver::sequence(Sequence elements) {
  const Value handle = declare(ValueInfo(fresh_name("sequence")));
  sequences_[&handle.fact()] = std::move(elements);
  return handle;
}

const Sequence* Driver::elements_of(Value value) const {
  const auto found = sequences_.find(&value.fact());
  return found != sequences_.end() ? &found->second : nullptr;
}

Value Driver::twin_of(Value narrow) const {
  for (const Scope* scope = scope_; scope != nullptr; scope = scope->outer) {
    if (const auto found = scope->twins.find(&narrow.fact()); found != scope->twins.end()) return found->second;
  }
  return {};
}

void Driver::learn(Value value, const ValueInfo& info) {
  if (value && info.type != DataType::undefined) facts_.refine(value.name(), info);
}

void Driver::explain(const Finding& finding, Verdict verdict) {
  NodeVerdict& current = verdicts_[verdict_];
  if (finding.is_native) return;
  current.verdict = std::max(current.verdict, verdict);
  if (!current.reason.empty()) return;
  current.reason = finding.reason;
  current.was_run = finding.was_run;
}

Values Driver::add(Node node, std::size_t outputs) {
  node.outputs.assign(outputs, node.op_type);
  return add_again(std::move(node), trt::reviewed_opset);
}

Values Driver::add_again(Node node, std::int64_t opset) {
  for (std::string& output : node.outputs) {
    if (!output.empty()) output = declare(ValueInfo(fresh_name(node.op_type))).name();
  }
  node.name = node.outputs.empty() ? "" : node.outputs.front();
  // It is in the newest spelling already; only its meaning may be that of an older opset.
  return lower_node(std::move(node), trt::reviewed_opset, opset);
}

void Driver::infer(const Node& node) {
  const std::optional<std::string> problem = facts_.visit(node);
  if (problem) refuse(*problem, "repair the node");
}

Values Driver::lower_node(Node node, std::int64_t spelling, std::int64_t opset) {
  if (depth_ > deepest_rewrite) refuse("its rewrites do not end", "report this as a fault in opgraft");
  if (!is_standard(node)) {
    if (std::optional<Values> outputs = as_standard_nodes(node)) return *outputs;
    route_plugin(node, *this);
    if (const std::optional<std::string> problem = facts_.visit(node)) {
      const Scoped deeper(depth_, depth_ + 1);
      if (std::optional<Values> outputs = in_another_precision(node, *this)) return *outputs;
      refuse(*problem, "repair the node");
    }
    const Scoped deeper(depth_, depth_ + 1);
    if (std::optional<Values> outputs = with_roles_honoured(node, *this)) return *outputs;
    return emit(std::move(node));
  }
  if (opset > trt::reviewed_opset) {
    refuse(fmt::format("opset {} is newer than {}, the last that opgraft knows", opset, trt::reviewed_opset),
           "export the model with an older opset, or upgrade opgraft");
  }
  node.domain.clear();
  forget_stock_twin(node);
  modernize(node, spelling, *this);
  for (const Attribute& attribute : node.attributes) {
    // Rules read the attributes that they know, so any other would be dropped without a word.
    if (newest_.schemas.declares(node, attribute.name) || attribute.name.starts_with("__")) continue;
    refuse(fmt::format("opgraft does not know its attribute '{}'", printable(attribute.name)),
           "export the model again, or upgrade opgraft");
  }
  const Site at(*this, node, opset);
  // A body is still in the source's spelling, so the node's rule infers its outputs.
  if (!graph::has_body(node)) infer(node);

  std::optional<Constant> known = node.outputs.size() == 1 ? at.output().fact().constant : std::nullopt;
  const bool is_alias = known && node.is("Identity");
  if (!known) known = fold(at, depth_ > 0);
  if (is_alias && depth_ > 0) return {at[0]};
  if (known && depth_ > 0) return {constant(*known)};

  for (const Rule* rule : rules_for(node.op_type)) {
    const Finding finding = rule->check(at);
    if (!finding) continue;
    explain(finding);
    return known && !finding.is_native ? Values{constant(*known)} : apply_rule(*rule, at);
  }
  if (!known) return pass(std::move(node));

  Values result{is_alias ? at[0] : constant(*known)};
  if (const Finding objection = at.unlisted()) {
    explain(objection);
    return result;
  }
  const bool is_literal = node.is("Constant");
  kept_constants_.insert(node.outputs.front());
  spell_for_target(node, *this);
  const Values kept = emit(std::move(node));
  return is_literal ? kept : result;
}

std::optional<Values> Driver::as_standard_nodes(const Node& node) {
  const std::vector<const Rule*> rules = rules_for_plugin(node, *this);
  if (rules.empty() || facts_.visit(node)) return {};
  const Site at(*this, node, trt::reviewed_opset);
  for (const Rule* rule : rules) {
    const Finding finding = rule->check(at);
    if (!finding) continue;
    explain(finding);
    return apply_rule(*rule, at);
  }
  return {};
}

Values Driver::apply_rule(const Rule& rule, const Site& at) {
  const Scoped deeper(depth_, depth_ + 1);
  const Scoped precise(in_float32_, in_float32_ || rule.in_float32);
  Values results;
  if (rule.in_float32) {
    Node wide = at.node();
    for (std::string& input : wide.inputs) {
      if (is_half(value(input).type())) input = cast(value(input), DataType::float32).name();
    }
    results = rule.rewrite(Site(*this, wide, at.opset()));
  } else {
    results = rule.rewrite(at);
  }
  results.resize(at.node().outputs.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Value expected = at.output(i);
    if (!expected) continue;
    if (!results[i]) refuse(fmt::format("its output {} cannot be computed", i));
    if (expected.type() != DataType::undefined) results[i] = cast(results[i], expected.type());
    learn(results[i], expected.fact().info);
  }
  return results;
}

Values Driver::pass(Node node) {
  const Site at(*this, node, trt::reviewed_opset);
  if (const Finding objection = at.unlisted()) refuse(objection.reason);
  if ((native_row(node.op_type, target_.release)->types & trt::takes::halves) == 0 && data_of(at).is_floating()) {
    float32_nodes_.push_back(node.outputs.front());
  }
  spell_for_target(node, *this);
  return emit(std::move(node));
}

Values Driver::keep(Node node, std::size_t outputs) {
  const bool is_new = node.outputs.empty();
  while (node.outputs.size() < outputs) node.outputs.push_back(declare(ValueInfo(fresh_name(node.op_type))).name());
  if (is_new) {
    node.name = node.outputs.front();
    infer(node);
  }
  spell_for_target(node, *this);
  return emit(std::move(node));
}

Values Driver::keep_plugin(Node node) {
  for (std::string& output : node.outputs) output = declare(ValueInfo(fresh_name(node.op_type))).name();
  infer(node);
  return emit(std::move(node));
}

Values Driver::emit(Node node) {
  const Site at(*this, node, target_.opset);
  if (node.outputs.empty()) return {};
  for (const Value input : at.inputs()) {
    if (elements_of(input) != nullptr)
      refuse("TensorRT has no sequences", "export the model with tensors in their place");
  }
  if (target_.release.major == 8 && !kept_constants_.contains(node.outputs.front())) int32_audit_.visit(at);
  shape_audit_.visit(at);
  int8_pairs_.visit(at);
  Values outputs;
  for (const std::string& name : node.outputs) outputs.push_back(value(name));
  if (in_float32_) float32_nodes_.push_back(node.outputs.front());
  if (!node.name.empty()) node.name = node_names_.take(node.name);
  // The parser gives a branch's layers to the node whose name theirs begin with, so no name may begin another.
  if (is_in_body()) node.name = node_names_.take(node.outputs.front() + '#');
  const Node& written = scope_->graph->nodes.emplace_back(std::move(node));
  for (const Value output : outputs) {
    if (output) producers_[&output.fact()] = &written;
  }
  return outputs;
}

std::unordered_set<std::string> Driver::float32_nodes() const {
  std::unordered_set<std::string> names;
  for (const std::string& name : float32_nodes_) {
    const auto renamed = renames_.find(name);
    names.insert(renamed != renames_.end() ? renamed->second : name);
  }
  return names;
}

}  // namespace opgraft::lowering
