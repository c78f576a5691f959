// Walks a sorted graph once and writes the lowered one. Each node is folded, rewritten by the first rule that objects
// to it, passed by the whitelist, or refused. What a rule writes takes the same way.
#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/inference.hpp"
#include "graph/names.hpp"
#include "lower/int32_audit.hpp"
#include "lower/int8_pairs.hpp"
#include "lower/rule.hpp"
#include "lower/shape_audit.hpp"
#include "lower/target.hpp"

namespace opgraft::lowering {

/// A verdict of `native` that names the node.
NodeVerdict verdict_for(const Node& node);

struct Sequence {
  Values list;
  /// Writes one element, for a sequence whose length is not a constant. Such a one has no list.
  std::function<Value(std::int64_t position)> element = {};
};

class Driver {
 public:
  /// `source` is sorted, has no local functions, and outlives the driver.
  Driver(const Model& source, Target target);

  /// Once. The result is of no use if a verdict is a refusal, and may hold nodes that nothing reads.
  Graph run();
  std::vector<NodeVerdict>& verdicts() { return verdicts_; }
  /// The first outputs of the lowered nodes that half precision would spoil.
  std::unordered_set<std::string> float32_nodes() const;

  // The rest is for rules.

  const Target& target() const { return target_; }
  const graph::Schemas& target_schemas() const { return target_schemas_; }
  const graph::Rules& newest() const { return newest_; }

  /// By its lowered name; an empty one is an omitted input.
  Value value(const std::string& name);
  Value constant(const Constant& constant);
  /// The lowered node that writes the value, if it is of this operator.
  const Node* producer(Value value, std::string_view op_type) const;
  bool is_computed(Value value) const { return producers_.contains(&value.fact()); }
  bool is_data(Value value) const { return shape_audit_.is_data(value); }
  /// Whether its shape is known only once the GPU has computed something.
  bool has_late_shape(Value value) const { return shape_audit_.has_late_shape(value); }
  Int8Pairs& int8_pairs() { return int8_pairs_; }
  /// Names the node and its outputs, and lowers it.
  Values add(Node node, std::size_t outputs);
  /// The same for a copy of a node of `opset`, which has that node's omitted outputs.
  Values add_again(Node node, std::int64_t opset);
  /// Keeps a node whose outputs are named if the whitelist allows it, and refuses it otherwise.
  Values pass(Node node);
  /// Keeps a node on the rule's word. Outputs that it has no names for are added, up to `outputs`.
  Values keep(Node node, std::size_t outputs = 1);
  /// Keeps a copy of a routed plugin node, with new names for all its outputs.
  Values keep_plugin(Node node);
  /// Adds to what is known about a value, unless it contradicts that.
  void learn(Value value, const ValueInfo& info);
  /// Gives the reason for the current source node's verdict, unless it has one.
  void explain(const Finding& finding, Verdict verdict = Verdict::rewritten);

  /// A subgraph of the node in hand, lowered for inputs of these types and shapes.
  /// `enter` may write the body's first nodes, and put their results in the inputs' place.
  Graph lower_body(const Graph& body, const std::vector<ValueInfo>& inputs,
                   const std::function<void(Values&)>& enter = {});
  /// The same, but written into the current graph. Its nodes get verdicts only if `is_first_pass`.
  Values inline_body(const Graph& body, const Values& inputs, bool is_first_pass);
  /// The same for a function body of ONNX's own.
  Values inline_function(const Graph& body, const Values& inputs, std::int64_t opset);
  bool is_in_body() const { return scope_->outer != nullptr; }
  /// The value of a constant that a body of the node in hand may read under this name; otherwise null.
  const Constant* outer_constant(const std::string& name) const;

  /// A value of a type that TensorRT cannot compute in may have a twin that it can: the same numbers, wider.
  Value twin_of(Value narrow) const;
  void set_twin(Value narrow, Value wide) { scope_->twins[&narrow.fact()] = wide; }

  /// Sequences exist only while lowering, as lists of tensors.
  Value sequence(Sequence elements);
  const Sequence* elements_of(Value value) const;

 private:
  /// A graph that is being written.
  struct Scope {
    Graph* graph;
    const Scope* outer;
    std::unordered_map<const graph::Fact*, Value> twins = {};
  };

  /// A graph that is being read: its names, and the values that stand for them.
  struct Source {
    Source(const Graph& read, const Source* around, std::int64_t version, bool gets_verdicts);

    const Graph* graph;
    const Source* outer;
    std::int64_t opset;
    bool is_judged;
    std::unordered_map<std::string_view, Value> values;
    std::unordered_map<std::string_view, const ValueInfo*> declared;
  };

  Value declare(const ValueInfo& info);
  std::string fresh_name(std::string_view hint);
  Value look_up(const std::string& name);

  Values walk(Source& source, const Values& inputs);
  void visit(const Node& original);
  Values judge_node(const Node& original, const Node& node);
  void bind(const std::string& name, const std::string& own_name, Value result);
  void finish_outputs(const Values& results);
  void record_values(Graph& graph);
  void audit_boundary(const char* role, const ValueInfo& info, Value value);

  Values lower_node(Node node, std::int64_t spelling, std::int64_t opset);
  void infer(const Node& node);
  /// Nothing unless a rule knows the plugin node.
  std::optional<Values> as_standard_nodes(const Node& node);
  Values apply_rule(const Rule& rule, const Site& at);
  Values emit(Node node);

  const Model* model_;
  Target target_;
  graph::Rules newest_;
  graph::Schemas target_schemas_;
  graph::Inference facts_;
  graph::NamePool value_names_;
  graph::NamePool node_names_;
  Int32Audit int32_audit_;
  ShapeAudit shape_audit_;
  Int8Pairs int8_pairs_;

  Scope* scope_ = nullptr;
  Source* source_ = nullptr;
  /// Of rules within the source node in hand.
  int depth_ = 0;
  bool in_float32_ = false;
  std::size_t verdict_ = 0;
  std::string stem_;

  std::vector<NodeVerdict> verdicts_;
  bool has_refused_ = false;
  /// Made for the main graph's node in hand, and so free to take the name of one of its outputs.
  std::unordered_set<std::string> unnamed_;
  Renames renames_;
  /// Source nodes that stay in the graph, although their readers take their value as a constant.
  std::unordered_set<std::string> kept_constants_;
  Strings float32_nodes_;
  std::unordered_map<const graph::Fact*, const Node*> producers_;
  std::unordered_map<const graph::Fact*, Sequence> sequences_;
};

}  // namespace opgraft::lowering
