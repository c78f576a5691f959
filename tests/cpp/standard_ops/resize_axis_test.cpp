#include "arrays.hpp"

namespace opgraft::op::resize_axis_test {
namespace {

constexpr std::array mappings{"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                              "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"};
constexpr std::array roundings{"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"};
constexpr double beyond_the_crop = 7;

struct Resizing {
  Int size;
  double scale;
  std::string mode;
  std::string mapping;
  std::string rounding;
  bool antialias;
  bool exclude_outside;
  float cubic_a;
  float start;
  float end;

  Attributes attributes() const {
    return {{"mode", Strings{mode}},
            {"coordinate_transformation_mode", Strings{mapping}},
            {"nearest_mode", Strings{rounding}},
            {"antialias", Ints{antialias}},
            {"exclude_outside", Ints{exclude_outside}},
            {"cubic_coeff_a", Floats{cubic_a}},
            {"roi_start", Floats{start}},
            {"roi_end", Floats{end}},
            {"extrapolation_value", Floats{beyond_the_crop}}};
  }

  double position(double place, double in) const {
    const double centred = ((place + 0.5) / scale) - 0.5;
    if (mapping == "half_pixel") return centred;
    if (mapping == "half_pixel_symmetric") return centred + ((in - (size / scale)) / 2);
    if (mapping == "pytorch_half_pixel") return size > 1 ? centred : 0;
    if (mapping == "asymmetric") return place / scale;
    if (mapping == "tf_half_pixel_for_nn") return centred + 0.5;
    if (mapping == "align_corners") return size > 1 ? place * (in - 1) / (size - 1) : 0;
    if (size == 1) return (start + end) * (in - 1) / 2;
    return ((start * (size - 1 - place)) + (end * place)) * (in - 1) / (size - 1);
  }

  double nearest(double position) const {
    if (rounding == "round_prefer_floor") return std::ceil(position - 0.5);
    if (rounding == "round_prefer_ceil") return std::floor(position + 0.5);
    return rounding == "floor" ? std::floor(position) : std::ceil(position);
  }

  double sample(const Numbers& line, Int place, double nudge) const {
    const Int last = std::ssize(line) - 1;
    const double centre = position(place, line.size());
    if (mapping == "tf_crop_and_resize" && (centre < 0 || centre > last)) return beyond_the_crop;
    if (mode == "nearest") return line[std::clamp<Int>(nearest(centre + nudge), 0, last)];
    const double width = antialias ? std::max(1 / scale, 1.0) : 1;
    double sum = 0;
    double total = 0;
    for (Int tap = std::floor(centre - (2 * width)); tap <= centre + (2 * width); ++tap) {
      if (exclude_outside && (tap < 0 || tap > last)) continue;
      const double weight = mode == "linear" ? tent((tap - centre) / width) : keys((tap - centre) / width, cubic_a);
      sum += weight * line[std::clamp<Int>(tap, 0, last)];
      total += weight;
    }
    return sum / total;
  }

  Array reference(const Array& x, Int axis, double nudge) const {
    return map_lines(x, axis, size, [&](const Numbers& line) {
      Numbers resized;
      for (Int place = 0; place < size; ++place) resized.push_back(sample(line, place, nudge));
      return resized;
    });
  }
};

using ResizeAxis = StandardOperator;
INSTANTIATE_ON_BOTH_DEVICES(ResizeAxis);

TEST_P(ResizeAxis, MatchesAPlainReference) {
  for (int trial = 0; trial < 500; ++trial) {
    const Type type = chance.among(number_types);
    Shape shape = chance.shape(chance.between(1, 3), 6);
    const Int axis = chance.between(0, std::ssize(shape) - 1);
    const Int in = shape[axis] = chance.between(4, 14);
    const bool by_scale = chance.one_in(2);
    const float scale = chance.between(25, 300) / 100.F;
    const Int size = by_scale ? static_cast<Int>(scale * in) : chance.between(1, 20);
    Resizing resizing{size,
                      by_scale ? scale : static_cast<double>(size) / in,
                      is_real(type) ? chance.word({"nearest", "linear", "linear", "cubic", "cubic"}) : "nearest",
                      chance.among(mappings),
                      chance.among(roundings),
                      chance.one_in(2),
                      chance.one_in(2),
                      chance.one_in(2) ? -0.5F : -0.75F,
                      chance.between(-2, 4) / 8.F,
                      chance.between(4, 10) / 8.F};
    // These two place outputs nearly a pixel outside, where what is left of a filter weighs next to nothing.
    if (resizing.mapping == "asymmetric" || resizing.mapping == "tf_half_pixel_for_nn")
      resizing.exclude_outside = false;

    Attributes attributes = resizing.attributes();
    attributes["axis"] = Ints{axis};
    const double most = is_real(type) ? 1 : (type == Type::int32 ? 1e9 : 1e15);
    std::vector inputs{chance.uniform(type, shape, -most, most), Array{}, Array{}};
    if (chance.one_in(2)) {
      inputs[1] = ints({size}, Numbers(size));
      if (by_scale) inputs[2] = floats({1}, {scale});
    } else {
      attributes["size"] = Ints{size};
      if (by_scale) attributes["scale"] = Floats{scale};
    }
    const Array y = call("ResizeAxis", attributes, inputs)[0];

    // Where a position is within rounding of a tie, either neighbour is right.
    Array expected = resizing.reference(inputs[0], axis, -1e-5);
    const Numbers other = resizing.reference(inputs[0], axis, 1e-5).values;
    for (std::size_t i = 0; i < std::min(other.size(), y.values.size()); ++i) {
      if (y.values[i] == other[i]) expected.values[i] = other[i];
    }
    ASSERT_TRUE(matches(y, expected)) << resizing.mode << ", " << resizing.mapping << ", trial " << trial;
  }
}

TEST_P(ResizeAxis, ExactTiesFollowTheNearestMode) {
  const std::array<Numbers, 4> expected{Numbers{1, 1, 2, 2, 3, 3}, Numbers{1, 2, 2, 3, 3, 3}, Numbers{1, 1, 2, 2, 3, 3},
                                        Numbers{1, 2, 2, 3, 3, 3}};
  for (std::size_t i = 0; i < roundings.size(); ++i) {
    const Attributes attributes{{"size", Ints{6}},
                                {"coordinate_transformation_mode", Strings{"asymmetric"}},
                                {"nearest_mode", Strings{roundings[i]}}};
    EXPECT_EQ(call("ResizeAxis", attributes, {floats({3}, {1, 2, 3})})[0].values, expected[i]) << roundings[i];
  }
}

TEST_P(ResizeAxis, ToAndFromNothing) {
  EXPECT_TRUE(matches(call("ResizeAxis", {}, {floats({2}, {1, 2}), ints({0}, {})})[0], floats({0}, {})));
  EXPECT_TRUE(matches(call("ResizeAxis", {{"size", Ints{2}}}, {floats({0}, {})})[0], floats({2}, {0, 0})));
}

TEST_P(ResizeAxis, AWildScaleNeitherReadsOutsideNorHangs) {
  for (const double scale : Numbers{0, -1, 1e-38, 1e-9, 1e9, 3e38, INFINITY, NAN}) {
    for (const char* mode : {"nearest", "linear", "cubic"}) {
      const Attributes attributes{{"size", Ints{5}}, {"mode", Strings{mode}}, {"antialias", Ints{1}}};
      const Array y = call("ResizeAxis", attributes, {floats({9}, Numbers(9, 1)), {}, floats({1}, {scale})})[0];
      EXPECT_TRUE(matches(y, floats({5}, Numbers(5, 1)))) << mode << " by " << scale;
    }
  }
}

}  // namespace
}  // namespace opgraft::op::resize_axis_test
