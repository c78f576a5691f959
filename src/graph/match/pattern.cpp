#include "graph/match/pattern.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/fail.hpp"
#include "graph/names.hpp"
#include "graph/onnx/tools.hpp"
#include "graph/storage.hpp"
#include "opgraft/limits.hpp"

namespace opgraft::graph {
namespace {

/// Nodes tried for one anchor. Backtracking is exponential at worst, and this keeps an edit linear in the model's size.
constexpr int search_budget = 20'000;

constexpr auto commutative =
    std::to_array<std::string_view>({"Add", "Mul", "Sum", "Mean", "Min", "Max", "And", "Or", "Xor", "Equal"});

Model cleaned(Model model) {
  if (std::ssize(model.graph.nodes) > limits::pattern_nodes) {
    fail("the pattern has {} nodes, over the limit of {}", model.graph.nodes.size(), limits::pattern_nodes);
  }
  try {
    clean_up(model);
  } catch (const Error& error) {
    fail("in the pattern, {}", error.what());
  }
  return model;
}

/// In the model's own precision, so that one pattern serves float32 and float16. A scalar equals a list of one.
bool same_elements(const Constant& wanted, const Constant& found) {
  const bool same_shape = wanted.dims() == found.dims() || (wanted.size() == 1 && found.size() == 1);
  if (!same_shape || is_floating(wanted.type()) != is_floating(found.type())) return false;
  if (size_of(wanted.type()) == 0 || size_of(found.type()) == 0) return &wanted.storage() == &found.storage();
  const Tensor expected = wanted.tensor().cast(found.type());
  return std::ranges::equal(expected.bytes(), found.storage().bytes);
}

bool same_value(const AttributeValue& wanted, const AttributeValue& found) {
  if (wanted.index() != found.index()) return false;
  return std::visit(
      [&]<class T>(const T& value) {
        if constexpr (std::is_same_v<T, Constant>) {
          return same_elements(value, std::get<T>(found));
        } else {
          return !std::is_same_v<T, std::monostate> && value == std::get<T>(found);
        }
      },
      wanted);
}

/// Without the omitted ones at the end.
std::size_t count_given(const Strings& names) {
  std::size_t count = names.size();
  while (count > 0 && names[count - 1].empty()) --count;
  return count;
}

}  // namespace

class Pattern::Search {
 public:
  Search(const Pattern& pattern, const Scope& scope, const Schemas& schemas)
      : pattern_(&pattern), scope_(&scope), schemas_(&schemas) {}

  std::optional<Region> from(const Node& anchor) {
    try_node(anchor);
    return std::move(found_);
  }

 private:
  /// Takes `node` for the next step, and matches the steps after it.
  bool try_node(const Node& node) {
    const Node& step = *pattern_->steps_[nodes_.size()];
    const std::size_t arity = count_given(step.inputs);
    if (--budget_ < 0 || node.op_type != step.op_type || !same_domain(node.domain, step.domain) ||
        count_given(node.inputs) != arity || node.outputs.size() < count_given(step.outputs) ||
        std::ranges::count(nodes_, &node) != 0) {
      return false;
    }
    const bool commutes = arity == 2 && node.is(node.op_type) && std::ranges::count(commutative, node.op_type) != 0;
    for (std::size_t swap = 0; swap < (commutes ? 2 : 1); ++swap) {
      const std::size_t mark = trail_.size();
      bool fits = true;
      for (std::size_t i = 0; fits && i < arity; ++i) fits = bind(step.inputs[i], node.inputs[i ^ swap]);
      for (std::size_t i = 0; fits && i < count_given(step.outputs); ++i) {
        fits = step.outputs[i].empty() || bind(step.outputs[i], node.outputs[i]);
      }
      nodes_.push_back(&node);
      if (fits && continue_search()) return true;
      nodes_.pop_back();
      for (; trail_.size() > mark; trail_.pop_back()) values_.erase(trail_.back());
    }
    return false;
  }

  bool continue_search() {
    if (nodes_.size() == pattern_->steps_.size()) return conclude();
    const Node& step = *pattern_->steps_[nodes_.size()];
    for (const std::string& output : step.outputs) {
      if (!values_.contains(output)) continue;
      const Node* producer = scope_->index.producer(values_.at(output));
      return producer != nullptr && try_node(*producer);
    }
    for (const std::string& input : step.inputs) {
      if (!values_.contains(input) || pattern_->index_.constant(input) != nullptr) continue;
      for (const Node* consumer : scope_->index.consumers(values_.at(input))) {
        if (budget_ < 0) break;
        if (try_node(*consumer)) return true;
      }
      break;
    }
    return false;
  }

  bool bind(std::string_view name, std::string_view value) {
    if (name.empty() || value.empty()) return name == value;
    const auto [entry, is_new] = values_.emplace(name, value);
    if (is_new) trail_.push_back(name);
    if (entry->second == value) return true;
    // Exporters write a constant anew for each use.
    const Constant* first = constant(entry->second);
    const Constant* second = constant(value);
    return first != nullptr && second != nullptr && first->type() == second->type() && same_elements(*first, *second);
  }

  const Constant* constant(std::string_view value) const { return scope_->owner(value).constant(value); }

