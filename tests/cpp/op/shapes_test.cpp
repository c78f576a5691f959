#include "harness.hpp"
#include "kit/op/dim_arithmetic.hpp"

namespace opgraft::op {
namespace {

TEST(Shapes, ARecordedRuleReplaysToTheConcreteAnswer) {
  const Instance arithmetic = instance_of("Arithmetic");
  const ShapeProgram program = arithmetic.shape_program({Shape{-1, -1}});
  for (std::int64_t a = 1; a < 12; ++a) {
    for (std::int64_t b = 1; b <= a; ++b) {
      const Shape expected{a + b, a - b, a * 2, a / b, (a + b - 1) / b, (a % b) + 1, a < 3 ? a : 3, a};
      const auto input = [&](std::size_t /*index*/, std::size_t axis) { return axis == 0 ? a : b; };
      const auto apply = [](DimOperation operation, auto x, auto y) { return fold(static_cast<int>(operation), x, y); };
      EXPECT_EQ(program.replay<std::int64_t>(std::identity(), input, apply)[0], expected);
      EXPECT_EQ(arithmetic.output_shapes({Shape{a, b}})[0], expected);
    }
  }
}

TEST(Shapes, KnownExtentsStayKnownAndUnchangedOnesNeedNoArithmetic) {
  const Instance zoom = instance_of("Zoom", {{"scale", Ints{1, 3}}});
  EXPECT_EQ(zoom.output_shapes({Shape{-1, 3, -1, 5}})[0], (Shape{-1, 3, -1, 15}));
  EXPECT_TRUE(zoom.shape_program({Shape{-1, 3, -1, 5}}).steps.empty());
}

TEST(Shapes, MistakesNameTheOperatorAndThePort) {
  const auto shapes = [](std::string_view name, const InputShapes& inputs) {
    return [=] { instance_of(name).output_shapes(inputs); };
  };
  EXPECT_TRUE(fails_with(shapes("Zoom", {Shape{1, 2}}), "Zoom: input 'image' must have rank 4, not 2"));
  EXPECT_TRUE(fails_with(shapes("Zoom", {}), "Zoom: input 'image' is missing"));
  EXPECT_TRUE(fails_with(shapes("Successor", {Shape{1}, Shape{1}}), "Successor: takes at most 1 input"));
  EXPECT_TRUE(fails_with(shapes("Successor", {Shape(9, 1)}), "has rank 9; the most is 8"));
  EXPECT_TRUE(fails_with(shapes("Affine", {Shape{-1, 2}, Shape{4, 3}}), "[?,2] and [4,3] do not broadcast"));
  EXPECT_TRUE(fails_with(shapes("Arithmetic", {Shape{1, 2}}), "would have an extent of -1"));
  EXPECT_TRUE(fails_with(shapes("Arithmetic", {Shape{-1, 0}}), "divides by 0"));
  EXPECT_TRUE(fails_with(shapes("Zoom", {Shape{1, 1, INT64_MAX, 1}}), "overflows"));
}

TEST(Negotiation, LooksOnlyAtWhatIsDecided) {
  const Instance zoom = instance_of("Zoom");
  const Tensor linear{Type::float16, Shape(4, -1)};
  const Tensor packed{.type = Type::float16, .shape = Shape(4, -1), .format = Format::hwc8};
  const Tensor packed_float{.type = Type::float32, .shape = Shape(4, -1), .format = Format::hwc8};
  EXPECT_TRUE(zoom.supports(std::array{packed}, 1));
  EXPECT_TRUE(zoom.supports(std::array{packed, packed}, 1));
  EXPECT_FALSE(zoom.supports(std::array{packed, linear}, 1));
  EXPECT_FALSE(zoom.supports(std::array{packed_float}, 1));
  EXPECT_FALSE(instance_of("Affine").supports(std::array{packed}, 2));
}

TEST(Negotiation, VariadicInputsShareAType) {
  const Instance join = instance_of("Join", {{"widen", Ints{1}}});
  EXPECT_EQ(join.output_types(std::vector(3, Type::float16)), std::vector{Type::float32});
  EXPECT_TRUE(fails_with([&] { join.output_types(std::array{Type::float16, Type::float32}); },
                         "Join: got (float16, float32) but takes (float32...) -> (float32, int32?) or"));
}

TEST(Names, AnAliasEntersTheEmptyNamespaceOnlyWhereTensorRtHasRoom) {
  const Operator affine = find_operator("Affine");
  using Names = std::vector<Name>;
  EXPECT_EQ(affine.tensorrt_names(10),
            (Names{{"sample", "Affine"}, {"", "Affine"}, {"sample", "OldAffine"}, {"sample", "Stock"}}));
  EXPECT_EQ(
      affine.tensorrt_names(11),
      (Names{{"sample", "Affine"}, {"", "Affine"}, {"sample", "OldAffine"}, {"", "OldAffine"}, {"sample", "Stock"}}));
  EXPECT_EQ(affine.onnx_names(), (Names{{"sample", "Affine"},
                                        {"", "Affine"},
                                        {"sample", "OldAffine"},
                                        {"legacy", "OldAffine"},
                                        {"sample", "Stock"},
                                        {"TRT", "Stock"}}));
}

}  // namespace
}  // namespace opgraft::op
