// A Scan keeps its body, lowered. Its axes are written from 0, since TensorRT counts negative ones from 8. A
// short one is unrolled if TensorRT cannot run its body.
#include <algorithm>

#include "lower/control_flow.hpp"
#include "lower/driver.hpp"
#include "lower/rule.hpp"

namespace opgraft::lowering::scan_rule {
namespace {

Values unrolled(const Site& at, const Ints& input_axes, const Ints& output_axes, const Dimension& length,
                const Finding& why) {
  if (!length.is_fixed() || length.size < 1 || length.size > longest_unrolled) refuse_to_unroll(why.reason);
  at.driver().explain({why.reason + ", so it is unrolled"});
  const Values given = at.inputs();
  const std::size_t states = given.size() - input_axes.size();
  const Ints reads_backwards = at.list("scan_input_directions", std::ssize(input_axes), 0);
  const Ints writes_backwards = at.list("scan_output_directions", std::ssize(output_axes), 0);
  Values arguments = given;
  std::vector<Values> scans(output_axes.size());
  for (std::int64_t step = 0; step < length.size; ++step) {
    for (std::size_t i = 0; i < input_axes.size(); ++i) {
      const std::int64_t place = reads_backwards[i] != 0 ? length.size - 1 - step : step;
      arguments[states + i] = gather(given[states + i], at.constant(Constant::scalar(place)), input_axes[i]);
    }
    const Values results = at.driver().inline_body(body_of(at, "body"), arguments, false);
    std::copy_n(results.begin(), states, arguments.begin());
    for (std::size_t i = 0; i < scans.size(); ++i) scans[i].push_back(unsqueeze(results[states + i], {output_axes[i]}));
  }
  arguments.resize(states);
  for (std::size_t i = 0; i < scans.size(); ++i) {
    if (writes_backwards[i] != 0) std::ranges::reverse(scans[i]);
    arguments.push_back(concat_all(scans[i], output_axes[i]));
  }
  return arguments;
}

Values rewrite(const Site& at) {
  if (at.opset() < 9)
    refuse("opset 8's Scan has a batch axis, which TensorRT takes for time", "export the model with a newer opset");
  const Values given = at.inputs();
  const std::int64_t scanned = at.integer("num_scan_inputs");
  const std::int64_t states = std::ssize(given) - scanned;
  if (scanned < 1 || states < 0) refuse("its num_scan_inputs does not fit its inputs", "export the model again");
  if (body_of(at, "body").outputs.size() != at.node().outputs.size())
    refuse("its body does not fit its outputs", "export the model again");
  Ints input_axes = at.list("scan_input_axes", scanned, 0);
  Ints output_axes = at.list("scan_output_axes", std::ssize(at.node().outputs) - states, 0);

  std::vector<ValueInfo> inputs;
  Dimension length;
  for (std::int64_t i = 0; i < std::ssize(given); ++i) {
    ValueInfo& input = inputs.emplace_back(given[i].fact().info);
    if (i < states) continue;
    const std::int64_t axis = input_axes[i - states] = given[i].axis(input_axes[i - states]);
    length = input.shape->at(axis);
    input.shape->erase(input.shape->begin() + axis);
  }
  Graph body = at.driver().lower_body(body_of(at, "body"), inputs);
  std::vector<ValueInfo> outputs(inputs.begin(), inputs.begin() + states);
  for (std::size_t i = 0; i < output_axes.size(); ++i) {
    const ValueInfo& step = body.outputs.at(states + i);
    if (output_axes[i] < 0) output_axes[i] += at.driver().value(step.name).rank() + 1;
    outputs.push_back(with_axis(step, output_axes[i], length));
  }
  if (const Finding found = unfit_node_in(body, at, "loop_layers"))
    return unrolled(at, input_axes, output_axes, length, found);
  Node node = at.node();
  node.set("scan_input_axes", input_axes);
  if (!output_axes.empty()) node.set("scan_output_axes", output_axes);
  set_body(node, "body", std::move(body));
  return keep_with_outputs(at.driver(), std::move(node), outputs);
}

const Registered rule({
    .name = "scan",
    .operators = "Scan",
    .check = [](const Site& /*at*/) { return Finding::visit_only(); },
    .rewrite = rewrite,
    .examples =
        {{20,
          R"((float[4] start, float[`k:N,4|4,N`] x) => (y, steps) { y, steps = Scan<num_scan_inputs = 1, scan_input_axes = [`k:0|-1`], scan_output_axes = [`0|-1`],
                    body = step (float[4] s, float[4] row) => (float[4] t, float[4] g) { t = Add(s, row)  g = Gelu(t) }>(start, x) })"},
         {20,
          R"((int32[N] start, int32[`k:3,N|N,3`] x) => (y, steps) { y, steps = Scan<num_scan_inputs = 1, scan_input_axes = [`k:0|-1`], scan_output_axes = [`0|-1`],
                    scan_input_directions = [`0|1`], scan_output_directions = [`0|1`],
                    body = step (int32[N] s, int32[N] row) => (int32[N] t, int32[N] g) { g = Add(s, row)  t = BitwiseXor(g, row) }>(start, x) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::scan_rule
