// The bias of a grafted product, and an activation after it, are computed before its sums leave their registers.
#include "lower/driver.hpp"

namespace opgraft::lowering::product_epilogue_rule {
namespace {

const Node* open_product(const Site& at, Value value) {
  const Node* product = at.driver().producer(value, "MatrixProduct");
  return product != nullptr && product->find("activation") == nullptr && !at.driver().is_in_body() ? product : nullptr;
}

/// The input that is a product, if the node can join it.
std::optional<std::size_t> product_input(const Site& at) {
  if (!at.is("Add")) {
    return open_product(at, at[0]) != nullptr && at.word("approximate", {"none", "tanh"}) == "none"
               ? std::optional<std::size_t>(0)
               : std::nullopt;
  }
  for (const std::size_t side : {0, 1}) {
    const Node* product = open_product(at, at[side]);
    const Value bias = at[1 - side];
    if (product == nullptr || product->inputs.size() != 2 || bias.constant() == nullptr) continue;
    if (bias.dims() == Dims{at[side].extent(-1)}) return side;
  }
  return {};
}

Finding check(const Site& at) {
  return product_input(at) ? Finding{"it joins the grafted product before it"} : Finding();
}

Values rewrite(const Site& at) {
  const std::size_t side = *product_input(at);
  const Values given = Site(at.driver(), *open_product(at, at[side]), at.opset()).inputs();
  if (at.is("Add")) return {graft("MatrixProduct", {given[0], given[1], at[1 - side]})};
  return {graft("MatrixProduct", {given[0], given[1], given.size() > 2 ? given[2] : Value()},
                {{"activation", at.is("Gelu") ? "gelu" : "relu"}})};
}

const Registered rule({
    .name = "product_epilogue",
    .operators = "Add Gelu Relu",
    .check = check,
    .rewrite = rewrite,
    .examples = {{20, R"((float[2,N,4] x, float[4,3] w) => (y, p) <float[`k:3|1`] b = {`k:1,-2,3|5`}> {
                    p = MatMul(x, w)  s = `Add(p, b)|Add(b, p)|Identity(p)`  g = `Gelu|Relu|Gelu<approximate = "tanh">`(s)  y = Add(g, b) })"}},
    .stage = Stage::own_types,
});

}  // namespace
}  // namespace opgraft::lowering::product_epilogue_rule
