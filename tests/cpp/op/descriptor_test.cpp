// Libraries in the field were built against these numbers. Lines may be added here, never changed.
#include <cstddef>

#include "harness.hpp"

namespace opgraft::op {
namespace {

using Offsets = std::vector<std::size_t>;

/// The offsets of the listed members, followed by the struct's size.
template <class Struct, class... Members>
Offsets layout(Members Struct::*... members) {
  const Struct object{};
  const auto offset = [&](const void* member) -> std::size_t {
    return static_cast<const char*>(member) - reinterpret_cast<const char*>(&object);
  };
  return {offset(&(object.*members))..., sizeof(Struct)};
}

TEST(Descriptor, TheFrozenStructsKeepTheirLayout) {
  using A = opgraft_attribute;
  using T = opgraft_tensor;
  EXPECT_EQ(layout(&opgraft_log::context, &opgraft_log::report), (Offsets{0, 8, 16}));
  EXPECT_EQ(layout(&opgraft_value::data, &opgraft_value::count), (Offsets{0, 8, 16}));
  EXPECT_EQ(layout(&A::name, &A::type, &A::kind, &A::required, &A::length, &A::min, &A::max, &A::default_value),
            (Offsets{0, 8, 12, 16, 20, 24, 32, 40, 56}));
  EXPECT_EQ(layout(&opgraft_port::name, &opgraft_port::kind, &opgraft_port::rank), (Offsets{0, 8, 12, 16}));
  EXPECT_EQ(layout(&opgraft_encoding::type, &opgraft_encoding::format), (Offsets{0, 4, 8}));
  EXPECT_EQ(layout(&opgraft_signature::inputs, &opgraft_signature::outputs), (Offsets{0, 8, 16}));
  EXPECT_EQ(layout(&T::data, &T::type, &T::format, &T::scale, &T::rank, &T::dims), (Offsets{0, 8, 12, 16, 20, 24, 88}));
  EXPECT_EQ(layout(&opgraft_dim::value, &opgraft_dim::symbol), (Offsets{0, 8, 16}));
  EXPECT_EQ(layout(&opgraft_shape::rank, &opgraft_shape::dims), (Offsets{0, 8, 136}));
  EXPECT_EQ(layout(&opgraft_threads::pool, &opgraft_threads::parallel_for), (Offsets{0, 8, 16}));
  EXPECT_EQ(layout(&opgraft_alias::name, &opgraft_alias::domain, &opgraft_alias::tensorrt_since),
            (Offsets{0, 8, 16, 24}));
}

TEST(Descriptor, TheGrowingStructsKeepTheirFirstMembers) {
  using S = opgraft_shape_call;
  using R = opgraft_run_call;
  using O = opgraft_operator;
  using L = opgraft_library;
  const auto offsets = [](auto... members) {
    Offsets all = layout(members...);
    all.pop_back();
    return all;
  };
  EXPECT_EQ(offsets(&S::size, &S::inputs, &S::input_count, &S::outputs, &S::output_count, &S::context, &S::apply),
            (Offsets{0, 8, 16, 24, 32, 40, 48}));
  EXPECT_EQ(offsets(&R::size, &R::signature, &R::tactic, &R::inputs, &R::input_count, &R::outputs, &R::output_count,
                    &R::workspace, &R::workspace_size, &R::stream, &R::threads),
            (Offsets{0, 8, 12, 16, 24, 32, 40, 48, 56, 64, 72}));
  EXPECT_EQ(offsets(&O::size, &O::domain, &O::name, &O::version, &O::devices, &O::tactic_count),
            (Offsets{0, 8, 16, 24, 28, 32}));
  EXPECT_EQ(
      offsets(&O::aliases, &O::alias_count, &O::attributes, &O::attribute_count, &O::inputs, &O::input_count,
              &O::outputs, &O::output_count, &O::signatures, &O::signature_count, &O::examples, &O::example_count),
      (Offsets{40, 48, 56, 64, 72, 80, 88, 96, 104, 112, 120, 128}));
  EXPECT_EQ(offsets(&O::create, &O::destroy, &O::count_outputs, &O::offers_signature, &O::infer_shapes,
                    &O::workspace_size, &O::attach, &O::detach, &O::run, &O::traits, &O::half_precision),
            (Offsets{136, 144, 152, 160, 168, 176, 184, 192, 200, 208, 216}));
  EXPECT_EQ(offsets(&S::last_operation), Offsets{56});
  EXPECT_EQ(offsets(&O::roles, &O::copy_from_gpu), (Offsets{224, 232}));
  EXPECT_EQ(offsets(&L::size, &L::abi_version, &L::error, &L::operators, &L::operator_count),
            (Offsets{0, 8, 16, 24, 32}));
}

TEST(Descriptor, TheConstantsKeepTheirValues) {
  using Values = std::vector<int>;
  EXPECT_EQ((Values{OPGRAFT_FORMAT_LINEAR, OPGRAFT_FORMAT_HWC8, OPGRAFT_DEVICE_CPU, OPGRAFT_DEVICE_CUDA,
                    OPGRAFT_LOG_ERROR, OPGRAFT_LOG_WARNING, OPGRAFT_ANY_RANK, OPGRAFT_WORKSPACE_ALIGNMENT}),
            (Values{0, 1, 1, 2, 0, 1, -1, 256}));
  EXPECT_EQ((Values{OPGRAFT_ATTRIBUTE_SCALAR, OPGRAFT_ATTRIBUTE_LIST, OPGRAFT_ATTRIBUTE_TENSOR, OPGRAFT_PORT_REQUIRED,
                    OPGRAFT_PORT_OPTIONAL, OPGRAFT_PORT_IGNORED, OPGRAFT_PORT_VARIADIC}),
            (Values{0, 1, 2, 0, 1, 2, 3}));
  EXPECT_EQ((Values{OPGRAFT_DIM_ADD, OPGRAFT_DIM_SUBTRACT, OPGRAFT_DIM_MULTIPLY, OPGRAFT_DIM_FLOOR_DIVIDE,
                    OPGRAFT_DIM_CEIL_DIVIDE, OPGRAFT_DIM_MIN, OPGRAFT_DIM_MAX}),
            (Values{0, 1, 2, 3, 4, 5, 6}));
  EXPECT_EQ((Values{OPGRAFT_DIM_BROADCAST, OPGRAFT_TRAIT_BROADCASTS, OPGRAFT_ROLE_DATA, OPGRAFT_ROLE_SHAPE,
                    OPGRAFT_ROLE_IN_PLACE, OPGRAFT_ROLE_COUNTED, OPGRAFT_ROLE_COUNT}),
            (Values{7, 8, 0, 1, 2, 3, 4}));
}

TEST(Descriptor, OneOfTheFirstReleaseHasNoTraits) {
  opgraft_operator descriptor = find_operator("Affine").descriptor();
  EXPECT_EQ(descriptor.traits, 9);
  EXPECT_TRUE(Operator(descriptor).has_trait(OPGRAFT_TRAIT_INDEPENDENT_ROWS));
  EXPECT_FALSE(find_operator("Zoom").has_trait(OPGRAFT_TRAIT_INDEPENDENT_ROWS));
  descriptor.size = 208;
  EXPECT_FALSE(Operator(descriptor).has_trait(OPGRAFT_TRAIT_INDEPENDENT_ROWS));
}

TEST(Descriptor, OneThatEndsBeforeHalfPrecisionDeclaresNone) {
  opgraft_operator descriptor = find_operator("Zoom").descriptor();
  EXPECT_FALSE(Operator(descriptor).declares_half_precision());
  descriptor.half_precision = [](const opgraft_instance*) -> std::int32_t { return OPGRAFT_HALF_SUITED; };
  EXPECT_TRUE(Operator(descriptor).declares_half_precision());
  descriptor.size = 216;
  EXPECT_FALSE(Operator(descriptor).declares_half_precision());
}

TEST(Descriptor, ALongerOneIsReadAndANewerAbiIsRefused) {
  opgraft_operator descriptor = find_operator("Zoom").descriptor();
  const opgraft_operator* first = &descriptor;
  opgraft_library library{sizeof(opgraft_library) + 8, OPGRAFT_ABI_VERSION, nullptr, &first, 1};
  descriptor.size += 8;
  EXPECT_EQ(operators_of(library).at(0).name(), "Zoom");

  descriptor.size = 200;
  EXPECT_TRUE(fails_with([&] { operators_of(library); }, "descriptor is too short"));
  ++library.abi_version;
  EXPECT_TRUE(fails_with([&] { operators_of(library); }, "built with a newer opgraft"));
}

}  // namespace
}  // namespace opgraft::op
