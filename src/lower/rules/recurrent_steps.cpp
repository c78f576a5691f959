// A recurrent layer is one product of all its inputs with their weights, and then Recur's steps.
#include "lower/driver.hpp"

namespace opgraft::lowering::recurrent_steps_rule {
namespace {

Finding check(const Site& at) { return at.gap("fused_product", at.driver().target().own_products) | at.unlisted(); }

std::string_view cell_of(const Site& at) {
  const Strings given = at.node().get<Strings>("activations").value_or(Strings());
  const auto repeats = [&](const Strings& usual) {
    for (std::size_t i = 0; i < given.size(); ++i) {
      if (given[i] != usual[i % usual.size()]) return false;
    }
    return true;
  };
  if (at.is("LSTM") && repeats({"Sigmoid", "Tanh", "Tanh"}) && at.integer("input_forget") == 0) return "lstm";
  if (at.is("GRU") && repeats({"Sigmoid", "Tanh"}))
    return at.integer("linear_before_reset") != 0 ? "linear_gru" : "gru";
  if (at.is("RNN") && repeats({"Tanh"})) return "tanh";
  if (at.is("RNN") && repeats({"Relu"})) return "relu";
  refuse("opgraft has it with PyTorch's activations and gates only");
}

Values rewrite(const Site& at) {
  const std::string_view cell = cell_of(at);
  const Value x = at[0];
  const Value directions = extent_of(at[2], 0);
  const Value units = extent_of(at[2], 2);
  const Value width = extent_of(at[2], 1);
  const Value extra_shape = concat({directions, Ints{3}, units});
  Value extra = at[7] ? reshape(at[7], extra_shape) : zeros(extra_shape, DataType::float32);

  const Value weights = transpose(reshape(at[1], concat({directions * width, extent_of(at[1], 2)})), {1, 0});
  Value gates = reshape(apply("MatMul", {x, weights}), concat({shape_of(x, 0, 2), directions, width}));
  if (at[3]) {
    Value fed_back = slice_between(at[3], 1, width, width * 2.);
    if (at.is("GRU")) {
      // The bias of the last gate may be reset with its product, so Recur adds that one.
      extra = reshape(fed_back, extra_shape);
      fed_back = reshape(extra * along(at.constant(Constant::list(Floats{1, 1, 0})), 1, 3), shape_of(fed_back));
    }
    gates = gates + (slice_between(at[3], 1, Ints{0}, width) + fed_back);
  }
  const Value no_state = zeros(concat({directions, extent_of(x, 1), units}), DataType::float32);
  const Value lengths = at[4] ? at[4] : expand(at.constant(Constant::scalar<std::int32_t>(INT32_MAX)), extent_of(x, 1));
  return graft_all("Recur",
                   {transpose(gates, {0, 2, 1, 3}), transpose(at[2], {0, 2, 1}), extra, lengths,
                    at[5] ? at[5] : no_state, at[6] ? at[6] : no_state},
                   {{"cell", cell},
                    {"direction", at.word("direction", {"forward", "reverse", "bidirectional"})},
                    {"clip", at.real("clip", 0)}},
                   3);
}

const Registered rule({
    .name = "recurrent_steps",
    .operators = "GRU LSTM RNN",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{17,
          R"((float[N,3,4] x, float[`d:1|1|2`,8,4] w, float[`d:1|1|2`,8,2] r, float[`d:1|1|2`,16] b, float[`d:1|1|2`,3,2] s,
                 float[`d:1|1|2`,6] p) => (y, h, c) <int32[3] n = {5,2,4}> {
           y, h, c = LSTM<hidden_size = 2, direction = "`d:forward|reverse|bidirectional`"`, clip = 1.5|`>(x, w, r`|, b|, b, n, s, s, p`) })"},
         {17,
          R"((float[N,3,4] x, float[`d:1|2`,6,4] w, float[`d:1|2`,6,2] r, float[`d:1|2`,12] b, float[`d:1|2`,3,2] s) => (y, h) <int32[3] n = {5,2,4}> {
           y, h = GRU<hidden_size = 2, direction = "`d:forward|bidirectional`", linear_before_reset = `0|1`>(x, w, r`|, b|, b, n, s`) })"},
         {17, R"((float[N,M,4] x, float[1,3,4] w, float[1,3,3] r, float[1,6] b) => (h) {
           "", h = RNN<hidden_size = 3, activations = ["`Tanh|Relu`"]>(x, w, r, b) })"}},
    .in_float32 = true,
});

}  // namespace
}  // namespace opgraft::lowering::recurrent_steps_rule
