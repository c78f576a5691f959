// Broadcasting, shape inputs, counted outputs and updates in place, as every host's adapter meets them.
#include <dlfcn.h>

#include "harness.hpp"
#include "kit/op/counted.hpp"
#include "kit/op/shape_input.hpp"

namespace opgraft::op {
namespace {

class Roles : public OnDevice {};
INSTANTIATE_ON_BOTH_DEVICES(Roles);

Array carrying(Shape values) {
  values.insert(values.begin(), 0);
  return {{Type::int64, values}};
}

/// The element of `x` that NumPy pairs with element `index` of a result of `shape`.
double broadcast_element(const Array& x, const Shape& shape, std::int64_t index) {
  std::int64_t offset = 0;
  std::int64_t stride = 1;
  for (std::size_t back = 1; back <= x.tensor.shape.size(); ++back) {
    const std::int64_t own = *(x.tensor.shape.end() - back);
    const std::int64_t whole = *(shape.end() - back);
    offset += index % whole % own * stride;
    stride *= own;
    index /= whole;
  }
  return x.values.at(offset);
}

TEST_P(Roles, ElementwiseInputsBroadcastAsInNumPy) {
  std::mt19937 random(1);
  Context context(instance_of("Blend"), device());
  for (int trial = 0; trial < 200; ++trial) {
    Shape full(random() % 7);
    for (std::int64_t& extent : full) extent = random() % 20 == 0 ? 0 : 2 + (random() % 4);
    const Type type = trial % 2 == 0 ? Type::float32 : Type::float16;
    std::vector<Array> inputs;
    Shape shape;
    for (int input = 0; input < 3; ++input) {
      Shape own(full.begin() + (random() % (full.size() + 1)), full.end());
      for (std::int64_t& extent : own) extent = random() % 3 == 0 ? 1 : extent;
      inputs.push_back(random_array(random, type, own, -2, 2));
      shape.insert(shape.begin(), std::max(own.size(), shape.size()) - shape.size(), 1);
      std::transform(own.rbegin(), own.rend(), shape.rbegin(), shape.rbegin(),
                     [](auto a, auto b) { return a == 1 ? b : a; });
    }
    const Array y = run(context, device(), inputs).at(0);
    ASSERT_EQ(y.tensor.shape, shape);
    Numbers expected;
    while (expected.size() < y.values.size()) {
      const auto at = [&](int input) { return broadcast_element(inputs[input], shape, std::ssize(expected)); };
      expected.push_back(at(0) + (at(2) * (at(1) - at(0))));
    }
    ASSERT_TRUE(all_close(y.values, expected, type == Type::float16 ? 1e-3 : 1e-6)) << to_string(shape);
  }
}

TEST(Broadcasting, SettlesWhatItCanOfUnknownExtents) {
  EXPECT_EQ(instance_of("Blend").output_shapes({Shape{-1, 1, -1}, Shape{-1, 5}, Shape{}})[0], (Shape{-1, -1, 5}));
  EXPECT_TRUE(
      fails_with([] { instance_of("Blend").output_shapes({Shape{1}, Shape{0}, Shape{2}}); }, "do not broadcast"));
}

TEST(Broadcasting, IsNotForAnOperatorWithItsOwnKernel) {
  EXPECT_TRUE(fails_with([] { instance_of("Tuned").output_shapes({Shape{2, 3}, Shape{3}}); }, "must have one shape"));
}

TEST(Broadcasting, AsksAnOlderHostOnlyForArithmeticThatItKnows) {
  const opgraft_operator& blend = find_operator("Blend").descriptor();
  const std::unique_ptr<opgraft_instance, void (*)(opgraft_instance*)> instance(blend.create(&blend, nullptr, nullptr),
                                                                                blend.destroy);
  // Each extent is called unknown, but holds its value.
  const auto apply = [](void* /*context*/, std::int32_t operation, opgraft_dim a, opgraft_dim b) -> opgraft_dim {
    EXPECT_LE(operation, OPGRAFT_DIM_MAX);
    if (operation == OPGRAFT_DIM_MULTIPLY) return {a.value * b.value, 0};
    return {operation == OPGRAFT_DIM_MIN ? std::min(a.value, b.value) : std::max(a.value, b.value), 0};
  };
  const std::array<opgraft_shape, 3> inputs{{{3, {{1, 0}, {0, 0}, {4, 0}}}, {3, {{7, 0}, {1, 0}, {4, 0}}}, {0, {}}}};
  opgraft_shape y{};
  const opgraft_shape_call call{56, inputs.data(), 3, &y, 1, nullptr, apply, OPGRAFT_DIM_BROADCAST};
  ASSERT_EQ(blend.infer_shapes(instance.get(), &call, nullptr), 0);
  EXPECT_EQ((Shape{y.dims[0].value, y.dims[1].value, y.dims[2].value}), (Shape{7, 0, 4}));
}

std::vector<Array> everything_inputs() {
  return {
      carrying({2, 0, 3}), {{Type::float32, {2}}, {1, 2}}, {{Type::float32, {1}}, {9}}, {{Type::float32, {1}}, {5}}};
}

TEST_P(Roles, AllWorkTogether) {
  const std::vector<Array> outputs = run(instance_of("Everything"), device(), everything_inputs());
  ASSERT_EQ(outputs.size(), 6);
  EXPECT_EQ(outputs[0].values, (Numbers{2, 3}));
  EXPECT_EQ(outputs[1].values, Numbers{7});
  EXPECT_EQ(outputs[2].values, (Numbers{2, 3, 0}));
  EXPECT_EQ(outputs[3].tensor.shape, (Shape{2, 0, 3}));
  EXPECT_EQ(outputs[4].values, (Numbers{0, 2, 0}));
  EXPECT_EQ(outputs[5].tensor.shape, Shape{});
  EXPECT_EQ(outputs[5].values, Numbers{2});
}

TEST(InOut, IsUpdatedWhereItLiesOrElseCopied) {
  std::array<float, 2> x{1, 2};
  std::array<float, 2> y{};
  Context context(instance_of("Negate"), Device::cpu);
  const std::array input{Tensor{Type::float32, {2}, x.data()}};
  context.run(input, std::array{Tensor{Type::float32, {2}, y.data()}});
  EXPECT_EQ((std::array{x[1], y[1]}), (std::array{2.F, -2.F}));
  context.run(input, input);
  EXPECT_EQ(x, y);
}

TEST(ShapeIn, RefusesWhatIsNoListOfExtents) {
  const auto given = [](Type type, const Shape& shape, Shape values) {
    return [=]() mutable {
      std::array inputs{Tensor{}, Tensor{type, shape, values.data()}};
      carry_shape_inputs(find_operator("FitTo"), inputs);
    };
  };
  EXPECT_TRUE(fails_with(given(Type::int64, {2}, {4, -1}), "'size' decides a shape, so it cannot hold -1"));
  EXPECT_TRUE(fails_with(given(Type::int64, {3}, {4, 4, 4}), "must hold 2 values, not 3"));
  EXPECT_TRUE(fails_with(given(Type::int64, {1, 2}, {4, 4}), "must be a list, not [1,2]"));
  EXPECT_TRUE(fails_with(given(Type::float32, {2}, {4}), "must be int64, not float32"));
  EXPECT_TRUE(fails_with([] { instance_of("FitTo").output_shapes({Shape{1, 1, 2, 2}, Shape{2}}); }, "opgraft lower"));
}

TEST(RowCount, IsNotTrusted) {
  const auto cut = [](std::int32_t count) {
    std::array outputs{Tensor{Type::float32, {3, 2}}, Tensor{Type::int32, {}, &count}};
    cut_to_count(find_operator("RowsAbove"), Device::cpu, outputs, nullptr);
    return outputs[0].shape;
  };
  EXPECT_EQ(cut(3), (Shape{3, 2}));
  EXPECT_EQ(cut(0), (Shape{0, 2}));
  EXPECT_TRUE(fails_with([&] { cut(4); }, "counted 4 rows, but 'kept' has room for 3"));
  EXPECT_TRUE(fails_with([&] { cut(-1); }, "counted -1 rows"));
  EXPECT_TRUE(fails_with([] { instance_of("RowsAbove").output_shapes({Shape{1LL << 31, 1}}); }, "cannot reach"));
}

TEST(Descriptor, OnlyALibraryWithRolesNeedsTheSecondAbi) {
  const auto abi_of = [](const char* path) {
    void* library = dlopen((test::build_dir() / path).c_str(), RTLD_NOW);
    return reinterpret_cast<decltype(&opgraft_get_library)>(dlsym(library, OPGRAFT_LIBRARY_SYMBOL))()->abi_version;
  };
  EXPECT_EQ(abi_of("tests/libsample_ops.so"), 1);
  EXPECT_EQ(abi_of("tests/librole_ops.so"), 2);
}

TEST(Descriptor, RolesAreReadOnlyWhereTheyAreKnown) {
  opgraft_operator descriptor = find_operator("Negate").descriptor();
  const opgraft_operator* first = &descriptor;
  const std::array<std::int32_t, 2> later{0, 5};
  descriptor.roles = later.data();
  EXPECT_TRUE(fails_with([&] { operators_of({sizeof(opgraft_library), 2, nullptr, &first, 1}); }, "a newer opgraft"));
  descriptor.size = 224;
  EXPECT_TRUE(Operator(descriptor).roles().empty());
}

}  // namespace
}  // namespace opgraft::op
