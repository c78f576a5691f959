// Outside training, Dropout passes its input on and its mask is true.
#include "lower/rule.hpp"

namespace opgraft::lowering::dropout_rule {
namespace {

Finding check(const Site& at) {
  return at[2] && (at[2].constant() == nullptr || at[2].ints().at(0) != 0)
             ? at.unlisted()
             : at.gap("dropout_mask", static_cast<bool>(at.output(1))) | Finding::visit_only();
}

Values rewrite(const Site& at) {
  if (at[2] && at[2].ints().at(0) != 0) refuse("it is in training mode", "call model.eval() before exporting");
  return {at[0],
          at.output(1) ? expand(at.constant(Tensor({}, Floats{1}).cast(DataType::boolean)), shape_of(at[0])) : Value()};
}

const Registered rule({
    .name = "dropout",
    .operators = "Dropout",
    .check = check,
    .rewrite = rewrite,
    .examples = {{17, R"((float[N,4] x) => (y, mask) <float ratio = {0.3}> { y, mask = Dropout(x, ratio) })"},
                 {10, R"((float[N,4] x) => (y) { d = Dropout<ratio = 0.3>(x)  y = Relu(d) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::dropout_rule
