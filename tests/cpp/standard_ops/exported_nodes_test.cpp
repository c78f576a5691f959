// The small operators that exist for other projects' exports.
#include "arrays.hpp"

namespace opgraft::op::exported_nodes_test {
namespace {

class ExportedNodes : public StandardOperator {
 protected:
  /// As int64, those that are out of range would be in range if they were cut to 32 bits.
  std::pair<Array, Array> wide_and_narrow_indices(const Shape& shape, Int extent) {
    const Array narrow = tabulate(Type::int32, shape, [&](const Index&) { return chance.untrusted_index(extent); });
    if (chance.one_in(3)) return {narrow, narrow};
    Array wide{{Type::int64, shape}, narrow.values};
    for (double& index : wide.values) index = std::abs(index) >= 1 << 28 ? std::copysign(0x1p32, index) : index;
    return {wide, narrow};
  }
};
INSTANTIATE_ON_BOTH_DEVICES(ExportedNodes);

TEST_P(ExportedNodes, GridSamplerIsSampleGrid) {
  const Strings modes{"linear", "nearest", "cubic"};
  const Strings paddings{"zeros", "border", "reflection"};
  for_each_index({3, 3, 2}, [&](const Index& i) {
    const Type type = chance.among(real_types);
    const std::vector inputs{chance.uniform(type, {2, 3, 4, 5}, -1, 1), chance.uniform(type, {2, 3, 6, 2}, -2, 2)};
    const Attributes numbers{
        {"interpolation_mode", Ints{i[0]}}, {"padding_mode", Ints{i[1]}}, {"align_corners", Ints{i[2]}}};
    const Attributes words{
        {"mode", Strings{modes[i[0]]}}, {"padding_mode", Strings{paddings[i[1]]}}, {"align_corners", Ints{i[2]}}};
    EXPECT_TRUE(matches(call("grid_sampler", numbers, inputs)[0], call("SampleGrid", words, inputs)[0], 0));
  });
}

TEST_P(ExportedNodes, TheScattersTakeEitherTypeOfIndex) {
  for (int trial = 0; trial < 24; ++trial) {
    const Type type = number_types[trial % 4];
    const Array data = chance.multiples(type, {4, 5}, 1, -9, 9);
    const Array updates = chance.multiples(type, {3, 5}, 1, -9, 9);
    const Attributes adds{{"reduction", Strings{"add"}}};
    const auto [rows, narrow_rows] = wide_and_narrow_indices({3, 1}, 4);
    EXPECT_TRUE(matches(call("TRTScatterND", {}, {data, rows, updates})[0],
                        call("ScatterSlices", {}, {data, narrow_rows, updates})[0]));
    const auto [places, narrow_places] = wide_and_narrow_indices({3, 5}, 4);
    EXPECT_TRUE(matches(call("ScatterElements_TRT", {*adds.begin(), {"axis", Ints{-2}}}, {data, places, updates})[0],
                        call("ScatterAlongAxis", adds, {data, narrow_places, updates})[0]));
  }
}

TEST_P(ExportedNodes, GatherTopk) {
  for (int trial = 0; trial < 80; ++trial) {
    const Int axis = chance.between(0, 2);
    Shape shape = chance.shape(axis + chance.between(1, 3), 4);
    Shape picked = shape;
    picked[axis] = chance.extent(5);
    if (chance.one_in(4)) std::fill_n(shape.begin(), axis, 1);
    const Type type = chance.among(number_types);
    const Array data = chance.multiples(type, shape, 1, 1, 99);
    const Array indices = wide_and_narrow_indices({picked.begin(), picked.begin() + axis + 1}, shape[axis]).first;
    const Array expected = tabulate(type, picked, [&](Index i) {
      const auto index = static_cast<Int>(at(indices, i));
      for (Int batch = 0; batch < axis; ++batch) i[batch] %= shape[batch];
      i[axis] = index < 0 ? index + shape[axis] : index;
      return i[axis] >= 0 && i[axis] < shape[axis] ? at(data, i) : 0;
    });
    ASSERT_TRUE(matches(call("GatherTopk", {}, {data, indices})[0], expected)) << "trial " << trial;
  }
}

TEST_P(ExportedNodes, GridPriors) {
  for (int trial = 0; trial < 20; ++trial) {
    const Type type = chance.among(real_types);
    const Shape shape{chance.extent(5), chance.extent(5), chance.extent(3), 4};
    const Array base = chance.multiples(type, {shape[2], 4}, 0.5, -9, 9);
    Array expected = tabulate(
        type, shape, [&](const Index& i) { return at(base, {i[2], i[3]}) + (i[3] % 2 == 0 ? 4 * i[1] : 16 * i[0]); });
    expected.tensor.shape = {count_of(shape) / 4, 4};
    const Type any = trial % 2 == 0 ? Type::int32 : Type::int64;
    const std::vector inputs{base, chance.uniform(any, {shape[0]}, 0, 9), chance.uniform(any, {shape[1]}, 0, 9)};
    EXPECT_TRUE(matches(call("GridPriorsTRT", {{"stride_h", Ints{16}}, {"stride_w", Ints{4}}}, inputs)[0], expected));
  }
}

TEST_P(ExportedNodes, BatchTile) {
  for (const Type type : real_types) {
    const Array x = chance.uniform(type, {1, 2, 5, 1}, -1, 1);
    const Array expected = tabulate(type, {3, 2, 5, 1}, [&](const Index& i) { return at(x, {0, i[1], i[2], 0}); });
    EXPECT_TRUE(matches(call("BatchTilePlugin_TRT", {}, {chance.uniform(type, {3, 1}, 0, 1), x})[0], expected, 0));
  }
}

TEST_P(ExportedNodes, InstanceNormalization) {
  for (const Shape& shape : {Shape{2, 3, 7}, {1, 2, 40, 30}, {2, 2, 2, 3, 4}, {0, 2, 3}, {2, 3, 1}}) {
    for (const auto& [type, weight] :
         {std::pair(Type::float32, Type::float32), {Type::float16, Type::float32}, {Type::float16, Type::float16}}) {
      const Array x = chance.uniform(type, shape, 2, 6);
      const Array scale = chance.uniform(weight, {shape[1]}, -1, 1);
      const Array bias = chance.uniform(weight, {shape[1]}, -1, 1);
      const Int length = count_of({shape.begin() + 2, shape.end()});
      Array expected = x;
      for (Int row = 0; row < shape[0] * shape[1]; ++row) {
        const std::span values = std::span(expected.values).subspan(row * length, length);
        const double mean = std::reduce(values.begin(), values.end()) / length;
        double variance = 0;
        for (const double value : values) variance += (value - mean) * (value - mean) / length;
        for (double& value : values) {
          value = ((value - mean) / std::sqrt(variance + 0.25) * scale.values[row % shape[1]]) +
                  bias.values[row % shape[1]];
        }
      }
      EXPECT_TRUE(
          matches(call("TRTInstanceNormalization", {{"epsilon", Floats{0.25}}}, {x, scale, bias})[0], expected));
    }
  }
}

TEST_P(ExportedNodes, Bicubic) {
  for (int trial = 0; trial < 40; ++trial) {
    const Type type = chance.among(real_types);
    const bool aligned = chance.one_in(2);
    const Array x = chance.uniform(type, chance.shape(4, 6), -1, 1);
    Array expected = x;
    Floats factors;
    for (const Int axis : {2, 3}) {
      const Int above = chance.between(1, 12);
      const Int below = chance.between(1, 7);
      const Int in = x.tensor.shape[axis];
      const Int out = in * above / below;
      factors.push_back(static_cast<float>(1. * above / below));
      expected = map_lines(expected, axis, out, [&](const Numbers& line) {
        Numbers results(out);
        for (Int i = 0; i < out; ++i) {
          const double place = aligned ? i * (in - 1.) / std::max<Int>(out - 1, 1) : ((i + 0.5) * below / above) - 0.5;
          for (Int tap = -3; tap < in + 3; ++tap)
            results[i] += keys(tap - place, -0.75) * line[std::clamp<Int>(tap, 0, in - 1)];
        }
        return results;
      });
    }
    const Attributes attributes{{"scale_factor", factors}, {"align_corners", Ints{aligned}}};
    ASSERT_TRUE(matches(call("TRTBicubicInterpolate", attributes, {x})[0], expected)) << "trial " << trial;
  }
}

// The exporter divides the size that was asked for by the input's, and the float may be below the quotient.
TEST(BicubicShape, IsTheSizeThatWasAskedFor) {
  Chance chance;
  for (int trial = 0; trial < 500; ++trial) {
    const Int in = chance.between(3, 2000);
    const Int out = chance.between(3, 2000);
    const Attributes attributes{{"scale_factor", Floats{static_cast<float>(1. * out / in)}}};
    ASSERT_EQ(instance_of("TRTBicubicInterpolate", attributes).output_shapes({Shape{1, 1, in, in}})[0],
              (Shape{1, 1, out, out}));
  }
}

TEST_P(ExportedNodes, Attention) {
  for (int trial = 0; trial < 30; ++trial) {
    const Type type = chance.among(real_types);
    const Int batch = chance.extent(2);
    const Int queries = chance.extent(10);
    const Int length = chance.extent(70);
    const Int depth = chance.extent(9);
    std::vector inputs{chance.uniform(type, {batch, queries, depth}, -1, 1),
                       chance.uniform(type, {batch, length, depth}, -1, 1),
                       chance.uniform(type, {batch, length, chance.extent(5)}, -1, 1)};
    Array mask = chance.uniform(type, {trial % 4 == 3 ? batch : 1, trial % 3 == 0 ? 1 : queries, length}, -1, 1);
    for (std::size_t i = 0; i < mask.values.size(); ++i) {
      mask.values[i] = trial % 4 == 0 ? 0 : i % length % 3 == 1 ? -INFINITY : mask.values[i];
    }
    const Array powers = tabulate(type, {batch, queries, length}, [&](const Index& i) {
      double sum = at(mask, {i[0] % mask.tensor.shape[0], i[1] % mask.tensor.shape[1], i[2]});
      for (Int e = 0; e < depth; ++e)
        sum += at(inputs[0], {i[0], i[1], e}) * at(inputs[1], {i[0], i[2], e}) / std::sqrt(depth);
      return std::exp(sum);
    });
    const Array weights = map_lines(powers, 2, length, [](Numbers line) {
      const double sum = std::reduce(line.begin(), line.end());
      for (double& value : line) value /= sum;
      return line;
    });
    const Array y = tabulate(type, {batch, queries, inputs[2].tensor.shape[2]}, [&](const Index& i) {
      double sum = 0;
      for (Int s = 0; s < length; ++s) sum += at(weights, {i[0], i[1], s}) * at(inputs[2], {i[0], s, i[2]});
      return sum;
    });
    if (trial % 4 == 1) mask.tensor.shape = {mask.tensor.shape[1], length};
    if (trial % 4 != 0) inputs.push_back(mask);
    const std::vector<Array> outputs = call("ScaledDotProductAttentionTRT", {}, inputs);
    ASSERT_TRUE(matches(outputs[0], y)) << "trial " << trial;
    ASSERT_TRUE(matches(outputs[1], weights)) << "trial " << trial;
  }
}

}  // namespace
}  // namespace opgraft::op::exported_nodes_test
