// Where TensorRT moves or compares numbers but not truth values, it can do the same with 0 and 1.
#include "lower/rule.hpp"
#include "lower/whitelist.hpp"

namespace opgraft::lowering::boolean_data_rule {
namespace {

Finding check(const Site& at) { return data_of(at).type() == DataType::boolean ? at.unlisted() : Finding(); }

Values rewrite(const Site& at) {
  Values inputs = at.inputs();
  for (std::size_t i = at.is("Where") ? 1 : 0; i < inputs.size(); ++i) {
    if (inputs[i].type() == DataType::boolean) inputs[i] = cast(inputs[i], DataType::int32);
  }
  // The results are cast back to what the node gives. A sum of truth values is true if any is.
  return at.again(inputs);
}

const Registered rule({
    .name = "boolean_data",
    .operators = "DepthToSpace Equal OneHot Pad ReduceMax ReduceMin ScatterElements ScatterND SpaceToDepth Trilu Where",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{17, R"((bool[N,6] a, bool[6] b) => (y) { y = Equal(a, b) })"},
         {20,
          R"((bool[N,3] x) => (y) <int64[1] axes = {`0|1`}> { y = `ReduceMax|ReduceMin`<keepdims = `0|1`>(x, axes) })"},
         {17, R"((bool[N,6] x) => (y) { y = Trilu<upper = `0|1`>(x) })"},
         {17, R"((bool[4,3] x, bool[2,3] u) => (y) <int64[2,1] i = {3, 0}> { y = ScatterND(x, i, u) })"}},
    .stage = Stage::storage,
});

}  // namespace
}  // namespace opgraft::lowering::boolean_data_rule
