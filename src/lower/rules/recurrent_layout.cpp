// With layout 1 the batch comes first in the input, the states and the outputs.
#include "lower/rule.hpp"

namespace opgraft::lowering::recurrent_layout_rule {
namespace {

Finding check(const Site& at) { return at.gap("recurrent_layout", at.integer("layout") == 1); }

Values rewrite(const Site& at) {
  Values inputs = at.inputs();
  for (const std::size_t i : {0, 5, 6}) {
    if (at[i]) inputs[i] = transpose(at[i], {1, 0, 2});
  }
  Values outputs = at.again(inputs, {}, {"layout"});
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i]) outputs[i] = transpose(outputs[i], i == 0 ? Ints{2, 0, 1, 3} : Ints{1, 0, 2});
  }
  return outputs;
}

const Registered rule({
    .name = "recurrent_layout",
    .operators = "GRU LSTM RNN",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{17,
          R"((float[3,N,4] x, float[1,`k:2|6|8`,4] w, float[1,`k:2|6|8`,2] r) => (y, h) { y, h = `k:RNN|GRU|LSTM`<hidden_size = 2, layout = 1>(x, w, r) })",
          R"((float[3,N,4] x, float[1,`k:2|6|8`,4] w, float[1,`k:2|6|8`,2] r) => (y, h) { t = Transpose<perm = [1,0,2]>(x)
                    a, b = `k:RNN|GRU|LSTM`<hidden_size = 2>(t, w, r)  y = Transpose<perm = [2,0,1,3]>(a)  h = Transpose<perm = [1,0,2]>(b) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::recurrent_layout_rule
