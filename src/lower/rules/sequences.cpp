// A sequence whose length and positions are constants is only a way to name several tensors.
#include "lower/driver.hpp"
#include "lower/rule.hpp"

namespace opgraft::lowering::sequences_rule {
namespace {

Values elements(const Site& at) {
  const Sequence* sequence = at.driver().elements_of(at[0]);
  if (sequence == nullptr || sequence->element)
    refuse("TensorRT has no sequences, and this one's length is not a constant",
           "export the model with tensors in its place");
  return sequence->list;
}

std::int64_t position(Value given, std::int64_t size, std::int64_t last) {
  const std::int64_t index = given ? given.ints().at(0) : last;
  if (index < -size || index > last) refuse("its position is outside the sequence", "export the model again");
  return index < 0 ? index + size : index;
}

Sequence pieces(const Site& at) {
  const Value x = at[0];
  const std::int64_t axis = at.axis(0);
  const bool drops_axis = !at[1] && at.integer("keepdims", 1) == 0;
  const Value sizes = at[1] ? reshape(cast(at[1], DataType::int64), Ints{-1}) : at.constant(Constant::list(Ints{1}));
  Sequence parts;
  if (at[1] && at[1].rank() == 1) {
    if (at[1].extent(0) < 0) refuse("the number of its parts is not a constant", "export the model with that fixed");
    Value begin = at.constant(Constant::list(Ints{0}));
    for (std::int64_t i = 0; i < at[1].extent(0); ++i) {
      const Value end = begin + gather(sizes, Ints{i});
      parts.list.push_back(slice_between(x, axis, std::exchange(begin, end), end));
    }
    return parts;
  }
  const auto part = [=](std::int64_t position) {
    const auto index = static_cast<double>(position);
    const Value begin = position >= 0 ? sizes * index : ((extent_of(x, axis) - 1.) / sizes + (index + 1)) * sizes;
    const Value piece = slice_between(x, axis, begin, begin + sizes);
    return drops_axis ? squeeze(piece, {axis}) : piece;
  };
  if (x.extent(axis) < 0 || sizes.constant() == nullptr) return {.element = part};
  const std::int64_t size = sizes.ints().at(0);
  if (size < 1) refuse("its parts are empty", "export the model again");
  for (std::int64_t i = 0; i * size < x.extent(axis); ++i) parts.list.push_back(part(i));
  return parts;
}

Finding check(const Site& at) {
  return at.is("Identity") && at.driver().elements_of(at[0]) == nullptr ? Finding()
                                                                        : Finding{"TensorRT has no sequences"};
}

Values rewrite(const Site& at) {
  Driver& driver = at.driver();
  if (at.is("Identity")) return {at[0]};
  if (at.is("SequenceEmpty") || at.is("SequenceConstruct")) return {driver.sequence({at.inputs()})};
  if (at.is("SplitToSequence")) return {driver.sequence(pieces(at))};
  const Sequence* sequence = driver.elements_of(at[0]);
  if (at.is("SequenceAt") && sequence != nullptr && sequence->element) return {sequence->element(at[1].ints().at(0))};
  Values list = elements(at);
  const auto size = std::ssize(list);
  if (at.is("SequenceLength")) return {at.constant(Constant::scalar<std::int64_t>(size))};
  if (at.is("SequenceAt")) return {list.at(position(at[1], size, size - 1))};
  if (at.is("SequenceInsert")) list.insert(list.begin() + position(at[2], size, size), at[1]);
  if (list.empty()) refuse("the sequence is empty", "export the model again");
  if (at.is("SequenceErase")) list.erase(list.begin() + position(at[1], size, size - 1));
  if (!at.is("ConcatFromSequence")) return {driver.sequence({std::move(list)})};
  for (Value& part : list) part = at.integer("new_axis") != 0 ? unsqueeze(part, {at.integer("axis")}) : part;
  return {concat_all(list, at.integer("axis"))};
}

const Registered rule({
    .name = "sequences",
    .operators = "ConcatFromSequence Identity SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert "
                 "SequenceLength SplitToSequence",
    .check = check,
    .rewrite = rewrite,
    .examples =
        {{17, R"((float[N,5] x) => (y, n) <int64 two = {2}, int64[2] sizes = {1,4}, int64 i = {`1|-1`}> {
           s = SplitToSequence<axis = 1, keepdims = `k:0|1|1`>(x`k:|, two|, sizes`)  y = SequenceAt(s, i)  n = SequenceLength(s) })"},
         {17, R"((float[N,5] x) => (y) <int64 two = {2}, int64 i = {`0|2|-1|-2`}> {
           s = SplitToSequence<keepdims = `k:0|1`>(x`k:|, two`)  y = SequenceAt(s, i) })"},
         {17,
          R"((float[N,3] a, float[N,3] b) => (y) <int64 i = {0}> { s = SequenceConstruct(a, b, b)  t = SequenceInsert(s, a`, i|`)  u = SequenceErase(t`, i|`)
           y = ConcatFromSequence<axis = `0|-1`, new_axis = `0|1`>(u) })"}},
    .stage = Stage::own_types,
});

}  // namespace
}  // namespace opgraft::lowering::sequences_rule
