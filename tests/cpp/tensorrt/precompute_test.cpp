#include "runtime/tensorrt/precompute.hpp"

#include <algorithm>

#include "opgraft/edits.hpp"
#include "opgraft/session.hpp"
#include "tensorrt/models.hpp"

namespace opgraft::test {
namespace {

Model with_constants_precomputed(const std::string& graph) {
  Model model = parse_pattern(R"(<ir_version: 8, opset_import: ["" : 17]> m )" + graph);
  tidy(model);
  trt::precompute_constants(model);
  return model;
}

Strings operators_of(const Model& model) {
  Strings names;
  for (const Node& node : model.graph.nodes) names.push_back(node.op_type);
  return names;
}

TEST(Precompute, LeavesOnlyWhatReadsAnInput) {
  const Model model =
      with_constants_precomputed(R"((float[3] x) => (float[3] y) <float[3] k = {1,2,3}, int64 axis = {0}> {
    sums = CumSum(k, axis)  squares = Mul(sums, sums)  part = Add(x, squares)  y = Sub(part, sums) })");
  EXPECT_EQ(operators_of(model), (Strings{"Add", "Sub"}));
  EXPECT_EQ(Constant(Session(model).run({{"x", Tensor({3}, Floats{10, 20, 30})}}).at("y")).floats(),
            (Floats{10, 26, 60}));
}

TEST(Precompute, KeepsWhatAConstantCouldNotStandFor) {
  for (const auto& [nodes, kept] : std::map<std::string, std::string>{
           {"c = RandomUniformLike(k)", "RandomUniformLike"},
           {"q = QuantizeLinear(k, k, none)  c = DequantizeLinear(q, k, none)", "DequantizeLinear"},
           {"z = Sub(k, k)  c = Div(k, z)", "Div"},
           {"c = Expand(k, many)", "Expand"}}) {
    const Model model = with_constants_precomputed(
        "(float[1] x) => (y) <float k = {2}, int8 none = {0}, int64[1] many = {9000000}> { " + nodes +
        "  y = Add(x, c) }");
    EXPECT_EQ(std::ranges::count(operators_of(model), kept), 1) << nodes;
  }
}

}  // namespace
}  // namespace opgraft::test
