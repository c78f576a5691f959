// Running sums and products are Accumulate's.
#include "lower/driver.hpp"
#include "lower/rule.hpp"

namespace opgraft::lowering::cumulative_rule {
namespace {

Finding check(const Site& at) {
  return at.unlisted() | at.gap("cumsum_loop", at.is("CumSum") && !at.driver().is_in_body());
}

Values rewrite(const Site& at) {
  const Value x = at[0].type() == DataType::bfloat16 ? cast(at[0], DataType::float32) : at[0];
  return {graft("Accumulate", {x},
                {{"axis", at[1] ? x.axis(at[1].ints().at(0)) : at.axis(0)},
                 {"operation", at.is("CumSum")    ? "sum"
                               : at.is("CumProd") ? "product"
                                                  : "logsumexp"},
                 {"exclusive", at.integer("exclusive")},
                 {"reverse", at.integer("reverse")}})};
}

const Registered rule({
    .name = "cumulative",
    .operators = "CumProd CumSum LogCumSumExp",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{26,
          R"((`float|int32|int64`[N,6] x) => (y) <int64 axis = {`0|-1`}> { y = Cum`Sum|Prod`<exclusive = `0|1`, reverse = `0|1`>(x, axis) })"},
         {29, R"((float[N,6] x) => (y) { y = LogCumSumExp<axis = `k:0|-1`>(x) })",
          R"((float[N,6] x) => (y) <int64 axis = {`k:0|-1`}> { e = Exp(x)  s = CumSum(e, axis)  y = Log(s) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::cumulative_rule
