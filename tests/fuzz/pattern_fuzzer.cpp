#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "opgraft/edits.hpp"
#include "opgraft/error.hpp"

namespace {

constexpr const char* subject = R"(<ir_version: 8, opset_import: ["": 17]>
g (float[2,3] a, float[2,3] b) => (float[2,3] y) <float two = {2}, int64[2] shape = {2, 3}> {
  s = Add(a, b)
  t = Add(s, two)
  u = Sigmoid(t)
  v = Mul(t, u)
  w = LeakyRelu<alpha = 0.5>(v)
  first, second = Split(w)
  joined = Concat<axis = 0>(second, first)
  y = Reshape(joined, shape)
})";

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace opgraft;
  static const Model original = parse_pattern(subject);
  Model model = original;
  try {
    CollapseOptions options{.target = {"acme::Fused"}};
    options.pattern = parse_pattern({reinterpret_cast<const char*>(data), size});
    if (GraphIndex(options.pattern->graph).defines("alpha")) options.lift["alpha"] = "alpha";
    collapse(model, options);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  if (checker_error(model)) std::abort();
  return 0;
}
