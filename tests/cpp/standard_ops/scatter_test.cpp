#include "arrays.hpp"

namespace opgraft::op::scatter_test {
namespace {

using Scatter = StandardOperator;
INSTANTIATE_ON_BOTH_DEVICES(Scatter);

constexpr std::array reductions{"none", "add", "mul", "max", "min"};

/// An update outside the data is dropped.
void update(Array& y, Index index, const std::string& reduction, double value) {
  for (std::size_t axis = 0; axis < index.size(); ++axis) {
    if (index[axis] < 0) index[axis] += y.tensor.shape[axis];
    if (index[axis] < 0 || index[axis] >= y.tensor.shape[axis]) return;
  }
  double& target = y.values[offset_of(y.tensor.shape, index)];
  if (reduction == "none") target = value;
  if (reduction == "add") target += value;
  if (reduction == "mul") target *= value;
  if (reduction == "max") target = std::max(target, value);
  if (reduction == "min") target = std::min(target, value);
}

Array along_axis(Array data, const Array& indices, const Array& updates, Int axis, const std::string& reduction) {
  for_each_index(updates.tensor.shape, [&](const Index& from) {
    Index to = from;
    to[axis] = at(indices, from);
    update(data, to, reduction, at(updates, from));
  });
  return data;
}

/// Small enough for every order of reduction to give the same.
Array operands(Chance& chance, Type type, const Shape& shape, const std::string& reduction) {
  if (reduction == "mul")
    return tabulate(type, shape, [&](const Index&) { return chance.among(Numbers{-1, 1, 1, 2}); });
  return chance.multiples(type, shape, type == Type::int64 ? 0x1p31 : 1, type == Type::int64 ? -0x1p36 : -30,
                          type == Type::int64 ? 0x1p36 : 30);
}

TEST_P(Scatter, AlongAnAxisMatchesAPlainReference) {
  for (int trial = 0; trial < 200; ++trial) {
    const Type type = chance.among(number_types);
    const std::string reduction = chance.among(reductions);
    const Shape shape = chance.shape(chance.between(1, 4), 5);
    const Int axis = chance.between(0, std::ssize(shape) - 1);
    Shape fewer = shape;
    for (Int& extent : fewer) extent = chance.between(std::min<Int>(extent, 1), extent);
    fewer[axis] = chance.extent(12);
    const Array data = operands(chance, type, shape, reduction);
    const Array updates = operands(chance, type, fewer, reduction);
    const Array indices =
        tabulate(Type::int32, fewer, [&](const Index&) { return chance.untrusted_index(shape[axis]); });
    const Attributes attributes{{"axis", Ints{axis}}, {"reduction", Strings{reduction}}};
    ASSERT_TRUE(matches(call("ScatterAlongAxis", attributes, {data, indices, updates})[0],
                        along_axis(data, indices, updates, axis, reduction), 0))
        << reduction << ", trial " << trial;
  }
}

TEST_P(Scatter, OfSlicesMatchesAPlainReference) {
  for (int trial = 0; trial < 200; ++trial) {
    const Type type = chance.among(number_types);
    const std::string reduction = chance.among(reductions);
    const Shape shape = chance.shape(chance.between(1, 4), 5);
    const Int depth = chance.between(0, std::ssize(shape));
    const Shape batch = chance.shape(chance.between(0, 2), 3);
    Shape rows = batch;
    rows.push_back(depth);
    Shape slices = batch;
    slices.insert(slices.end(), shape.begin() + depth, shape.end());
    const Array data = operands(chance, type, shape, reduction);
    const Array updates = operands(chance, type, slices, reduction);
    const Array indices =
        tabulate(Type::int32, rows, [&](const Index& i) { return chance.untrusted_index(shape[i.back()]); });

    Array expected = data;
    for_each_index(slices, [&](const Index& from) {
      const auto row = indices.values.begin() + (offset_of(batch, from) * depth);
      Index to(row, row + depth);
      to.insert(to.end(), from.begin() + std::ssize(batch), from.end());
      update(expected, to, reduction, at(updates, from));
    });
    ASSERT_TRUE(
        matches(call("ScatterSlices", {{"reduction", Strings{reduction}}}, {data, indices, updates})[0], expected, 0))
        << reduction << ", trial " << trial;
  }
}

TEST_P(Scatter, LosesNoneOfManyUpdatesToOnePlace) {
  const Shape shape{20000};
  const Array indices = chance.multiples(Type::int32, shape, 1, 0, 2);
  for (const Type type : number_types) {
    const Array data{{type, {3}}, {1, 1, 1}};
    for (const std::string reduction : reductions) {
      // Ones would stop adding up at 2048, if the sum were kept in fp16.
      Array updates = chance.multiples(type, shape, 1, reduction == "add" ? 1 : -2000, reduction == "add" ? 1 : 2000);
      if (reduction == "mul") updates = tabulate(type, shape, [&](const Index&) { return chance.one_in(2) ? -1 : 1; });
      EXPECT_TRUE(matches(call("ScatterAlongAxis", {{"reduction", Strings{reduction}}}, {data, indices, updates})[0],
                          along_axis(data, indices, updates, 0, reduction)))
          << reduction;
    }
  }
}

TEST_P(Scatter, NanWinsBothMaxAndMin) {
  for (const char* reduction : {"max", "min"}) {
    const std::vector inputs{floats({5}, {NAN, 1, 2, -NAN, -1}), ints({6}, {0, 1, 1, 3, 3, 4}),
                             floats({6}, {5, NAN, 7, 1, -1, -NAN})};
    EXPECT_TRUE(matches(call("ScatterAlongAxis", {{"reduction", Strings{reduction}}}, inputs)[0],
                        floats({5}, {NAN, NAN, 2, NAN, NAN})));
  }
}

TEST(ScatterShapes, ThatWouldReachOutsideAreRefused) {
  const auto shapes = [](const char* name, const InputShapes& inputs) {
    return [=] { instance_of(name).output_shapes(inputs); };
  };
  EXPECT_TRUE(fails_with(shapes("ScatterAlongAxis", {Shape{2, 3}, Shape{2, 4}, Shape{2, 4}}), "only along axis 0"));
  EXPECT_TRUE(fails_with(shapes("ScatterAlongAxis", {Shape{2, 3}, Shape{2, 2}, Shape{2, 3}}), "the shape of indices"));
  EXPECT_TRUE(fails_with(shapes("ScatterSlices", {Shape{2, 3}, Shape{4, 1}, Shape{4, 2}}), "must hold a slice"));
  EXPECT_TRUE(fails_with(shapes("ScatterSlices", {Shape{2, 3}, Shape{4, 3}, Shape{4}}), "must hold a slice"));
  EXPECT_TRUE(fails_with([] { instance_of("ScatterSlices", {{"reduction", Strings{"mean"}}}); },
                         "reduction must be one of none, add, mul, max, min, not 'mean'"));
}

}  // namespace
}  // namespace opgraft::op::scatter_test
