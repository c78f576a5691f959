// TensorRT makes integer layers of symmetric int8 pairs. Any other pair is computed as ONNX defines it:
// q = clamp(round(x / scale) + zero), and x = (q - zero) * scale.
#include <algorithm>

#include "graph/storage.hpp"
#include "lower/driver.hpp"
#include "lower/rule.hpp"
#include "lower/storage.hpp"

namespace opgraft::lowering::quantize_rule {
namespace {

bool quantizes(const Site& at) { return at.is("QuantizeLinear"); }
DataType stored_type(const Site& at) { return quantizes(at) ? at.output().type() : at[0].type(); }

bool is_zero(std::int64_t value) { return value == 0; }

/// For the types below 8 bits, and the 8-bit floats.
bool takes_small_type(const Site& at) {
  if (at.release().major < 10 || stored_type(at) == graph::uint4) return false;
  if (stored_type(at) != graph::int4) return true;
  const auto zeros = at[2].constant() != nullptr ? graph::unpacked(*at[2].constant()) : std::nullopt;
  return at.integer("block_size") > 0 && at.driver().target().opset >= 21 &&
         (!zeros || std::ranges::all_of(zeros->values<float>(), is_zero));
}

bool is_native(const Site& at) {
  if (stored_type(at) > DataType::bfloat16) return takes_small_type(at);
  const auto is_positive = [](float value) { return value > 0; };
  return stored_type(at) == DataType::int8 && at.integer("block_size") == 0 &&
         (quantizes(at) || at.integer("output_dtype") == 0) && at.integer("precision") == 0 &&
         at[1].constant() != nullptr && std::ranges::all_of(at[1].floats(), is_positive) &&
         (at[1].type() == DataType::float32 || at.driver().target().opset >= 19) &&
         (!at[2] || (at[2].constant() != nullptr && std::ranges::all_of(at[2].ints(), is_zero))) &&
         (quantizes(at) ? at[0].type() == at[1].type() : !at.driver().twin_of(at[0]));
}

bool is_per_axis(const Site& at) { return !at[1].is_static() || element_count(at[1].dims()) != 1; }

Finding check(const Site& at) {
  if (!is_native(at)) return at.gap("quantize_form");
  return at.gap("quantized_weights", !quantizes(at) && at[0].constant() != nullptr) |
         at.gap("quantize_defaults", !at[2] || (is_per_axis(at) && !at.has("axis"))) | Finding::visit_only();
}

Value in_float32(const Site& at, Value given) {
  const auto unpacked = given.constant() != nullptr ? graph::unpacked(*given.constant()) : std::nullopt;
  if (unpacked) return at.constant(*unpacked);
  if (given.type() > DataType::bfloat16) range_of(given.type());
  return cast(given, DataType::float32);
}

/// A scale or a zero point, in float32 and shaped to broadcast with the data.
Value parameter(const Site& at, Value given) {
  const Value values = in_float32(at, given);
  if (const std::int64_t block = at.integer("block_size"); block > 0) {
    return gather(values, iota(extent_of(at[0], at.axis(1))) / static_cast<double>(block), at.axis(1));
  }
  return is_per_axis(at) ? along(values, at.axis(1), at[0].rank()) : reshape(values, Ints());
}

Values keep(const Site& at) {
  Node node = at.node();
  node.inputs.resize(3);
  if (quantizes(at) && stored_type(at) == DataType::int8) node.erase("output_dtype");
  if (!at[2] && stored_type(at) == DataType::int8)
    node.inputs[2] = at.constant(Tensor(DataType::int8, at[1].dims())).name();
  if (node.inputs[2].empty()) node.inputs.pop_back();
  if (stored_type(at) == DataType::int8 && is_per_axis(at)) node.set("axis", at.axis(1));
  if (at.gap("quantized_weights", !quantizes(at) && at[0].constant() != nullptr)) {
    Node requantize("QuantizeLinear", node.inputs, {}, node.attributes);
    requantize.inputs[0] = (cast(at[0], DataType::float32) * parameter(at, at[1])).name();
    node.inputs[0] = at.driver().keep(std::move(requantize)).front().name();
  }
  return at.driver().keep(std::move(node));
}

Values rewrite(const Site& at) {
  if (is_native(at)) return keep(at);
  const Value x = in_float32(at, at[0]);
  if (!quantizes(at)) return {(at[2] ? x - parameter(at, at[2]) : x) * parameter(at, at[1])};
  const auto [least, most] = range_of(stored_type(at));
  const Value steps = apply("Round", {x / parameter(at, at[1])});
  return {narrow(apply("Clip", {at[2] ? steps + parameter(at, at[2]) : steps, least, most}), stored_type(at))};
}

const Registered rule({
    .name = "quantize",
    .operators = "DequantizeLinear QuantizeLinear",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{17,
          R"((float[1,3,N,4] x) => (y) <float s = {0.015625}, `k:uint8|int8|int8` z = {`k:100|-5|0`}> { q = QuantizeLinear(x, s, z)  y = DequantizeLinear(q, s, z) })"},
         {17,
          R"((float[2,3,4,4] x) => (y) <float[3] s = {0.03125,0.25,0.5}, `k:uint8|int8`[3] z = {`k:1,2,3|0,0,0`}> { q = QuantizeLinear(x, s, z)  y = DequantizeLinear(q, s, z) })"},
         {17,
          R"((float[1,2,N,4] x) => (y) <int8[2,2,1,1] w = {1,-20,100,7}, float[2] s = {0.25,0.5}, float t = {0.03125}, int8 z = {0}> {
           q = QuantizeLinear(x, t, z)  d = DequantizeLinear(q, t, z)  k = DequantizeLinear<axis = 0>(w, s)  y = Conv<kernel_shape = [1,1]>(d, k) })"},
         {21,
          R"((int8[2,4] x) => (y) <float[2,2] s = {0.25,0.5,1,2}> { y = DequantizeLinear<block_size = 2>(x, s) })"}},
    .stage = Stage::own_types,
});

}  // namespace
}  // namespace opgraft::lowering::quantize_rule
