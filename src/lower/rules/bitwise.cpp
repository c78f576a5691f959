// The bitwise operators are Bitwise's, except that not x = -1 - x.
#include <algorithm>

#include "lower/rule.hpp"

namespace opgraft::lowering::bitwise_rule {
namespace {

Values rewrite(const Site& at) {
  if (at.is("BitwiseNot")) return {-1. - at[0]};
  std::string_view operation = at.is("BitwiseAnd") ? "and" : at.is("BitwiseOr") ? "or" : "xor";
  if (at.is("BitShift")) operation = at.word("direction", {"LEFT", "RIGHT"}) == "LEFT" ? "left" : "right";
  if (at[0].type() != DataType::int32 && at[0].type() != DataType::int64)
    refuse("TensorRT has no " + to_string(at[0].known_type()), "use int32 or int64");
  if (operation == "left" && at[0].type() == DataType::int64 && at.release().major == 8) {
    const auto is_small = [](std::int64_t shift) { return shift < 31; };
    if (at[1].constant() != nullptr && !std::ranges::all_of(at[1].ints(), is_small)) {
      refuse("TensorRT 8 has 32-bit integers only, which this shift leaves", "use TensorRT 10 or later");
    }
  }
  return {graft_broadcasting("Bitwise", at[0], at[1], {{"operation", operation}})};
}

const Registered rule({
    .name = "bitwise",
    .operators = "BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor",
    .check = if_unlisted,
    .rewrite = rewrite,
    .examples =
        {{18,
          R"((`t:int32|int64|uint8`[N,6] a, `t:int32|int64|uint8``[6]|[N,1]|` b) => (y) { y = Bitwise`And|Or|Xor`(a, b) })"},
         {18, R"((`int32|uint8|int8`[N,6] x) => (y) { y = BitwiseNot(x) })"},
         {17, R"((uint8[N,3] x) => (y) <uint8[3] n = {0,3,7}> { y = BitShift<direction = "`LEFT|RIGHT`">(x, n) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::bitwise_rule
