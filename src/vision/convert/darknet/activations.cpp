#include "vision/convert/darknet/activations.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"

namespace opgraft::darknet {

std::string activate(GraphBuilder& graph, const Section& section, std::string_view fallback, const std::string& x) {
  const std::string name = section.text("activation", fallback);
  const auto add = [&](std::string_view op_type, Strings inputs, std::vector<Attribute> attributes = {}) {
    return graph.add(op_type, std::move(inputs), std::move(attributes),
                     fmt::format("layer{}_{}", section.layer(), to_lower(op_type)));
  };
  const auto number = [&](float value) { return graph.constant(Constant::scalar(value)); };
  const auto times = [&](float factor, const std::string& value) { return add("Mul", {value, number(factor)}); };

  if (name == "linear") return x;
  if (name == "leaky" || name == "revleaky") return add("LeakyRelu", {x}, {{"alpha", 0.1F}});
  if (name == "relie") return add("LeakyRelu", {x}, {{"alpha", 0.01F}});
  if (name == "logistic") return add("Sigmoid", {x});
  if (name == "tanh") return add("Tanh", {x});
  if (name == "elu") return add("Elu", {x});
  if (name == "selu") return add("Selu", {x}, {{"alpha", 1.6732F}, {"gamma", 1.0507F}});
  if (name == "relu6") return add("Clip", {x, number(0), number(6)});
  if (name == "hardtan") return add("Clip", {x, number(-1), number(1)});
  if (name == "loggy") return add("Tanh", {times(0.5F, x)});
  if (name == "ramp") return add("Add", {add("Relu", {x}), times(0.1F, x)});
  if (name == "swish") return add("Mul", {x, add("Sigmoid", {x})});
  if (name == "mish") return add("Mul", {x, add("Tanh", {add("Softplus", {x})})});
  if (name == "hard_mish") return add("Mul", {x, add("HardSigmoid", {x}, {{"alpha", 0.5F}, {"beta", 1.F}})});
  if (name == "gelu") {
    // x/2 * (1 + tanh(u)) is x * sigmoid(2u).
    const std::string slope = add("Add", {times(2 * 0.035677F, add("Mul", {x, x})), number(2 * 0.797885F)});
    return add("Mul", {x, add("Sigmoid", {add("Mul", {x, slope})})});
  }
  if (name == "plse" || name == "stair" || name == "lhtan" || name.starts_with("normalize_channels")) {
    section.reject("activation", fmt::format("the activation `{}` is not supported", printable(name)));
  }
  if (name == "silu") {
    section.reject(
        "activation",
        "Darknet runs `silu` as relu, and other programs as swish: write `relu` if Darknet trained these weights, "
        "or else `swish`");
  }
  if (name != "relu") {
    section.reject(
        "activation",
        fmt::format("there is no activation `{}`; write `relu` if Darknet trained with this line", printable(name)));
  }
  return add("Relu", {x});
}

}  // namespace opgraft::darknet
