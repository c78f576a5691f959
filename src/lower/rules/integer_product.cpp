// Products of 8-bit integers are exact in floats, also in those of 10 bits that tensor cores multiply, while the sums
// stay below 2^24.
#include "lower/driver.hpp"
#include "lower/rule.hpp"
#include "lower/storage.hpp"

namespace opgraft::lowering::integer_product_rule {
namespace {

Value centred(Value x, Value zero, std::int64_t axis) {
  const Value values = cast(x, DataType::float32);
  if (!zero) return values;
  const Value offset = cast(zero, DataType::float32);
  return values - (zero.rank() == 1 ? along(offset, x.axis(axis), x.rank()) : offset);
}

Values rewrite(const Site& at) {
  const bool is_scaled = at.node().op_type.starts_with("QLinear");
  const bool is_conv = at.is("ConvInteger") || at.is("QLinearConv");
  const Value left = centred(at[0], at[2], is_conv ? 1 : -2);
  const Value right = centred(at[is_scaled ? 3 : 1], at[is_scaled ? 5 : 3], is_conv ? 0 : -1);
  Node node(is_conv ? "Conv" : "MatMul", {left.name(), right.name()}, {}, at.node().attributes);
  // Some of TensorRT's convolutions transform their operands, and so are not exact.
  Value sums = apply("Round", {at.driver().add(std::move(node), 1).front()});
  if (!is_scaled) return {sums};

  const auto spread = [&](Value given, std::int64_t axis) {
    const Value values = cast(given, DataType::float32);
    return given.rank() == 1 ? along(values, sums.axis(axis), sums.rank()) : values;
  };
  if (at[8]) sums = sums + spread(at[8], 1);
  const Value scale = spread(at[1], -2) * spread(at[4], is_conv ? 1 : -1) / spread(at[6], -2);
  const auto [least, most] = range_of(at[7].type());
  return {narrow(apply("Clip", {apply("Round", {sums * scale}) + spread(at[7], -2), least, most}), at[7].type())};
}

const Registered rule({
    .name = "integer_product",
    .operators = "ConvInteger MatMulInteger QLinearConv QLinearMatMul",
    .check = if_unlisted,
    .rewrite = rewrite,
    .examples =
        {{17, R"((uint8[N,8] a, `uint8|int8`[8,3] b) => (y) <uint8 z = {7}> { y = MatMulInteger(a, b`, z|`) })"},
         {17,
          R"((uint8[1,2,N,5] x) => (y) <uint8[2,2,2,1] w = {1,200,3,40,5,6,70,8}, uint8 z = {9}> { y = ConvInteger<pads = [1,0,1,0]>(x, w, z, z) })"},
         {17,
          R"((uint8[N,8] a, uint8[8,3] b) => (y) <float s = {0.0625}, float t = {2}, uint8 z = {120}> { y = QLinearMatMul(a, s, z, b, s, z, t, z) })"},
         {17,
          R"((uint8[1,1,N,5] x) => (y) <uint8[2,1,2,1] w = {1,200,3,40}, float s = {0.0625}, float[2] ws = {0.03125,0.0625}, float t = {0.5}, uint8 z = {120}, int32[2] b = {50,-900}> {
           y = QLinearConv(x, s, z, w, ws, z, t, z, b) })"}},
    .stage = Stage::own_types,
    .in_float32 = true,
});

}  // namespace
}  // namespace opgraft::lowering::integer_product_rule
