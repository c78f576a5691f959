#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "opgraft/edits.hpp"
#include "opgraft/error.hpp"
#include "opgraft/lower.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace opgraft;
  // Integers, so that every equation is rewritten.
  static const Model original = parse_pattern(R"(<ir_version: 8, opset_import: ["": 17]>
    g (int32[2,2,2] a, int32[2,2] b) => (y) { y = Einsum<equation = "">(a, b) })");
  Model model = original;
  model.graph.nodes.front().set("equation", std::string(reinterpret_cast<const char*>(data), size));
  try {
    // Half precision reads the equation too, for the length of its sums.
    Model half = model;
    for (ValueInfo& input : half.graph.inputs) input.type = DataType::float32;
    to_fp16(half);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): lowering may take what that refused
  }
  try {
    lower(model, {"10.3"});
  } catch (const Error&) {
    return 0;
  }
  if (judge(model, {"10.3"}).count(Verdict::refused) != 0) std::abort();
  return 0;
}
