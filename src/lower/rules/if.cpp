// An If whose condition is a constant is one of its branches. Any other keeps both, each lowered, or computes both
// and chooses between their results.
#include <algorithm>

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

Values rewrite(const Site& at) {
  Driver& driver = at[0].driver();
  const Graph& when_true = body_of(at, "then_branch");
  const Graph& when_false = body_of(at, "else_branch");
  if (at[0].constant() != nullptr)
    return driver.inline_body(at[0].ints().at(0) != 0 ? when_true : when_false, {}, true);

  Graph first = driver.lower_body(when_true, {});
  Graph second = driver.lower_body(when_false, {});
  if (at.gap("if_layers", std::ranges::equal(first.outputs, second.outputs, have_one_shape)))
    return chosen(at, when_true, when_false);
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
