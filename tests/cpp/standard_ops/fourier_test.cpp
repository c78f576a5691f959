#include <complex>
#include <numbers>

#include "arrays.hpp"

namespace opgraft::op::fourier_test {
namespace {

using Complex = std::complex<double>;

class Fourier : public StandardOperator {
 protected:
  /// Compares with the defining sum: everywhere in a small result, and at seeded places of a large one.
  void check(Type type, const Shape& shape, Int axis, bool inverse, bool onesided, std::size_t misalignment = 0) {
    const Int n = shape[axis];
    const Int parts = shape.back();
    const Array x = chance.uniform(type, shape, -1, 1);
    const Attributes attributes{{"axis", Ints{axis}}, {"inverse", Ints{inverse}}, {"onesided", Ints{onesided}}};
    const Array y = run(instance_of("Fourier", attributes), device(), {x}, {}, {misalignment})[0];
    Shape spectra = shape;
    spectra[axis] = onesided && n > 0 ? (n / 2) + 1 : n;
    spectra.back() = 2;
    ASSERT_EQ(y.tensor.shape, spectra);

    const Int inner = count_of({shape.begin() + axis + 1, shape.end() - 1});
    const Int count = count_of(spectra) / 2;
    const Int checked = std::min(count, 100000 / std::max<Int>(n, 1));
    const double gain = inverse ? 1.0 / n : 1;
    for (Int i = 0; i < checked; ++i) {
      const Int place = i == 0 || checked == count ? count - 1 - i : chance.between(0, count - 1);
      const Int frequency = place / inner % spectra[axis];
      const Int origin = (place / inner / spectra[axis] * n * inner) + (place % inner);
      Complex sum;
      for (Int t = 0; t < n; ++t) {
        const double* number = &x.values[(origin + (t * inner)) * parts];
        const double angle = 2 * std::numbers::pi * (t * frequency % n) / n;
        sum += Complex(number[0], parts == 2 ? number[1] : 0) * std::polar(gain, inverse ? angle : -angle);
      }
      // Rounding errors grow with the typical size of a result.
      const double size = std::max(std::abs(sum), gain * std::sqrt(n));
      ASSERT_LE(std::abs(Complex(y.values[2 * place], y.values[(2 * place) + 1]) - sum), tolerance_of(type) * size)
          << to_string(type) << to_string(shape) << " along " << axis << ", inverse " << inverse << ", at " << place;
    }
  }

  void check_some_direction(Type type, const Shape& shape, Int axis) {
    const Int direction = chance.between(0, 2);
    check(type, shape, axis, direction == 1, direction == 2, chance.one_in(4) ? 1 : 0);
  }
};
INSTANTIATE_ON_BOTH_DEVICES(Fourier);

TEST_P(Fourier, MatchesItsDefinitionAtEveryShortLength) {
  for (Int n = 0; n <= 135; ++n) {
    Shape shape = chance.shape(chance.between(1, 3), 3);
    const Int axis = chance.between(0, std::ssize(shape) - 1);
    shape[axis] = n;
    shape.push_back(chance.between(1, 2));
    check_some_direction(chance.among(real_types), shape, axis);
  }
}

// A GPU's block holds up to 2048 numbers, of one row or of several. A prime factor above 128 takes a convolution.
TEST_P(Fourier, AroundTheSizeOfABlock) {
  for (const Shape& shape : {Shape{300, 8, 2}, Shape{3, 6, 70, 1}, Shape{5, 400, 1}, Shape{2, 1021, 2, 2},
                             Shape{2, 1031, 1}, Shape{2, 1458, 2}, Shape{1, 1944, 2}, Shape{2, 2048, 2},
                             Shape{2, 2049, 2}, Shape{1, 2050, 3, 1}, Shape{2, 16384, 2}, Shape{700, 2, 1},
                             Shape{3, 64, 33, 2}, Shape{1, 1024, 5, 2}, Shape{2, 2520, 1}, Shape{3, 1144, 2}}) {
    for (const Type type : real_types) check_some_direction(type, shape, 1);
  }
}

TEST_P(Fourier, PowersOfTwoAlongAndAcrossMemory) {
  for (Int n = 32; n <= 4096; n *= 2) {
    check_some_direction(chance.among(real_types), {3, n, chance.between(1, 2)}, 1);
    check_some_direction(Type::float32, {1, n, n < 512 ? 19 : 3, 2}, 1);
  }
}

// A GPU transforms most of these as half as many complex numbers.
TEST_P(Fourier, OneSidedOfRealRows) {
  for (const Int n : {384, 400, 442, 486, 512, 524, 1024, 2048, 4000, 4096, 8192}) {
    for (const Type type : real_types) check(type, {n < 512 ? 37 : 3, n, 1}, 1, false, true);
  }
}

TEST_P(Fourier, MoreRowsThanTheWorkspaceHolds) {
  check(Type::float32, {4100, 131, 1}, 1, false, true);
  check(Type::float32, {520, 4096, 1}, 1, false, false);
}

TEST(FourierShapes, NeedAnAxisOfParts) {
  EXPECT_TRUE(fails_with([] { instance_of("Fourier").output_shapes({Shape{2, 8, 3}}); }, "[...,1] or [...,2]"));
  EXPECT_TRUE(fails_with([] { instance_of("Fourier").output_shapes({Shape{8, 2}}); }, "before the last axis"));
}

}  // namespace
}  // namespace opgraft::op::fourier_test
