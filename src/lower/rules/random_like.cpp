// Random numbers in the shape of a constant need only that shape.
#include "lower/driver.hpp"

namespace opgraft::lowering::random_like_rule {
namespace {

Finding check(const Site& at) { return at.gap("random_like", at[0].constant() != nullptr); }

Values rewrite(const Site& at) {
  Node node = at.node();
  node.op_type = at.is("RandomNormalLike") ? "RandomNormal" : "RandomUniform";
  node.inputs.clear();
  node.set("shape", at[0].dims());
  node.set("dtype", static_cast<std::int64_t>(at.output().known_type()));
  return at.driver().add(std::move(node), 1);
}

const Registered rule({
    .name = "random_like",
    .operators = "RandomNormalLike RandomUniformLike",
    .check = check,
    .rewrite = rewrite,
    .examples = {{17, R"((float[N,3] x) => (y) <float[3] bias = {1, 2, 3}> {
        noise = `RandomNormalLike<mean = 4.0, scale = 1e-9|RandomUniformLike<low = 2.0, high = 2.000001`, seed = 5.0>(bias)  y = Add(x, noise) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::random_like_rule
