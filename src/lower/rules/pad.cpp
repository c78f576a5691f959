// Pad's axes are spelled out, a negative pad is a Slice, and wrapping is a Gather at positions modulo the extent.
#include <algorithm>

#include "lower/driver.hpp"

namespace opgraft::lowering::pad_rule {
namespace {

Finding check(const Site& at) {
  const bool crops =
      at[1].constant() != nullptr && std::ranges::any_of(at[1].ints(), [](std::int64_t pad) { return pad < 0; });
  if (at[3] && at.release().major >= 10 && at.driver().target().opset < 18) return {"opset 17 has no Pad with axes"};
  return at.gap("pad_axes", static_cast<bool>(at[3])) | at.gap("pad_negative", crops) | at.unlisted();
}

Value pads_for_every_axis(const Site& at) {
  if (!at[3]) return at[1];
  const Ints axes = at[3].ints();
  const std::int64_t rank = at[0].rank();
  // Each axis picks its pads from the given ones, or a zero from their end.
  Ints picks(2 * rank, 2 * std::ssize(axes));
  for (std::int64_t i = 0; i < std::ssize(axes); ++i) {
    picks[at[0].axis(axes[i])] = i;
    picks[at[0].axis(axes[i]) + rank] = i + std::ssize(axes);
  }
  return gather(concat({at[1], Ints{0}}), picks);
}

Value cropped(Value x, const Ints& pads) {
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t begin = pads.at(axis);
    const std::int64_t end = pads.at(axis + x.rank());
    if (begin < 0 || end < 0) x = slice(x, axis, std::max<std::int64_t>(-begin, 0), end < 0 ? end : INT32_MAX);
  }
  return x;
}

Value wrapped(Value x, Value pads) {
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    const Value begin = gather(pads, Ints{axis});
    const Value added = begin + gather(pads, Ints{axis + x.rank()});
    if (pads.constant() != nullptr && added.ints().front() == 0) continue;
    const Value extent = extent_of(x, axis);
    x = gather(x, apply("Mod", {iota(extent + added) - begin, extent}), axis);
  }
  return x;
}

Values rewrite(const Site& at) {
  const std::string_view mode = at.word("mode", {"constant", "reflect", "edge", "wrap"});
  if (mode != "wrap" && at.unlisted() && !at[3]) refuse(at.unlisted().reason);
  const auto padded = [&](Value x, Value pads) {
    return mode == "wrap" ? wrapped(x, pads) : at.again({x, pads, at[2]}).front();
  };
  const Value pads = pads_for_every_axis(at);
  if (pads.constant() == nullptr) return {padded(at[0], pads)};
  Ints added = pads.ints();
  for (std::int64_t& pad : added) pad = std::max<std::int64_t>(pad, 0);
  const Value growth = at.constant(Constant::list(added));
  // A crop may reach into the constant at the other end. The other modes repeat only what it leaves.
  return {mode == "constant" ? cropped(padded(at[0], growth), pads.ints())
                             : padded(cropped(at[0], pads.ints()), growth)};
}

const Registered rule({
    .name = "pad",
    .operators = "Pad",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{19, R"((float[2,N,6] x) => (y) <int64[6] pads = {0,`1|0`,2,0,3,`0|1`}> { y = Pad<mode = "wrap">(x, pads) })"},
         {18,
          R"((float[2,N,6] x) => (y) <int64[4] pads = {1,2,0,3}, float v = {1.5}, int64[2] axes = {-1,1}> { y = Pad<mode = "`constant|edge|reflect`">(x, pads, `v|""`, axes) })"},
         {17, R"((`float|int32`[N,6] x) => (y) <int64[4] pads = {-1,2,`1|-2`,-3}> { y = Pad(x, pads) })"},
         {17, R"((float[3] x) => (y) <int64[2] pads = {`-4,2|3,-5`}> { y = Pad(x, pads) })"},
         {10, R"((float[N,6] x) => (y) { y = Pad<pads = [1,0,-1,2], value = 3.0>(x) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::pad_rule
