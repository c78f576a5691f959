// ONNX Runtime's dynamic quantisation writes, for y = product(x, w):
//
//   q, scale, zero = DynamicQuantizeLinear(x)
//   y = Cast(productInteger(q, w_q, zero, w_zero)) * (scale * w_scale)
//
// TensorRT has no such layers, and its own float ones are faster than any imitation.
#include "lower/float_form.hpp"

#include <algorithm>

#include "graph/names.hpp"

namespace opgraft::lowering {
namespace {

/// (elements - zero) * scale, where each of the two has one element or one for each position on `axis`.
std::optional<Constant> dequantized(const Constant& elements, const Constant* zero, const Constant& scale,
                                    std::size_t axis) {
  const Dims& dims = elements.dims();
  if (axis >= dims.size() || elements.size() == 0) return {};
  const Floats scales = scale.floats();
  const Floats offsets = zero != nullptr ? zero->floats() : Floats{0};
  const auto channels = static_cast<std::size_t>(dims[axis]);
  const auto fits = [&](const Floats& values) { return values.size() == 1 || values.size() == channels; };
  if (!fits(scales) || !fits(offsets)) return {};
  const std::size_t run = element_count({dims.begin() + static_cast<std::ptrdiff_t>(axis) + 1, dims.end()});
  Floats values = elements.floats();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t channel = i / run % channels;
    values[i] = (values[i] - offsets[channel % offsets.size()]) * scales[channel % scales.size()];
  }
  return Tensor(dims, std::move(values)).cast(scale.type());
}

class FloatProducts {
 public:
  FloatProducts(Graph& graph, graph::NamePool& names) : graph_(&graph), index_(graph), names_(&names) {}

  /// The node that can stand in the place of `last`, the Mul that ends such a product.
  std::optional<Node> replacement(const Node& last) {
    if (last.is("DequantizeLinear")) {
      const Node* source = quantizer(last.input(0), last.input(2));
      if (source == nullptr || source->outputs[1] != last.input(1)) return {};
      return named_as(last, Node("Identity", {source->input(0)}, last.outputs));
    }
    for (const std::size_t side : {0, 1}) {
      const Node* cast = producer(last.input(side), "Cast");
      const Node* scales = producer(last.input(1 - side), "Mul");
      if (!last.is("Mul") || cast == nullptr || scales == nullptr) continue;
      const Node* product = index_.producer(cast->input(0));
      if (product == nullptr || !(product->is("ConvInteger") || product->is("MatMulInteger"))) continue;
      for (const std::size_t first : {0, 1}) {
        const auto left = float_operand(*product, 0, scales->input(first));
        const auto right = left ? float_operand(*product, 1, scales->input(1 - first)) : std::nullopt;
        if (!right) continue;
        const char* op_type = product->is("ConvInteger") ? "Conv" : "MatMul";
        return named_as(*product, Node(op_type, {*left, *right}, last.outputs, product->attributes));
      }
    }
    return {};
  }

 private:
  static Node named_as(const Node& original, Node node) {
    node.name = original.name.empty() ? original.outputs.at(0) : original.name;
    node.extras = original.extras;
    return node;
  }

  const Node* producer(const std::string& name, std::string_view op_type) const {
    const Node* node = index_.producer(name);
    return node != nullptr && node->is(op_type) ? node : nullptr;
  }

  const Node* quantizer(const std::string& elements, const std::string& zero) const {
    const Node* node = producer(elements, "DynamicQuantizeLinear");
    return node != nullptr && node->outputs.size() == 3 && node->outputs[2] == zero ? node : nullptr;
  }

  std::optional<std::string> float_operand(const Node& product, std::size_t side, const std::string& scale) {
    const std::string& zero = product.input(side + 2);
    if (const Node* source = quantizer(product.input(side), zero)) {
      return source->outputs[1] == scale ? std::optional(source->input(0)) : std::nullopt;
    }
    const Constant* elements = index_.constant(product.input(side));
    const Constant* factor = index_.constant(scale);
    if (elements == nullptr || factor == nullptr || (!zero.empty() && index_.constant(zero) == nullptr)) return {};
    if (side == 0 && factor->size() != 1) return {};
    const std::size_t axis = product.is("ConvInteger") || side == 0 ? 0 : elements->dims().size() - 1;
    const auto weights = dequantized(*elements, index_.constant(zero), *factor, axis);
    if (!weights) return {};
    return graph_->initializers.emplace_back(Initializer{names_->take(product.input(side) + "_float"), *weights}).name;
  }

  Graph* graph_;
  GraphIndex index_;
  graph::NamePool* names_;
};

bool has_quantizer(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) { return node.is("DynamicQuantizeLinear"); });
}

}  // namespace

std::unordered_set<std::string> undo_dynamic_quantization(Model& model) {
  std::unordered_set<std::string> replaced;
  std::optional<graph::NamePool> names;
  graph::for_each_graph(model.graph, [&](Graph& graph) {
    if (!has_quantizer(graph)) return;
    if (!names) names = graph::NamePool::of_values(model.graph);
    FloatProducts products(graph, *names);
    for (Node& node : graph.nodes) {
      std::optional<Node> replacement = products.replacement(node);
      if (!replacement) continue;
      replaced.insert(replacement->name);
      node = std::move(*replacement);
    }
  });
  if (!replaced.empty()) clean_up(model);
  return replaced;
}

}  // namespace opgraft::lowering
