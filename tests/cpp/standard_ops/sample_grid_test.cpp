#include "arrays.hpp"

namespace opgraft::op::sample_grid_test {
namespace {

constexpr std::array modes{"linear", "nearest", "cubic"};
constexpr std::array paddings{"zeros", "border", "reflection"};

struct Sampling {
  std::string mode;
  std::string padding;
  bool aligned;

  Attributes attributes() const {
    return {{"mode", Strings{mode}}, {"padding_mode", Strings{padding}}, {"align_corners", Ints{aligned}}};
  }

  double padded(double position, double extent) const {
    if (padding == "zeros") return position;
    const double low = aligned ? 0 : -0.5;
    const double high = extent - 1 - low;
    while (padding == "reflection" && low < high && (position < low || position > high)) {
      position = (2 * (position < low ? low : high)) - position;
    }
    return std::clamp(position, 0.0, extent - 1);
  }

  /// The weight of each pixel of an axis.
  Numbers weights(double coordinate, Int extent) const {
    Numbers weights(extent);
    if (extent == 0) return weights;
    const auto add = [&](double pixel, double weight) {
      if (pixel >= 0 && pixel < extent) weights[pixel] += weight;
    };
    const double position = aligned ? (coordinate + 1) * (extent - 1) / 2 : (((coordinate + 1) * extent) - 1) / 2;
    if (mode == "nearest") add(padded(std::nearbyint(position), extent), 1);
    for (Int pixel = 0; mode == "linear" && pixel < extent; ++pixel) add(pixel, tent(pixel - padded(position, extent)));
    for (Int pixel = std::floor(position) - 1; mode == "cubic" && pixel < position + 2; ++pixel) {
      add(padded(pixel, extent), keys(pixel - position, -0.75));
    }
    return weights;
  }

  Array reference(const Array& x, const Array& grid) const {
    const Shape plane(x.tensor.shape.begin() + 2, x.tensor.shape.end());
    const Int rank = std::ssize(plane);
    const Int channels = x.tensor.shape[1];
    Shape shape(grid.tensor.shape.begin(), grid.tensor.shape.end() - 1);
    const Int points = count_of({shape.begin() + 1, shape.end()});
    shape.insert(shape.begin() + 1, channels);
    Array y{{x.tensor.type, shape}, Numbers(count_of(shape))};
    for (Int point = 0; point < shape[0] * points; ++point) {
      Numbers all{1};
      for (Int axis = 0; axis < rank; ++axis) {
        const Numbers own = weights(grid.values[(point * rank) + rank - 1 - axis], plane[axis]);
        Numbers product;
        for (const double outer : all) {
          for (const double inner : own) product.push_back(outer * inner);
        }
        all = product;
      }
      for (Int c = point / points * channels; c < (point / points + 1) * channels; ++c) {
        y.values[(c * points) + (point % points)] =
            std::inner_product(all.begin(), all.end(), x.values.begin() + (c * std::ssize(all)), 0.0);
      }
    }
    return y;
  }
};

using SampleGrid = StandardOperator;
INSTANTIATE_ON_BOTH_DEVICES(SampleGrid);

TEST_P(SampleGrid, MatchesAPlainReference) {
  for (int trial = 0; trial < 300; ++trial) {
    const Sampling sampling{chance.among(modes), chance.among(paddings), chance.one_in(2)};
    const Type type = chance.among(real_types);
    const Type coordinates = chance.one_in(2) ? type : Type::float32;
    const Int rank = chance.between(2, 3);
    const Array x = chance.uniform(type, chance.shape(rank + 2, 5), -1, 1);
    Shape points = chance.shape(rank + 2, 4);
    points.front() = x.tensor.shape[0];
    points.back() = rank;
    const double reach = chance.one_in(3) ? 6 : 1.25;
    const Array grid = chance.multiples(coordinates, points, 0x1p-5, -reach, reach);
    ASSERT_TRUE(matches(call("SampleGrid", sampling.attributes(), {x, grid})[0], sampling.reference(x, grid)))
        << sampling.mode << ", " << sampling.padding << ", trial " << trial;
  }
}

// From 2^19 outputs on, a thread takes several channels.
TEST_P(SampleGrid, ManyChannelsAtManyPoints) {
  const Array x = chance.uniform(Type::float32, {2, 263, 2, 3}, -1, 1);
  const Array grid = chance.multiples(Type::float32, {2, 25, 40, 2}, 0x1p-5, -1.25, 1.25);
  for (const char* mode : {"linear", "cubic"}) {
    const Sampling sampling{mode, "zeros", false};
    EXPECT_TRUE(matches(call("SampleGrid", sampling.attributes(), {x, grid})[0], sampling.reference(x, grid))) << mode;
  }
}

TEST_P(SampleGrid, AVolumeWithChannelsEnoughForPackets) {
  for (int trial = 0; trial < 18; ++trial) {
    const Type type = chance.among(real_types);
    const Array x = chance.uniform(type, {2, chance.between(8, 19), 2, 3, chance.between(1, 4)}, -1, 1);
    const Array grid = chance.multiples(chance.one_in(2) ? type : Type::float32, {2, 2, 3, 5, 3}, 0x1p-5, -1.5, 1.5);
    const Sampling sampling{"linear", chance.word({"zeros", "border", "reflection"}), chance.one_in(2)};
    EXPECT_TRUE(matches(call("SampleGrid", sampling.attributes(), {x, grid})[0], sampling.reference(x, grid)));
  }
  const Numbers y =
      call("SampleGrid", {}, {floats({1, 4, 2, 2, 2}, Numbers(32, 1)), chance.wild({1, 5, 5, 5, 3})})[0].values;
  EXPECT_TRUE(all_close(y, Numbers(y.size()), 1.001));
}

TEST_P(SampleGrid, WildCoordinatesReadNothingOutside) {
  const Array x = floats({1, 2, 3, 3, 3}, Numbers(54, 1));
  const Array grid = chance.wild({1, 8, 8, 8, 3});
  for (const char* mode : modes) {
    for (const char* padding : paddings) {
      const Numbers y = call("SampleGrid", Sampling{mode, padding, false}.attributes(), {x, grid})[0].values;
      EXPECT_TRUE(all_close(y, Numbers(y.size()), 1.5)) << mode << ", " << padding;
    }
  }
}

TEST(SampleGridShapes, MustAgree) {
  for (const Shape& grid : {Shape{1, 4, 4, 3}, Shape{2, 4, 4, 2}, Shape{1, 4, 4, 4, 2}}) {
    EXPECT_TRUE(fails_with([&] { instance_of("SampleGrid").output_shapes({Shape{1, 2, 3, 3}, grid}); }, "[N,H,W,2]"));
  }
}

}  // namespace
}  // namespace opgraft::op::sample_grid_test
