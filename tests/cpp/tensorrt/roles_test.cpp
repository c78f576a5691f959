// Operators with shape inputs, counted outputs, updates in place and broadcasting, on their way into real engines.
#include "opgraft/engine.hpp"
#include "opgraft/session.hpp"
#include "runtime/tensorrt/prepare.hpp"
#include "tensorrt/models.hpp"
#include "tensorrt/with_builder.hpp"

namespace opgraft::test {
namespace {

PluginPaths role_plugins() { return {build_dir() / "tests/librole_ops.so"}; }

Model acme_model(const Node& node, std::vector<ValueInfo> inputs) {
  std::vector<ValueInfo> outputs(node.outputs.begin(), node.outputs.end());
  Model model = model_of(node_in("acme", node), std::move(inputs), std::move(outputs));
  infer_shapes(model, role_plugins());
  return model;
}

Model fit_to() {
  return acme_model(Node("FitTo", {"x", "size"}, {"y"}),
                    {ValueInfo("x", DataType::float32, {"batch", 2, 4, 4}), ValueInfo("size", DataType::int64, {2})});
}

Model write_row() {
  return acme_model(Node("WriteRow", {"cache", "row", "at"}, {"y"}),
                    {ValueInfo("cache", DataType::float32, {2, 3, 4}), ValueInfo("row", DataType::float32, {2, 4}),
                     ValueInfo("at", DataType::int32, {2})});
}

TEST(Prepare, AsksForAliasingOnlyWhereItIsNeededAndKnown) {
  const auto aliases = [](const Model& model, trt::Version version) {
    return trt::prepare(model, {.plugins = role_plugins()}, version).aliases;
  };
  EXPECT_TRUE(aliases(write_row(), {10, 3, 0}));
  EXPECT_TRUE(aliases(write_row(), {11, 0, 0}));
  EXPECT_FALSE(aliases(write_row(), {10, 2, 0}));
  EXPECT_FALSE(aliases(fit_to(), {11, 0, 0}));
}

class RolesGpu : public WithBuilder {
 protected:
  /// Each feed runs three times: plainly, being recorded, and replayed. Every number here is exact in half precision.
  static void expect_as_on_cpu(const Model& model, const std::vector<Tensors>& feeds, BuildOptions options = {}) {
    options.plugins = role_plugins();
    ExecutionContext context(Engine(build_engine(model, options), {.plugins = options.plugins}));
    Session reference(model, {.runtime = Runtime::cpu, .plugins = options.plugins});
    for (const Tensors& feed : feeds) {
      const Tensors expected = reference.run(feed);
      for (int round = 0; round < 3; ++round) {
        const Tensors outputs = context.run(feed);
        for (const auto& [name, tensor] : expected) {
          EXPECT_EQ(outputs.at(name).dims(), tensor.dims()) << name;
          EXPECT_EQ(outputs.at(name).to_vector<float>(), tensor.to_vector<float>()) << name;
        }
      }
    }
  }
};

TEST_F(RolesGpu, AShapeInputIsAnInputOfTheEngine) {
  const auto feed = [](std::int64_t batch, Ints size) {
    return Tensors{{"x", ramp({batch, 2, 4, 4})}, {"size", Tensor({2}, std::move(size))}};
  };
  expect_as_on_cpu(fit_to(), {feed(1, {2, 9}), feed(3, {6, 3}), feed(3, {1, 1})},
                   {.value_ranges = {{"size", {{1, 1}, {4, 4}, {9, 9}}}}});
}

TEST_F(RolesGpu, AShapeInputIsAConstantOrFollowsFromAShape) {
  Model model = fit_to();
  model.graph.inputs.back() = ValueInfo("like", DataType::float32, {"rows", 5});
  model.graph.nodes.push_front(Node("Shape", {"like"}, {"size"}));
  model.graph.initializers.push_back({"fixed", Constant::list(Ints{3, 6})});
  model.graph.nodes.push_back(node_in("acme", Node("FitTo", {"x", "fixed"}, {"z"})));
  model.graph.outputs.emplace_back("z", DataType::float32);
  const auto feed = [](std::int64_t rows) { return Tensors{{"x", ramp({2, 2, 4, 4})}, {"like", ramp({rows, 5})}}; };
  expect_as_on_cpu(model, {feed(2), feed(7)}, {.fp16 = true});
}

TEST_F(RolesGpu, LaterLayersSeeOnlyTheCountedRows) {
  Model model = acme_model(Node("RowsAbove", {"rows"}, {"kept", "count"}, {{"threshold", 5.F}}),
                           {ValueInfo("rows", DataType::float32, {"batch", 2})});
  model.graph.nodes.push_back(Node("Concat", {"kept", "rows"}, {"both"}, {{"axis", std::int64_t{0}}}));
  model.graph.outputs.emplace_back("both", DataType::float32);
  expect_as_on_cpu(model, {{{"rows", ramp({8, 2})}}, {{"rows", ramp({2, 2})}}, {{"rows", ramp({5, 2}, 10)}}});
}

TEST_F(RolesGpu, AnUpdateLeavesOtherReadersTheOldValues) {
  Model model = write_row();
  model.graph.nodes.push_back(Node("Sub", {"y", "cache"}, {"change"}));
  model.graph.outputs.emplace_back("change", DataType::float32);
  expect_as_on_cpu(
      model,
      {{{"cache", ramp({2, 3, 4})}, {"row", ramp({2, 4}, 100)}, {"at", Tensor({2}, std::vector<std::int32_t>{2, 0})}}});
}

TEST_F(RolesGpu, DynamicExtentsBroadcast) {
  const Model model =
      acme_model(Node("Blend", {"from", "to", "weight"}, {"y"}),
                 {ValueInfo("from", DataType::float32, {"a", 3}), ValueInfo("to", DataType::float32, {"b", 1}),
                  ValueInfo("weight", DataType::float32, {3})});
  const auto feed = [](std::int64_t a, std::int64_t b) {
    return Tensors{{"from", ramp({a, 3})}, {"to", ramp({b, 1}, 7)}, {"weight", ramp({3})}};
  };
  expect_as_on_cpu(model, {feed(4, 4), feed(1, 5), feed(6, 1)});
}

}  // namespace
}  // namespace opgraft::test
