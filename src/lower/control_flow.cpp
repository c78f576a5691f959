#include "lower/control_flow.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "graph/nodes.hpp"
#include "lower/driver.hpp"
#include "lower/plugin_nodes.hpp"
#include "lower/whitelist.hpp"

namespace opgraft::lowering {

void refuse_to_unroll(const std::string& why) {
  refuse(why, "export the model with a fixed number of iterations, up to " + std::to_string(longest_unrolled));
}

const Graph& body_of(const Site& at, std::string_view attribute) {
  const Attribute* found = at.node().find(attribute);
  if (found == nullptr || found->graphs.size() != 1)
    refuse("it has no " + std::string(attribute), "export the model again");
  return found->graphs.front();
}

void set_body(Node& node, std::string_view attribute, Graph body) {
  std::ranges::find(node.attributes, attribute, &Attribute::name)->graphs.front() = std::move(body);
}

Finding unfit_node_in(const Graph& body, const Site& at, trt::GapKey gap) {
  std::string op_type;
  const auto is_unfit = [&](const Node& node) {
    op_type = node.op_type;
    if (is_one_of(node, {"AveragePool", "Conv", "MaxPool"})) return !at.driver().target().may_use_cudnn;
    return !is_standard(node) || is_one_of(node, {"ConvTranspose", "DequantizeLinear", "LRN", "NonMaxSuppression",
                                                  "NonZero", "OneHot", "Pad", "QuantizeLinear", "Resize"});
  };
  Finding finding = at.gap(gap, graph::any_node(body.nodes, is_unfit));
  if (finding) finding.reason += "; this one needs " + printable(op_type);
  return finding;
}

ValueInfo with_axis(ValueInfo info, std::int64_t axis, const Dimension& extent) {
  if (!info.shape) return info;
  if (axis < 0 || axis > std::ssize(*info.shape))
    refuse("it stacks along an axis that there is not", "export the model again");
  info.shape->insert(info.shape->begin() + axis, extent);
  return info;
}

Values keep_with_outputs(Driver& driver, Node node, const std::vector<ValueInfo>& outputs) {
  for (const Attribute& attribute : node.attributes) {
    if (!driver.target_schemas().declares(node, attribute.name))
      refuse("opgraft does not know its attribute " + attribute.name);
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const DataType type = outputs[i].type;
    if (type != DataType::undefined && type_bit(type, driver.target().release) == 0) {
      refuse("TensorRT cannot pass " + to_string(type) + " out of a subgraph", "cast it inside the subgraph");
    }
    driver.learn(driver.value(node.outputs.at(i)), outputs[i]);
  }
  return driver.keep(std::move(node));
}

}  // namespace opgraft::lowering
