// A Loop keeps its body, lowered. TensorRT needs its carried values to keep their shapes, and its scanned outputs to
// have a length that is known before it starts. A short one that runs a constant number of times can be unrolled.
#include <algorithm>
#include <unordered_set>

#include "graph/names.hpp"
#include "lower/control_flow.hpp"
#include "lower/driver.hpp"
#include "lower/rule.hpp"

namespace opgraft::lowering::loop_rule {
namespace {

bool is_true(const Constant* constant) {
  return constant != nullptr && constant->size() == 1 && constant->ints().front() != 0;
}

Value truth(const Site& at) { return at.constant(Tensor({}, Floats{1}).cast(DataType::boolean)); }

bool never_breaks(const Site& at, const Graph& body) {
  if (!at[1]) return true;
  const GraphIndex index(body);
  std::string condition = body.outputs.at(0).name;
  while (index.producer(condition) != nullptr && index.producer(condition)->is("Identity"))
    condition = index.producer(condition)->input(0);
  return is_true(at[1].constant()) && (condition == body.inputs.at(1).name || is_true(index.constant(condition)) ||
                                       is_true(at.driver().outer_constant(condition)));
}

bool reduces_slices(const Graph& body) {
  const auto reduces = [](const Node& node) { return node.op_type.starts_with("Reduce"); };
  return graph::any_node(body.nodes, reduces) &&
         graph::any_node(body.nodes, [](const Node& node) { return node.is("Slice"); });
}

Values unrolled(const Site& at, const Graph& body, bool is_first_pass, const std::string& why) {
  const auto require = [&](bool is_fixed) {
    if (!is_fixed && reduces_slices(body)) {
      refuse(why, "export it with fixed shapes and up to " + std::to_string(longest_unrolled) +
                      " iterations; or, for an EmbeddingBag, use an Embedding and sum over padded bags");
    }
    if (!is_fixed) refuse_to_unroll(why);
  };
  const bool runs_to_count = never_breaks(at, body);
  require((!at[0] || at[0].constant() != nullptr) && (!at[1] || is_true(at[1].constant())));
  const std::int64_t count = at[0] ? at[0].ints().at(0) : INT64_MAX;
  require(count >= 1 && (count <= longest_unrolled || !runs_to_count));
  at.driver().explain({why + ", so it is unrolled"});
  Values state = at.inputs();
  const std::size_t carried = state.size() - 2;
  std::vector<Values> scans(body.outputs.size() - 1 - carried);
  for (std::int64_t i = 0; i < count; ++i) {
    require(i < longest_unrolled);
    state[0] = at.constant(Constant::scalar(i));
    state[1] = truth(at);
    const Values results = at.driver().inline_body(body, state, is_first_pass && i == 0);
    std::copy_n(results.begin() + 1, carried, state.begin() + 2);
    for (std::size_t scan = 0; scan < scans.size(); ++scan)
      scans[scan].push_back(unsqueeze(results[1 + carried + scan], {0}));
    if (runs_to_count || i + 1 == count) continue;
    // TensorFlow's loops compare a counter of their own with their length.
    require(results[0].constant() != nullptr);
    if (!is_true(results[0].constant())) break;
  }
  Values outputs(state.begin() + 2, state.end());
  for (const Values& steps : scans) outputs.push_back(concat_all(steps));
  return outputs;
}

bool minds_the_rank_of_its_counter(const Graph& body) {
  const GraphIndex index(body);
  const std::string& counter = body.inputs.at(0).name;
  return index.is_output(counter) ||
         std::ranges::any_of(index.consumers(counter), [](const Node* node) { return !node->is("Reshape"); });
}

bool shapes_follow_the_iteration(const Graph& body) {
  std::unordered_set<std::string_view> varying;
  for (const ValueInfo& input : body.inputs) varying.insert(input.name);
  for (const Node& node : body.nodes) {
    if (node.is("Shape") || node.is("Size")) continue;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (!varying.contains(node.inputs[i])) continue;
      if (decides_shape(node, i)) return true;
      varying.insert(node.outputs.begin(), node.outputs.end());
    }
  }
  return false;
}

/// Why TensorRT could not run the lowered body, if it could not.
std::string obstacle(const Site& at, const Graph& body, bool runs_to_count) {
  const std::size_t carried = body.inputs.size() - 2;
  for (std::size_t i = 0; i < carried; ++i) {
    if (graph::contradict(body.inputs[i + 2], body.outputs[i + 1]))
      return "TensorRT needs a loop's carried values to keep their shapes";
  }
  if (shapes_follow_the_iteration(body))
    return "TensorRT needs the shapes and slices in a loop to be the same each time";
  const bool has_count = at[0] && (at[0].constant() == nullptr || at[0].ints().at(0) < INT32_MAX);
  if (body.outputs.size() > carried + 1 && !(has_count && runs_to_count))
    return "TensorRT needs to know the length of a loop's scanned outputs";
  if (!has_count && !GraphIndex(body).consumers(body.inputs[0].name).empty())
    return "TensorRT counts a loop's iterations only up to a limit";
  return unfit_node_in(body, at, "loop_layers").reason;
}

Values rewrite(const Site& at) {
  Driver& driver = at.driver();
  const Graph& body = body_of(at, "body");
  const Values given = at.inputs();
  if (given.size() < 2 || body.outputs.size() + 1 < given.size() ||
      body.outputs.size() != at.node().outputs.size() + 1) {
    refuse("its body does not fit its inputs and outputs", "export the model again");
  }
  if (std::ranges::any_of(given, [&](Value input) { return driver.elements_of(input) != nullptr; })) {
    return unrolled(at, body, true, "TensorRT has no sequences");
  }
  std::vector<ValueInfo> inputs{ValueInfo("", DataType::int64, {}), ValueInfo("", DataType::boolean, {})};
  for (std::size_t i = 2; i < given.size(); ++i) inputs.push_back(given[i].fact().info);
  Graph lowered = driver.lower_body(body, inputs, [&](Values& arguments) {
    if (const Finding finding = at.gap("loop_counter", minds_the_rank_of_its_counter(body))) {
      driver.explain(finding);
      arguments[0] = driver.keep(make_node("Reshape", values_of({arguments[0], Ints()}))).front();
    }
    // The parser defines the body's condition only where the node has one.
    if (!at[1]) arguments[1] = truth(at);
  });
  const bool runs_to_count = never_breaks(at, body);
  if (const std::string why = obstacle(at, lowered, runs_to_count); !why.empty()) return unrolled(at, body, false, why);

  std::vector<ValueInfo> outputs(inputs.begin() + 2, inputs.end());
  const Dimension count = at[0].constant() != nullptr ? Dimension(at[0].ints().at(0)) : Dimension();
  for (std::size_t i = outputs.size() + 1; i < lowered.outputs.size(); ++i)
    outputs.push_back(with_axis(lowered.outputs[i], 0, count));
  Node node = at.node();
  set_body(node, "body", std::move(lowered));
  return keep_with_outputs(driver, std::move(node), outputs);
}

const Registered rule({
    .name = "loop",
    .operators = "Loop",
    .check = [](const Site& /*at*/) { return Finding::visit_only(); },
    .rewrite = rewrite,
    .examples =
        {{20,
          R"((float[N,4] x) => (y, steps) <int64 n = {3}, bool go = {1}> { y, steps = Loop<body = step (int64 i, bool c, float[N,4] s) => (bool d, float[N,4] t, float[N,1] m) <int64[1] axes = {1}> {
           d = Identity(c)  f = Cast<to = 1>(i)  g = Gelu(s)  t = Add(g, f)  m = ReduceMax(t, axes) }>(n, go, x) })"},
         {17,
          R"((float[N,4] x) => (rows) <int64 n = {3}, bool go = {1}> { rows = Loop<body = step (int64 i, bool c) => (bool d, float[4] row) {
           d = Identity(c)  row = Gather(x, i) }>(n, `go|""`) })"},
         {17,
          R"((float[N,4] x) => (rows) <int64 n = {3}, bool go = {1}, int64[1] zero = {0}, int64[1] two = {2}> { rows = Loop<body = step (int64 i, bool c) => (bool d, float[A,4] pair) {
           d = Identity(c)  begin = Unsqueeze(i, zero)  end = Add(begin, two)  pair = Slice(x, begin, end, zero) }>(n, go) })"},
         {17,
          R"((float[2,4] x) => (y) <int64 n = {3}, bool go = {1}> { y = Loop<body = step (int64 i, bool c, float[A,4] s) => (bool d, float[B,4] t) {
           d = Identity(c)  t = Concat<axis = 0>(s, x) }>(n, go, x) })"},
         {17,
          R"((float[3,4] x) => (last, rows) <int64 most = {`9223372036854775807|2`}, bool go = {1}, int32 zero = {0}, int32 one = {1}, int32 n = {3}> {
           last, rows = Loop<body = step (int64 i, bool c, int32 k) => (bool d, int32 next, float[4] row) {
           next = Add(k, one)  d = Less(next, n)  row = Gather(x, k) }>(most, go, zero) })"},
         {17,
          R"((float[N,4] x) => (y) <int64 n = {4}, bool go = {1}> { none = SequenceEmpty()  all = Loop<body = step (int64 i, bool c, seq(float) s) => (bool d, seq(float) t) {
           d = Identity(c)  row = Gather(x, i)  t = SequenceInsert(s, row) }>(n, go, none)  y = ConcatFromSequence<axis = 0, new_axis = 1>(all) })"},
         {20,
          R"((float[4] x) => (y) <int64 n = {9223372036854775807}, bool go = {1}, float most = {50}> { y = Loop<body = step (int64 i, bool c, float[4] s) => (bool d, float[4] t) {
           t = Add(s, s)  size = ReduceL1<keepdims = 0>(t)  d = Less(size, most) }>(n, go, x) })"},
         {20,
          R"((int32[N,4] x) => (y) <int64 n = {3}, bool go = {1}> { y = Loop<body = step (int64 i, bool c, int32[N,4] s) => (bool d, int32[N,4] t) {
           d = Identity(c)  twice = Add(s, s)  t = BitwiseXor(twice, x) }>(n, go, x) })"},
         {17,
          R"((float[N,1,4,4] x, float[1,1,1,1] w) => (y) <int64 n = {2}, bool go = {1}> { y = Loop<body = step (int64 i, bool c, float[N,1,4,4] s) => (bool d, float[N,1,4,4] t) {
           d = Identity(c)  t = `Conv(s, w)|MaxPool<kernel_shape = [3,3], pads = [1,1,1,1]>(s)|LRN<size = 1>(s)` }>(n, go, x) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::loop_rule
