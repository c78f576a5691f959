// Pooling that TensorRT's layer lacks, or ends differently, is Pool's.
#include <algorithm>

#include "lower/rule.hpp"

namespace opgraft::lowering::pool_rule {
namespace {

constexpr std::int64_t largest_window = 100'000;

Ints kernel_of(const Site& at) { return at.node().get<Ints>("kernel_shape").value_or(Ints()); }

/// With ceil_mode, a last window may begin in the padding, which ONNX drops, or reach past it, which it does not count.
bool ends_differently(const Site& at, const Ints& kernel) {
  if (at.integer("ceil_mode") == 0) return false;
  const auto axes = std::ssize(kernel);
  const Ints strides = at.list("strides", axes, 1);
  const Ints pads = at.list("pads", 2 * axes, 0);
  for (std::int64_t i = 0; i < axes; ++i) {
    if (strides[i] > 1 && at.integer("count_include_pad") != 0) return true;
    if (pads[i + axes] + strides[i] > kernel[i]) return true;
  }
  return at.word("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}) != "NOTSET";
}

bool has_unusual_window(const Site& at, const Ints& kernel) {
  const Ints pads = at.list("pads", 2 * std::ssize(kernel), 0);
  for (std::size_t i = 0; i < pads.size(); ++i) {
    if (pads[i] >= kernel[i % kernel.size()]) return true;
  }
  return kernel.size() > 3 || static_cast<std::int64_t>(element_count(kernel)) >= largest_window;
}

Finding check(const Site& at) {
  const Ints kernel = kernel_of(at);
  return at.gap("pool_indices", static_cast<bool>(at.output(1))) | at.unlisted() |
         at.gap("pool_ceil", ends_differently(at, kernel)) | at.gap("pool_window", has_unusual_window(at, kernel));
}

Values rewrite(const Site& at) {
  const Ints kernel = kernel_of(at);
  const auto axes = std::ssize(kernel);
  if (axes > 3) refuse("opgraft pools over three axes at most");
  const Value x = at[0].type() == DataType::bfloat16 ? cast(at[0], DataType::float32) : at[0];
  return graft_all("Pool", {x},
                   {{"operation", at.is("MaxPool")  ? "max"
                                  : at.is("LpPool") ? "lp"
                                                    : "average"},
                    {"kernel_shape", kernel},
                    {"strides", at.list("strides", axes, 1)},
                    {"dilations", at.list("dilations", axes, 1)},
                    {"pads", at.list("pads", 2 * axes, 0)},
                    {"auto_pad", at.word("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"})},
                    {"ceil_mode", at.integer("ceil_mode")},
                    {"count_include_pad", at.integer("count_include_pad")},
                    {"p", at.integer("p", 2)},
                    {"storage_order", at.integer("storage_order")},
                    {"with_indices", static_cast<bool>(at.output(1))}},
                   at.node().outputs.size());
}

const Registered rule({
    .name = "pool",
    .operators = "AveragePool LpPool MaxPool",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{22,
          R"((float[2,3,N,M] x) => (y) { y = `Max|Average|Lp`Pool<kernel_shape = [2,2], dilations = [2,1], strides = [`1|2`,2], pads = [1,0,0,1]>(x) })"},
         {22,
          R"((float[2,3,N,M] x) => (y) { y = `MaxPool<|AveragePool<|AveragePool<count_include_pad = 1,` kernel_shape = [`2,2|3,3`], strides = [`2,2|3,2`], pads = [`0,0,0,0|1,1,1,1|0,1,1,0`], ceil_mode = `0|1`>(x) })"},
         {17,
          R"((float[2,3,N,M] x) => (y, i) { y, i = MaxPool<kernel_shape = [2,3], strides = [2,2], storage_order = `0|1`>(x) })"},
         {17,
          R"((`float|uint8`[2,3,N] x) => (y) { y = MaxPool<kernel_shape = [2], strides = [`1|2`], auto_pad = "`SAME_UPPER|SAME_LOWER|VALID`">(x) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::pool_rule
