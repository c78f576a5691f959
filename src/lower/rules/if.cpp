// An If whose condition is a constant is one of its branches. Any other keeps both, each lowered, or computes both
// and chooses between their results.
#include <algorithm>

#include "graph/names.hpp"
#include "lower/control_flow.hpp"
#include "lower/driver.hpp"
#include "lower/rule.hpp"

namespace opgraft::lowering::if_rule {
namespace {

Finding check(const Site& at) {
  return at[0].constant() != nullptr ? Finding{"its condition is a constant"} : Finding::visit_only();
}

ValueInfo merged(const ValueInfo& one, const ValueInfo& other, trt::Release release) {
  if (!one.shape || !other.shape) return ValueInfo("", one.type);
  if (one.shape->size() != other.shape->size() || (release.major == 8 && graph::contradict(one, other))) {
    refuse("TensorRT " + release.text() + " cannot join branches of the shapes " + to_string(*one.shape) + " and " +
               to_string(*other.shape),
           "make the condition a constant, or give both branches one shape");
  }
  ValueInfo both = one;
  for (std::size_t axis = 0; axis < both.shape->size(); ++axis) {
    if (both.shape->at(axis) != other.shape->at(axis)) both.shape->at(axis) = Dimension();
  }
  return both;
}

bool have_one_shape(const ValueInfo& one, const ValueInfo& other) {
  const auto is_known = [](const Dimension& extent) { return extent.is_fixed() || !extent.name.empty(); };
  return one.shape && one.shape == other.shape && std::ranges::all_of(*one.shape, is_known);
}

Values chosen(const Site& at, const Graph& when_true, const Graph& when_false) {
  at.driver().explain(at.gap("if_layers"));
  Values results = at.driver().inline_body(when_true, {}, false);
  const Values others = at.driver().inline_body(when_false, {}, false);
  for (std::size_t i = 0; i < results.size(); ++i) results[i] = where(reshape(at[0], Ints()), results[i], others[i]);
  return results;
}

bool computes_only(const Graph& body, std::string_view op_type) {
  const auto is_computed = [](const Node& node) { return !node.is("Constant"); };
  return std::ranges::count_if(body.nodes, is_computed) == 1 &&
         std::ranges::find_if(body.nodes, is_computed)->is(op_type);
}

/// Whether the condition is that some number is this one.
bool tests_for(const Site& at, std::int64_t number) {
  Value condition = at[0];
  while (const Node* cast = at.driver().producer(condition, "Cast")) condition = at.driver().value(cast->input(0));
  const Node* test = at.driver().producer(condition, "Equal");
  const Value other = test != nullptr ? at.driver().value(test->input(1)) : Value();
  return other.type() == DataType::int64 && other.constant() != nullptr && other.ints() == Ints{number};
}

/// The TorchScript exporter's x.squeeze(axis), where it cannot see that the extent is 1.
bool guards_a_squeeze(const Site& at, const Graph& when_true, const Graph& when_false) {
  return tests_for(at, 1) && computes_only(when_true, "Squeeze") && computes_only(when_false, "Identity");
}

/// torchvision's batched_nms, which returns early if it has no boxes. An NMS of none gives none too.
bool guards_an_nms(const Site& at, const Graph& when_true, const Graph& when_false) {
  if (!tests_for(at, 0) || when_true.outputs.size() != 1) return false;
  const GraphIndex early(when_true);
  const Constant* nothing = early.constant(when_true.outputs.front().name);
  const GraphIndex index(when_false);
  const Node* source = index.producer(when_false.outputs.at(0).name);
  while (source != nullptr && (source->is("Squeeze") || source->is("Gather")))
    source = index.producer(source->input(0));
  return nothing != nullptr && nothing->size() == 0 && source != nullptr && source->is("NonMaxSuppression");
}

Values rewrite(const Site& at) {
  Driver& driver = at[0].driver();
  const Graph& when_true = body_of(at, "then_branch");
  const Graph& when_false = body_of(at, "else_branch");
  if (at[0].constant() != nullptr)
    return driver.inline_body(at[0].ints().at(0) != 0 ? when_true : when_false, {}, true);
  if (guards_a_squeeze(at, when_true, when_false)) {
    driver.explain({"TensorRT needs one rank, so the axis that it squeezes must have an extent of 1"});
    return driver.inline_body(when_true, {}, true);
  }
  if (guards_an_nms(at, when_true, when_false)) {
    driver.explain({"it only spares an NMS of no boxes"});
    return driver.inline_body(when_false, {}, true);
  }

  Graph first = driver.lower_body(when_true, {});
  Graph second = driver.lower_body(when_false, {});
  if (at.gap("if_layers", std::ranges::equal(first.outputs, second.outputs, have_one_shape)))
    return chosen(at, when_true, when_false);
  if (const Finding found = unfit_node_in(first, at, "if_layers") | unfit_node_in(second, at, "if_layers"))
    refuse(found.reason, "make the condition a constant, or give both branches one shape");
  std::vector<ValueInfo> outputs;
  for (std::size_t i = 0; i < at.node().outputs.size(); ++i)
    outputs.push_back(merged(first.outputs.at(i), second.outputs.at(i), at.release()));
  Node node = at.node();
  set_body(node, "then_branch", std::move(first));
  set_body(node, "else_branch", std::move(second));
  return keep_with_outputs(driver, std::move(node), outputs);
}

const Registered rule({
    .name = "if",
    .operators = "If",
    .check = check,
    .rewrite = rewrite,
    .examples = {{20, R"((float[N,4] x, bool given) => (y) <bool fixed = {`0|1`}> { y = If<
                    then_branch = yes () => (float[N,4] a) { a = Gelu(x) },
                    else_branch = no () => (float[N,4] b) <int64[1] axes = {1}> { m = ReduceMean(x, axes)  b = Sub(x, m) }>(`given|fixed`) })"},
                 {20, R"((int32[N,4] x, bool given) => (y) { y = If<
                    then_branch = yes () => (int32[N,4] a) { n = Neg(x)  a = BitwiseAnd(x, n) },
                    else_branch = no () => (int32[N,4] b) { b = Identity(x) }>(given) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::if_rule
