#include "vision/convert/tail_builder.hpp"

#include <numeric>

namespace opgraft::conversion {
namespace {

Model& at_opset_11(Model& model) {
  upgrade_opset(model, 11);
  return model;
}

}  // namespace

TailBuilder::TailBuilder(Model& model) : GraphBuilder(at_opset_11(model)) {}

std::string TailBuilder::counting(int count) {
  Floats numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0.F);
  return floats({count}, std::move(numbers));
}

std::string TailBuilder::cast(const std::string& value, DataType type) {
  return add("Cast", {value}, {{"to", static_cast<std::int64_t>(type)}});
}

std::string TailBuilder::reshape(const std::string& value, Ints shape) {
  return add("Reshape", {value, ints(std::move(shape))});
}

std::string TailBuilder::unsqueeze(const std::string& value, std::int64_t axis) {
  return model().opset() >= 13 ? add("Unsqueeze", {value, ints({axis})})
                               : add("Unsqueeze", {value}, {{"axes", Ints{axis}}});
}

std::string TailBuilder::transpose(const std::string& value, Ints order) {
  return add("Transpose", {value}, {{"perm", std::move(order)}});
}

std::string TailBuilder::slice(const std::string& value, std::int64_t axis, std::int64_t begin, std::int64_t end) {
  return add("Slice", {value, ints({begin}), ints({end}), ints({axis})});
}

std::string TailBuilder::concat(Strings values, std::int64_t axis) {
  return values.size() == 1 ? values.front() : add("Concat", std::move(values), {{"axis", axis}});
}

std::string TailBuilder::gather(const std::string& value, std::int64_t axis, Ints positions) {
  return add("Gather", {value, ints(std::move(positions))}, {{"axis", axis}});
}

std::string TailBuilder::sum(const std::string& value, std::int64_t axis) {
  return model().opset() >= 13 ? add("ReduceSum", {value, ints({axis})})
                               : add("ReduceSum", {value}, {{"axes", Ints{axis}}});
}

void TailBuilder::batch_output(const std::string& value, std::string_view name, DataType type, const Ints& other_axes) {
  Dimensions shape{model().graph.required_inputs().front().shape->front()};
  shape.insert(shape.end(), other_axes.begin(), other_axes.end());
  ValueInfo& declared = output(value, name);
  declared.type = type;
  declared.shape = std::move(shape);
}

std::string rows_per_image(TailBuilder& graph, const std::string& images, const std::string& detections, int count) {
  Floats padding;
  for (int row = 0; row < count; ++row) padding.insert(padding.end(), {0, 0, 0, 0, 0, -1});
  const std::string rows = graph.concat({detections, graph.floats({count, 6}, std::move(padding))}, 0);
  const std::string owners =
      graph.reshape(graph.concat({images, graph.floats({count, 1}, Floats(count, -1))}, 0), {-1});

  const auto integer = [&](std::int64_t value) { return graph.constant(Tensor(Dims(), Ints{value})); };
  const std::string input_shape = graph.add("Shape", {graph.model().graph.required_inputs().front().name});
  const std::string numbers =
      graph.add("Range", {integer(0), graph.add("Gather", {input_shape, integer(0)}), integer(1)});
  const std::string image = graph.reshape(graph.cast(numbers, DataType::float32), {-1, 1});

  // An image ranks its own rows by score, then the padding, and never gets as far as another image's rows.
  // In numbers, since TensorRT 8.5 has no truth values in a list whose length depends on the data.
  const std::string apart = graph.add("Abs", {graph.add("Sub", {owners, image})});
  const std::string is_own = graph.add("Relu", {graph.add("Sub", {graph.scalar(1), apart})});
  const std::string is_padding = graph.add("Relu", {graph.add("Neg", {owners})});
  const std::string others =
      graph.add("Mul", {graph.add("Sub", {graph.scalar(1), is_own}), graph.add("Sub", {is_padding, graph.scalar(2)})});
  const std::string scores = graph.reshape(graph.slice(rows, 1, 4, 5), {-1});
  const std::string ranks = graph.add("Add", {graph.add("Mul", {is_own, scores}), others});
  const std::string order = graph.unique_name("order");
  graph.add(Node("TopK", {ranks, graph.ints({count})}, {graph.unique_name("ranks"), order}));
  return graph.add("Gather", {rows, order});
}

}  // namespace opgraft::conversion
