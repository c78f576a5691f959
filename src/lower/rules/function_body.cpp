// ONNX defines many operators in terms of others. That definition serves where no rule knows better.
#include "graph/onnx/functions.hpp"
#include "lower/driver.hpp"
#include "lower/rule.hpp"

namespace opgraft::lowering::function_body_rule {
namespace {

Finding check(const Site& at) { return graph::has_function_body(at.node(), at.opset()) ? at.unlisted() : Finding(); }

Values rewrite(const Site& at) {
  std::vector<const graph::Fact*> facts;
  Values given;
  for (const Value input : at.inputs()) {
    facts.push_back(input ? &input.fact() : nullptr);
    if (!input) continue;
    input.known_type();
    given.push_back(input);
  }
  const std::optional<graph::FunctionBody> body = graph::function_body(at.node(), at.opset(), facts);
  if (!body) refuse(at.unlisted().reason);
  const Values computed = at.driver().inline_function(body->graph, given, body->opset);
  Values results;
  auto next = computed.begin();
  for (const std::string& output : at.node().outputs) results.push_back(output.empty() ? Value() : *next++);
  return results;
}

const Registered rule({
    .name = "function_body",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{20, R"((float[N,6] x) => (y) { y = Mish(x) })"},
         {24, R"((float[N,6] x) => (y) { y = Swish<alpha = 1.5>(x) })"},
         {17, R"((float[2,3,N,4] x) => (y) { y = MeanVarianceNormalization(x) })"},
         {18, R"((float[N,6,3] x) => (y) <int64[2] size = {7, 3}> { y = CenterCropPad<axes = [0,1]>(x, size) })"},
         {17,
          R"((float[8] x) => (y) <int64 n = {8}> { w = `Hann|Hamming|Blackman`Window<periodic = `0|1`>(n)  y = Mul(x, w) })"},
         {23,
          R"((float[2,4,N,8] q, float[2,`h:2|4`,6,8] k, float[2,`h:2|4`,6,8] v) => (y) { y = Attention<is_causal = `0|1`>(q, k, v) })"},
         {23,
          R"((float[2,2,N,8] x, float[2,N,4] c, float[2,N,4] s) => (y) { y = RotaryEmbedding<interleaved = `0|1`>(x, c, s) })"}},
    .stage = Stage::last_resort,
});

}  // namespace
}  // namespace opgraft::lowering::function_body_rule
