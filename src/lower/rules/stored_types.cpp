// An operator on 8-bit or 16-bit integers is the same operator on int32, with the result cut to size. One on float64,
// or on bfloat16 in TensorRT 8, is computed in float32.
#include <algorithm>

#include "lower/driver.hpp"
#include "lower/rule.hpp"
#include "lower/storage.hpp"

namespace opgraft::lowering::stored_types_rule {
namespace {

DataType stored_type(const Site& at) {
  for (const Strings* names : {&at.node().inputs, &at.node().outputs}) {
    for (const std::string& name : *names) {
      const DataType type = at.driver().value(name).type();
      if (computed_as(type, at.release()) != type) return type;
    }
  }
  return DataType::undefined;
}

Finding check(const Site& at) {
  const DataType type = stored_type(at);
  if (type == DataType::undefined || at.is_one_of({"If", "Loop", "Scan"})) return {};
  const bool reads_bytes = at.is("Cast") && at[0].type() == DataType::uint8 && at[0].constant() == nullptr &&
                           !at.driver().twin_of(at[0]) &&
                           (at.output().type() == DataType::float32 || at.output().type() == DataType::float16);
  if (reads_bytes) return Finding::visit_only();
  return {"TensorRT " + at.release().text() + " does not compute in " + to_string(type)};
}

bool may_overflow(const Site& at) {
  return at.is_one_of({"Abs", "Add", "BitShift", "BitwiseNot", "Cast", "CastLike", "CumSum", "Div", "Einsum", "MatMul",
                       "Mul", "Neg", "Pow", "ReduceProd", "ReduceSum", "ScatterElements", "ScatterND", "Sub", "Sum"});
}

Values rewrite(const Site& at) {
  if (check(at).is_native) return at.driver().keep(at.node());
  Node node = at.node();
  for (std::string& input : node.inputs) input = widen(at.driver().value(input)).name();
  // ONNX pools 8-bit integers, but not int32.
  if (at.is("MaxPool")) node.inputs[0] = cast(at.driver().value(node.inputs[0]), DataType::float32).name();
  for (const char* name : {"to", "dtype", "output_datatype"}) {
    if (at.has(name))
      node.set(name, static_cast<std::int64_t>(computed_as(static_cast<DataType>(at.integer(name)), at.release())));
  }
  if (const auto filler = node.get<Constant>("value")) {
    node.set("value", Constant(filler->tensor().cast(computed_as(filler->type(), at.release()))));
  }
  const Value first = at.driver().value(node.input(0));
  const bool changes_nothing = at.is("Cast") && node.get<std::int64_t>("to") == static_cast<std::int64_t>(first.type());
  Values results = changes_nothing ? Values{first} : at.driver().add_again(std::move(node), at.opset());
  for (std::size_t i = 0; i < results.size(); ++i) {
    const DataType type = at.output(i).type();
    if (computed_as(type, at.release()) == type) continue;
    results[i] = narrow(may_overflow(at) && !graph::is_floating(type) ? wrap(results[i], type) : results[i], type);
  }
  return results;
}

const Registered rule({
    .name = "stored_types",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{17, R"((`t:uint8|int8`[N,6] a, `t:uint8|int8`[6] b) => (y) { y = `Add|Sub|Mul|Max|Less|Equal`(a, b) })"},
         {17, R"((uint8[1,N,6,3] x) => (y) { t = Transpose<perm = [0,3,1,2]>(x)  y = Cast<to = 1>(t) })"},
         {17, R"((uint8[N,6] x) => (y) { y = Cast<to = `1|10|6|9`>(x) })"},
         {17,
          R"((int32[N,6] x) => (y) <int32 k = {12345}> { m = Mul(x, k)  n = Cast<to = `2|3|4|5`>(m)  y = Cast<to = 6>(n) })"},
         {17,
          R"((float[N,6] x) => (y) <double k = {0.1}> { d = Cast<to = 11>(x)  m = Mul(d, k)  y = Cast<to = 1>(m) })"},
         {17, R"((double[N,6] x) => (y) { y = Sigmoid(x) })"}},
    .stage = Stage::storage,
});

}  // namespace
}  // namespace opgraft::lowering::stored_types_rule
