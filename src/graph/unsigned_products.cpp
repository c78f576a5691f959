#include "graph/unsigned_products.hpp"

#include "graph/inference.hpp"
#include "graph/names.hpp"

namespace opgraft::graph {
namespace {

constexpr std::int32_t middle = 128;

bool is_scaled(const Node& node) { return node.is("QLinearConv") || node.is("QLinearMatMul"); }
bool is_integer_product(const Node& node) {
  return is_scaled(node) || node.is("ConvInteger") || node.is("MatMulInteger");
}

/// Writes one graph's nodes again.
class Shifter {
 public:
  Shifter(Graph& graph, const Rules& rules, NamePool& names, const Inference* outer = nullptr)
      : graph_(&graph), rules_(&rules), names_(&names), facts_(graph, rules, outer) {}

  void run() {
    for (Node& node : std::exchange(graph_->nodes, {})) {
      facts_.visit(node);
      for (Attribute& attribute : node.attributes) {
        for (Graph& body : attribute.graphs) Shifter(body, *rules_, *names_, &facts_).run();
      }
      if (is_integer_product(node)) {
        write_product(std::move(node));
      } else {
        graph_->nodes.push_back(std::move(node));
      }
    }
  }

 private:
  bool is_signed(const std::string& value) const { return facts_[value].info.type == DataType::int8; }
  std::string new_name() { return names_->take("unsigned"); }

  std::string add(const char* op_type, Strings inputs, std::string output, std::vector<Attribute> attributes = {}) {
    return graph_->nodes.emplace_back(op_type, std::move(inputs), Strings{std::move(output)}, std::move(attributes))
        .outputs.front();
  }
  std::string constant(Constant value) { return add("Constant", {}, new_name(), {{"value", std::move(value)}}); }
  std::string cast(const std::string& value, DataType type, std::string output) {
    return add("Cast", {value}, std::move(output), {{"to", static_cast<std::int64_t>(type)}});
  }

  std::string shift(const std::string& value, DataType type, std::string output) {
    const std::string step = constant(Constant::scalar(type == DataType::uint8 ? middle : -middle));
    return cast(add("Add", {cast(value, DataType::int32, new_name()), step}, new_name()), type, std::move(output));
  }
  void raise(std::string& value) { value = shift(value, DataType::uint8, new_name()); }

  void raise_operand(std::string& operand, std::string& zero) {
    // After one of ONNX Runtime's own operators, only the zero point's type is known.
    if (!is_signed(operand) && !is_signed(zero)) return;
    if (zero.empty()) zero = constant(Constant::scalar(std::int8_t{0}));
    raise(operand);
    raise(zero);
  }

  void write_product(Node node) {
    const bool scaled = is_scaled(node);
    Strings& inputs = node.inputs;
    inputs.resize(std::max<std::size_t>(inputs.size(), scaled ? 8 : 4));
    raise_operand(inputs[0], inputs[2]);
    raise_operand(inputs[scaled ? 3 : 1], inputs[scaled ? 5 : 3]);
    if (!scaled || !is_signed(inputs[7])) {
      graph_->nodes.push_back(std::move(node));
      return;
    }
    raise(inputs[7]);
    std::string result = std::exchange(node.outputs.at(0), new_name());
    shift(graph_->nodes.emplace_back(std::move(node)).outputs.front(), DataType::int8, std::move(result));
  }

  Graph* graph_;
  const Rules* rules_;
  NamePool* names_;
  Inference facts_;
};

}  // namespace

std::optional<Model> with_unsigned_products(const Model& original, const PluginPaths& plugins) {
  if (!any_node(original, is_integer_product)) return std::nullopt;
  Model model = original;
  const Rules rules(model, plugins);
  NamePool names = NamePool::of_values(model.graph);
  Shifter(model.graph, rules, names).run();
  return model;
}

}  // namespace opgraft::graph
