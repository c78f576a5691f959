#include <cfloat>

#include "arrays.hpp"

namespace opgraft::op::pyramid_test {
namespace {

enum Kind : std::uint8_t { single, multiple, rotated };

constexpr Int finest = 4;

struct Extractor {
  Kind kind;
  Int rows, columns, ratio;
  bool aligned, largest, clockwise;
  float growth;

  const char* name() const {
    return std::array{"MMCVRoiAlign", "MMCVMultiLevelRoiAlign", "MMCVMultiLevelRotatedRoiAlign"}[kind];
  }

  Attributes attributes() const {
    Attributes all{{"output_height", Ints{kind == single ? rows : columns}},
                   {"output_width", Ints{kind == single ? columns : rows}},
                   {"sampling_ratio", Ints{ratio}},
                   {"aligned", Ints{aligned}}};
    if (kind == single) {
      all.insert({{"mode", Strings{largest ? "max" : "avg"}}, {"spatial_scale", Floats{1}}});
    } else {
      all.insert(
          {{"featmap_strides", Floats{1, 2, 4}}, {"finest_scale", Ints{finest}}, {"roi_scale_factor", Floats{growth}}});
      all[kind == rotated ? "clockwise" : "pool_mode"] = Ints{kind == rotated ? clockwise : !largest};
    }
    return all;
  }

  static double sample(const Array& map, Int image, Int channel, double x, double y) {
    const Shape& shape = map.tensor.shape;
    if (y < -1 || y > shape[2] || x < -1 || x > shape[3]) return 0;
    x = std::clamp<double>(x, 0, shape[3] - 1);
    y = std::clamp<double>(y, 0, shape[2] - 1);
    const double* plane = &map.values[offset_of(shape, {image, channel, 0, 0})];
    double sum = 0;
    for (auto r = static_cast<Int>(y); r <= std::ceil(y); ++r) {
      for (auto c = static_cast<Int>(x); c <= std::ceil(x); ++c)
        sum += tent(r - y) * tent(c - x) * plane[(r * shape[3]) + c];
    }
    return sum;
  }

  double pool(const std::vector<Array>& maps, const double* roi, const Index& output) const {
    const bool turns = kind == rotated;
    double size[] = {turns ? roi[3] : roi[3] - roi[1], turns ? roi[4] : roi[4] - roi[2]};
    const double level = std::floor(std::log2((std::sqrt(std::max(size[0] * size[1], 0.)) / finest) + 1e-6));
    const int chosen = static_cast<int>(std::clamp<double>(level, 0, maps.size() - 1));
    const Array& map = maps[chosen];
    if (roi[0] < 0 || roi[0] >= map.tensor.shape[0] || map.values.empty()) return 0;

    double centre[2];
    Numbers places[2];
    for (const int axis : {0, 1}) {
      centre[axis] = ((roi[1 + axis] + (turns ? 0 : size[axis] / 2)) / (1 << chosen)) - (aligned ? 0.5 : 0);
      if (growth > 0 && kind != single) size[axis] = turns ? size[axis] * growth : ((size[axis] + 1) * growth) - 1;
      const double given = size[axis] / (1 << chosen);
      const double side = turns || !aligned ? std::max(given, 1.) : kind == single ? given : std::max(given, 0.);
      const Int bins = axis == 0 ? columns : rows;
      const Int count = ratio > 0 ? ratio : static_cast<Int>(std::ceil(side / bins));
      for (Int i = 0; i < count; ++i) {
        places[axis].push_back(((output[3 - axis] + ((i + 0.5) / count)) * side / bins) - ((turns ? side : given) / 2));
      }
    }
    const double angle = !turns ? 0 : clockwise ? -roi[5] : roi[5];
    Numbers samples;
    for (const double v : places[1]) {
      for (const double u : places[0]) {
        samples.push_back(sample(map, static_cast<Int>(roi[0]), output[1],
                                 centre[0] + (u * std::cos(angle)) + (v * std::sin(angle)),
                                 centre[1] - (u * std::sin(angle)) + (v * std::cos(angle))));
      }
    }
    if (samples.empty()) return !largest ? 0 : map.tensor.type == Type::float32 ? -FLT_MAX : -65504;
    return largest ? std::ranges::max(samples) : std::reduce(samples.begin(), samples.end()) / samples.size();
  }
};

class Pyramid : public StandardOperator {
 protected:
  static Array extract(const Extractor& extractor, std::vector<Array> maps, const Array& rois) {
    maps.insert(extractor.kind == single ? maps.end() : maps.begin(), rois);
    return call(extractor.name(), extractor.attributes(), maps)[0];
  }

