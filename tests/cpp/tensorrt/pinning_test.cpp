#include "runtime/tensorrt/pinning.hpp"

#include <array>

#include "runtime/tensorrt/node_layers.hpp"
#include "support/support.hpp"
#include "tensorrt/abi/builder.hpp"

namespace opgraft::test {
namespace {

using trt::ElementType;

TEST(NodeLayers, FollowTheParsersLog) {
  Graph graph;
  graph.nodes = {Node("Gemm", {"x", "w"}, {"a"}), Node("Sum", {"a"}, {"renamed"}), Node("Constant", {}, {"k"}),
                 Node("TopK", {"a", "k"}, {"best", "where"}), Node("If", {"c"}, {"y"})};
  trt::NodeLayerReader reader(graph);
  reader.read_log("Registering tensor: x for ONNX tensor: x", 0);
  reader.read_log("Registering layer: a for ONNX node: a", 2);
  reader.read_log("Registering tensor: a for ONNX tensor: a", 3);
  reader.read_log("Registering tensor: renamed for ONNX tensor: renamed", 3);
  reader.read_log("Registering tensor: best for ONNX tensor: best", 5);
  reader.read_log("Registering tensor: where for ONNX tensor: where", 5);
  reader.read_log("Registering tensor: inner for ONNX tensor: inner", 7);
  reader.read_log("Registering tensor: y_0 for ONNX tensor: y", 9);
  EXPECT_EQ(reader.result(), (trt::NodeLayers{{"a", {0, 3}}, {"renamed", {3, 3}}, {"best", {3, 5}}, {"y", {5, 9}}}));
}

/// One of TensorRT 8's objects, with only the methods that a test gives it.
template <class State>
struct Imitation {
  template <class Result, class... Parameters>
  void answer(const trt::Method<Result(Parameters...)>& method,
              std::type_identity_t<Result (*)(void*, Parameters...)> function) {
    slots.at(method.slot.v8) = reinterpret_cast<void*>(function);
  }
  static State& of(void* self) { return static_cast<Imitation*>(self)->state; }

  void** table = slots.data();
  State state;
  std::array<void*, 32> slots{};
  trt::Facade<Imitation> facade{this};
};

struct TensorState {
  ElementType type;
  bool is_shape = false;
};

struct LayerState {
  std::int32_t type = 0;
  std::vector<void*> inputs;
  std::vector<void*> outputs;
  std::string pins;
};

/// What pinning does to such a layer: the numbers of the outputs that get a type, then "p" for the precision.
std::string pins_of(std::int32_t type, const std::vector<TensorState>& inputs,
                    const std::vector<TensorState>& outputs) {
  using FakeTensor = Imitation<TensorState>;
  using FakeLayer = Imitation<LayerState>;
  std::deque<FakeTensor> tensors;
  const auto make = [&](const TensorState& state) {
    FakeTensor& tensor = tensors.emplace_back();
    tensor.state = state;
    tensor.answer(trt::tensor_method::type, [](void* self) { return FakeTensor::of(self).type; });
    tensor.answer(trt::tensor_method::is_shape_tensor, [](void* self) { return FakeTensor::of(self).is_shape; });
    return &tensor.facade;
  };
  FakeLayer layer;
  // An optional input that is not set.
  layer.state = {.type = type, .inputs = {nullptr}};
  for (const TensorState& input : inputs) layer.state.inputs.push_back(make(input));
  for (const TensorState& output : outputs) layer.state.outputs.push_back(make(output));
  namespace method = trt::layer_method;
  layer.answer(method::type, [](void* self) { return FakeLayer::of(self).type; });
  layer.answer(method::input_count, [](void* self) { return static_cast<int>(FakeLayer::of(self).inputs.size()); });
  layer.answer(method::output_count, [](void* self) { return static_cast<int>(FakeLayer::of(self).outputs.size()); });
  layer.answer(method::input, [](void* self, int i) { return FakeLayer::of(self).inputs.at(i); });
  layer.answer(method::output, [](void* self, int i) { return FakeLayer::of(self).outputs.at(i); });
  layer.answer(method::set_precision, [](void* self, ElementType /*type*/) { FakeLayer::of(self).pins += 'p'; });
  layer.answer(method::set_output_type,
               [](void* self, int i, ElementType /*type*/) { FakeLayer::of(self).pins += std::to_string(i); });
  const bool pinned = trt::pin_to_float32({trt::Major::v8, &layer.facade});
  EXPECT_EQ(pinned, !layer.state.pins.empty());
  return layer.state.pins;
}

TEST(Pinning, TouchesOnlyFloat32Data) {
  constexpr std::int32_t ordinary = 0;
  const TensorState single{ElementType::float32};
  const TensorState half{ElementType::float16};
  const TensorState integer{ElementType::int32};
  const TensorState scales{ElementType::float32, true};
  EXPECT_EQ(pins_of(ordinary, {single, single}, {single}), "0p");
  EXPECT_EQ(pins_of(ordinary, {integer, single}, {single}), "0");
  EXPECT_EQ(pins_of(ordinary, {single}, {single, integer}), "0");
  EXPECT_EQ(pins_of(ordinary, {half}, {single}), "0");
  EXPECT_EQ(pins_of(ordinary, {single}, {half}), "");
  EXPECT_EQ(pins_of(ordinary, {single}, {integer}), "");
  EXPECT_EQ(pins_of(ordinary, {scales}, {scales}), "");
  EXPECT_EQ(pins_of(trt::layer_type::constant.v8, {}, {single}), "");
  EXPECT_EQ(pins_of(trt::layer_type::recurrence.v8, {single}, {single}), "");
}

}  // namespace
}  // namespace opgraft::test
