#include "arrays.hpp"

namespace opgraft::op::dcn_test {
namespace {

struct Axis {
  Int extent;
  Int kernel;
  Int stride;
  Int pad;
  Int dilation;

  Int outputs() const {
    const Int room = extent + (2 * pad) - (dilation * (kernel - 1)) - 1;
    return room < 0 ? 0 : (room / stride) + 1;
  }
  double position(Int output, Int tap, double scale, double offset) const {
    const Int centre = dilation * (kernel - 1) / 2;
    return (output * stride) - pad + centre + (scale * ((tap * dilation) - centre + offset));
  }
};

struct Layer {
  Axis down;
  Axis across;
  Int groups;
  Int group_channels;
  float scale;
  bool remove_center;

  Int taps() const { return (down.kernel * across.kernel) - remove_center; }
  Shape per_pixel(Int images, Int count) const { return {images, down.outputs(), across.outputs(), count}; }

  Attributes attributes() const {
    Attributes all{{"group", Ints{groups}},
                   {"group_channels", Ints{group_channels}},
                   {"offset_scale", Floats{scale}},
                   {"remove_center", Ints{remove_center}}};
    for (const auto& [suffix, axis] : {std::pair(std::string("_h"), down), std::pair(std::string("_w"), across)}) {
      all["kernel" + suffix] = Ints{axis.kernel};
      all["stride" + suffix] = Ints{axis.stride};
      all["pad" + suffix] = Ints{axis.pad};
      all["dilation" + suffix] = Ints{axis.dilation};
    }
    return all;
  }

  /// Every pixel of the map, weighted by a tent round each tap.
  Array aggregate(const Array& x, const Array& offset, const Array& mask) const {
    return tabulate(x.tensor.type, per_pixel(x.tensor.shape[0], groups * group_channels), [&](const Index& o) {
      double sum = 0;
      Int tap = o[3] / group_channels * taps();
      for (Int i = 0; i < across.kernel; ++i) {
        for (Int j = 0; j < down.kernel; ++j) {
          if (remove_center && i == across.kernel / 2 && j == down.kernel / 2) continue;
          const double px = across.position(o[2], i, scale, at(offset, {o[0], o[1], o[2], 2 * tap}));
          const double py = down.position(o[1], j, scale, at(offset, {o[0], o[1], o[2], (2 * tap) + 1}));
          const double gain = at(mask, {o[0], o[1], o[2], tap++});
          for (Int row = 0; row < down.extent; ++row) {
            for (Int column = 0; column < across.extent && tent(py - row) > 0; ++column) {
              const double weight = tent(py - row) * tent(px - column);
              if (weight > 0) sum += gain * weight * at(x, {o[0], row, column, o[3]});
            }
          }
        }
      }
      return sum;
    });
  }

  /// DCNv4's form. Its padding must not be read.
  Array joined(const Array& offset, const Array& mask) const {
    const Int size = 3 * taps();
    return tabulate(mask.tensor.type, per_pixel(mask.tensor.shape[0], ((groups * size) + 7) / 8 * 8), [&](Index i) {
      const Int group = i[3] / size;
      const Int place = i[3] % size;
      if (group >= groups) return double{NAN};
      const bool is_offset = place < 2 * taps();
      i[3] = is_offset ? (group * 2 * taps()) + place : (group * taps()) + place - (2 * taps());
      return at(is_offset ? offset : mask, i);
    });
  }
};

class Dcn : public StandardOperator {
 protected:
  void check(Type type, Int images, const Layer& layer, bool wild, std::size_t misalignment = 0) {
    const Shape shape{images, layer.down.extent, layer.across.extent, layer.groups * layer.group_channels};
    const Shape offsets = layer.per_pixel(images, 2 * layer.groups * layer.taps());
    const Array x = chance.uniform(type, shape, -1, 1);
    const Array offset = wild ? chance.wild(offsets) : chance.uniform(type, offsets, -2, 2);
    const Array mask = chance.uniform(type, layer.per_pixel(images, layer.groups * layer.taps()), -1, 1);
    const Array expected = layer.aggregate(x, offset, mask);
    const auto result = [&](const char* name, const std::vector<Array>& inputs) {
      return run(instance_of(name, layer.attributes()), device(), inputs, {}, {misalignment})[0];
    };
    EXPECT_TRUE(matches(result("TRTDCNv3", {x, offset, mask}), expected));
    EXPECT_TRUE(matches(result("DCNv4", {x, layer.joined(offset, mask)}), expected));
  }
};
INSTANTIATE_ON_BOTH_DEVICES(Dcn);

TEST_P(Dcn, MatchesAPlainSum) {
  const auto axis = [&] {
    return Axis{chance.extent(6), chance.between(1, 4), chance.between(1, 2), chance.between(0, 2),
                chance.between(1, 2)};
  };
  for (int trial = 0; trial < 80 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const Layer layer{axis(),
                      axis(),
                      chance.between(1, 3),
                      chance.among(Index{1, 5, 8, 12}),
                      chance.among(std::array{1.F, 2.F, 0.5F}),
                      chance.one_in(3)};
    const bool wild = trial % 5 == 0;
    const Type type = wild ? Type::float32 : chance.among(real_types);
    check(type, chance.extent(2), layer, wild, trial % 4 == 0 ? 1 : 0);
  }
}

// Threads go by tiles of 8 by 4 pixels, and by slices of a cache line of channels.
TEST_P(Dcn, SeveralTilesAndSlices) {
  for (const Type type : real_types) check(type, 1, {{5, 3, 1, 1, 1}, {9, 3, 1, 1, 1}, 8, 16, 1, false}, false);
}

TEST(DcnShapes, ThatDoNotFitTheAttributesAreRefused) {
  const auto shapes = [](const char* name, const InputShapes& inputs) {
    return [=] { instance_of(name, {{"group", Ints{2}}}).output_shapes(inputs); };
  };
  const Shape x{1, 5, 6, 32};
  EXPECT_TRUE(fails_with(shapes("TRTDCNv3", {x, Shape{1, 5, 6, 32}, Shape{1, 5, 6, 18}}), "shifts must be [1,5,6,36]"));
  EXPECT_TRUE(fails_with(shapes("TRTDCNv3", {x, Shape{1, 5, 6, 36}, Shape{1, 4, 6, 18}}), "mask must be [1,5,6,18]"));
  EXPECT_TRUE(fails_with(shapes("DCNv4", {x, Shape{1, 5, 6, 54}}), "offset_mask must be [1,5,6,56]"));
  EXPECT_TRUE(fails_with(shapes("DCNv4", {Shape{1, 5, 6, 31}, Shape{1, 5, 6, 56}}), "2 groups of 16 channels"));
}

}  // namespace
}  // namespace opgraft::op::dcn_test