  static void check(const Extractor& extractor, const std::vector<Array>& maps, const Array& rois, double tolerance) {
    const Shape shape{rois.tensor.shape[0], maps[0].tensor.shape[1], extractor.rows, extractor.columns};
    const Array expected = tabulate(maps[0].tensor.type, shape, [&](const Index& i) {
      return extractor.pool(maps, &rois.values[i[0] * rois.tensor.shape[1]], i);
    });
    EXPECT_TRUE(matches(extract(extractor, maps, rois), expected, tolerance))
        << extractor.name() << ", ratio " << extractor.ratio << ", aligned " << extractor.aligned << ", max "
        << extractor.largest << ", growth " << extractor.growth;
  }
};
INSTANTIATE_ON_BOTH_DEVICES(Pyramid);

// For output_size=(2, 3), MMDeploy writes a height of 3 and a width of 2.
TEST_P(Pyramid, AnExportThatIsNotSquareGivesPyTorchsBins) {
  const Array map = tabulate(Type::float32, {1, 1, 4, 6}, [](const Index& i) { return (10 * i[2]) + i[3]; });
  const Array expected = floats({1, 1, 2, 3}, {5.5, 7.5, 9.5, 25.5, 27.5, 29.5});
  Attributes attributes{
      {"output_height", Ints{3}}, {"output_width", Ints{2}}, {"featmap_strides", Floats{1}}, {"aligned", Ints{1}}};
  const Array turned = floats({1, 6}, {0, 3, 2, 6, 4, 0});
  EXPECT_TRUE(matches(call("MMCVMultiLevelRotatedRoiAlign", attributes, {turned, map})[0], expected));
  attributes["pool_mode"] = Ints{1};
  EXPECT_TRUE(matches(call("MMCVMultiLevelRoiAlign", attributes, {floats({1, 5}, {0, 0, 0, 6, 4}), map})[0], expected));
}

TEST_P(Pyramid, MatchesAPlainReference) {
  for (int trial = 0; trial < 120 && !HasFailure(); ++trial) {
    const auto kind = static_cast<Kind>(trial % 3);
    const Extractor extractor{kind,
                              chance.between(1, 3),
                              chance.between(1, 3),
                              chance.between(0, 2),
                              chance.one_in(2),
                              kind != rotated && chance.one_in(2),
                              chance.one_in(2),
                              chance.among(Floats{-1, 1.25})};
    const Type type = chance.among(real_types);
    const Shape shape{chance.extent(2), chance.extent(10)};
    std::vector<Array> maps;
    for (Int left = kind == single ? 1 : chance.between(1, 3); left > 0; --left) {
      maps.push_back(chance.uniform(type, {shape[0], shape[1], chance.extent(12), chance.extent(12)}, -1, 1));
    }
    // Random sides would leave doubt about a count of samples, or about the map's edge, only once in a million.
    const Int width = kind == rotated ? 6 : 5;
    Array rois = chance.uniform(Type::float32, {chance.extent(6), width}, -4, 24);
    for (std::size_t i = 0; i < rois.values.size(); i += width) {
      rois.values[i] = chance.one_in(6) ? chance.among(Numbers{-1, 2, 1e9}) : chance.between(0, 1);
      rois.values[i + 1] /= 4;
      rois.values[i + 2] /= 4;
    }
    check(extractor, maps, rois, tolerance_of(type));
  }
}

TEST_P(Pyramid, ARoiFarLargerThanTheMapKeepsEverySampleOnIt) {
  const std::vector maps{chance.uniform(Type::float32, {1, 1, 3, 4}, -9000, -1000)};
  check({multiple, 1, 1, 0, true, false, false, -1}, maps, floats({1, 5}, {0, -70.25, -20.25, 30, 60}), 1e-4);
  check({multiple, 1, 1, 0, true, true, false, -1}, maps, floats({1, 5}, {0, -70.25, -20.25, 30, 60}), 0);
  check({rotated, 1, 1, 0, true, false, false, -1}, maps,
        floats({2, 6}, {0, 20, -9, 100, 90, 0.75, 0, -15, 12, 80, 99, -2.5}), 1e-4);
}

TEST_P(Pyramid, WildRoisNeitherReadOutsideNorHang) {
  for (int trial = 0; trial < 6; ++trial) {
    const Extractor extractor{static_cast<Kind>(trial % 3), 2, 2, trial / 3, false, trial % 3 != rotated, false, -1};
    const Array rois = chance.wild({300, extractor.kind == rotated ? 6 : 5});
    const Array y = extract(extractor, {floats({2, 2, 4, 4}, Numbers(64, 1))}, rois);
    EXPECT_TRUE(all_close(y.values, Numbers(y.values.size()), 1.001)) << extractor.name();
  }
}

}  // namespace
}  // namespace opgraft::op::pyramid_test