  bool conclude() {
    Region region;
    region.nodes = nodes_;
    for (const ValueInfo& output : pattern_->model_.graph.outputs) region.outputs.emplace_back(values_.at(output.name));
    for (const ValueInfo& input : pattern_->model_.graph.inputs) {
      if (pattern_->lifted_.contains(input.name) || pattern_->index_.constant(input.name) != nullptr) continue;
      region.inputs.emplace_back(values_.at(input.name));
    }
    for (const auto& [attribute, name] : pattern_->lift_) region.lifted.emplace(attribute, values_.at(name));
    region.mismatch = compare_constants();
    for (std::size_t i = 0; region.mismatch.empty() && i < nodes_.size(); ++i) {
      region.mismatch = compare_attributes(*pattern_->steps_[i], *nodes_[i], region.attributes);
    }
    const bool matches = region.mismatch.empty();
    if (matches || !found_) found_ = std::move(region);
    return matches;
  }

  std::string compare_constants() const {
    for (const auto& [name, value] : values_) {
      const bool is_lifted = pattern_->lifted_.contains(name);
      const Constant* wanted = pattern_->index_.constant(name);
      if (!is_lifted && wanted == nullptr) continue;
      if (constant(value) == nullptr) return fmt::format("'{}' is not a constant", value);
      if (!is_lifted && !same_elements(*wanted, *constant(value))) {
        return fmt::format("the constant '{}' differs from the pattern's '{}'", value, name);
      }
    }
    return {};
  }

  /// An attribute that the pattern does not mention must have its default: the new node would lose any other value.
  std::string compare_attributes(const Node& step, const Node& node, std::vector<Attribute>& captured) const {
    const auto value_in = [&](const Node& holder, const std::string& name) {
      const Attribute* attribute = holder.find(name);
      return attribute != nullptr ? attribute->value : schemas_->default_value(node, name);
    };
    for (const Node* holder : {&step, &node}) {
      for (const Attribute& attribute : holder->attributes) {
        if (holder == &node && step.find(attribute.name) != nullptr) continue;
        const AttributeValue found = value_in(node, attribute.name);
        AttributeValue wanted = value_in(step, attribute.name);
        if (const std::string name = holder == &step ? reference_of(attribute) : ""; !name.empty()) {
          const auto earlier = std::ranges::find(captured, name, &Attribute::name);
          wanted = earlier != captured.end() ? earlier->value : captured.emplace_back(name, found).value;
        }
        if (!same_value(wanted, found)) {
          return fmt::format("the attribute '{}' of the {} differs from the pattern's", attribute.name, describe(node));
        }
      }
    }
    return {};
  }

  const Pattern* pattern_;
  const Scope* scope_;
  const Schemas* schemas_;
  int budget_ = search_budget;
  /// The model's node for each step so far, and its name for each of the pattern's values, in the order of `trail_`.
  std::vector<const Node*> nodes_;
  std::map<std::string_view, std::string_view> values_;
  std::vector<std::string_view> trail_;
  std::optional<Region> found_;
};

Pattern::Pattern(Model model, Renames lift)
    : model_(cleaned(std::move(model))), index_(model_.graph), lift_(std::move(lift)) {
  if (model_.graph.outputs.empty()) fail("the pattern has no output");
  for (const ValueInfo& output : model_.graph.outputs) {
    if (index_.producer(output.name) == nullptr || index_.constant(output.name) != nullptr) {
      fail("no node of the pattern computes its output '{}'", output.name);
    }
  }
  order_steps();

  const auto is_read = [&](const std::string& name) {
    const auto reads = [&](const Node* step) { return std::ranges::count(step->inputs, name) != 0; };
    return !name.empty() && std::ranges::any_of(steps_, reads);
  };
  for (const auto& [attribute, name] : lift_) {
    if (!is_read(name) || (index_.producer(name) != nullptr && index_.constant(name) == nullptr)) {
      fail("cannot lift '{}': the pattern reads no input or constant of that name", name);
    }
    lifted_.insert(name);
  }
  for (const ValueInfo& input : model_.graph.inputs) {
    if (!is_read(input.name) && index_.constant(input.name) == nullptr) {
      fail("the pattern does not use its input '{}'", input.name);
    }
  }
}

/// Producers come first, since a value has only one, while finding a consumer takes a search.
void Pattern::order_steps() {
  const auto add = [&](const Node* node) {
    if (node == nullptr || std::ranges::count(steps_, node) != 0) return;
    if (has_body(*node)) fail("a pattern cannot hold a subgraph, as its {} does", describe(*node));
    steps_.push_back(node);
  };
  add(index_.producer(model_.graph.outputs.front().name));
  for (std::size_t traced = 0, searched = 0; searched < steps_.size();) {
    const bool is_tracing = traced < steps_.size();
    const Node& node = *steps_[is_tracing ? traced++ : searched++];
    for (const Strings* names : {&node.inputs, &node.outputs}) {
      for (const std::string& name : *names) {
        if (index_.constant(name) != nullptr) continue;
        if (is_tracing) add(index_.producer(name));
        if (!is_tracing) std::ranges::for_each(index_.consumers(name), add);
      }
    }
  }
  for (const ValueInfo& output : model_.graph.outputs) {
    if (std::ranges::count(steps_, index_.producer(output.name)) == 0) {
      fail("the pattern's output '{}' is not connected to its first", output.name);
    }
  }
}

std::optional<Region> Pattern::match(const Node& anchor, const Scope& scope, const Schemas& schemas) const {
  return Search(*this, scope, schemas).from(anchor);
}

}  // namespace opgraft::graph
