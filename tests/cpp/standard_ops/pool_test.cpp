#include "arrays.hpp"

namespace opgraft::op::pool_test {
namespace {

struct Axis {
  Int extent;
  Int kernel;
  Int stride;
  Int dilation;
  Int before;
  Int after;

  Int width() const { return ((kernel - 1) * dilation) + 1; }

  /// Settles the padding, and returns the number of windows.
  Int place_windows(const std::string& auto_pad, bool ceil_mode) {
    if (auto_pad != "NOTSET") before = after = 0;
    if (auto_pad.starts_with("SAME")) {
      const Int windows = (extent + stride - 1) / stride;
      while (before + extent + after < ((windows - 1) * stride) + width()) {
        ++((before == after) == (auto_pad == "SAME_UPPER") ? after : before);
      }
      return windows;
    }
    const double steps = static_cast<double>(before + extent + after - width()) / stride;
    const Int windows = std::max(0.0, 1 + (ceil_mode ? std::ceil(steps) : std::floor(steps)));
    return ceil_mode && windows > 0 && (windows - 1) * stride >= before + extent ? windows - 1 : windows;
  }
};

struct Window {
  std::vector<Index> inside;
  Int with_padding = 0;
};

Window window_of(const std::vector<Axis>& axes, const Index& output) {
  Shape kernel;
  for (const Axis& axis : axes) kernel.push_back(axis.kernel);
  Window window;
  for_each_index(kernel, [&](const Index& tap) {
    Index index = output;
    bool inside = true;
    bool within_padding = true;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const Int place = index[2 + i] = (output[2 + i] * axes[i].stride) - axes[i].before + (tap[i] * axes[i].dilation);
      inside = inside && place >= 0 && place < axes[i].extent;
      within_padding = within_padding && place < axes[i].extent + axes[i].after;
    }
    if (inside) window.inside.push_back(index);
    if (within_padding) ++window.with_padding;
  });
  return window;
}

class Pool : public StandardOperator {
 protected:
  struct Case {
    Array x;
    Attributes attributes;
    std::vector<Axis> axes = {};
    Shape pooled = {};
  };

  Case random_case(Type type, const char* operation) {
    const std::string auto_pad = chance.word({"NOTSET", "NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
    const bool ceil_mode = chance.one_in(2);
    Shape shape = chance.shape(2, 2);
    Case c{{}, {{"operation", Strings{operation}}, {"auto_pad", Strings{auto_pad}}, {"ceil_mode", Ints{ceil_mode}}}};
    c.pooled = shape;
    Ints kernel;
    Ints strides;
    Ints dilations;
    Ints pads;
    Ints end_pads;
    for (Int left = chance.between(1, 3); left > 0; --left) {
      Axis axis{shape.emplace_back(chance.extent(8)),       kernel.emplace_back(chance.between(1, 3)),
                strides.emplace_back(chance.between(1, 3)), dilations.emplace_back(chance.between(1, 2)),
                pads.emplace_back(chance.between(0, 2)),    end_pads.emplace_back(chance.between(0, 2))};
      c.pooled.push_back(axis.place_windows(auto_pad, ceil_mode));
      c.axes.push_back(axis);
    }
    pads.insert(pads.end(), end_pads.begin(), end_pads.end());
    c.attributes.insert({{"kernel_shape", kernel}, {"strides", strides}, {"dilations", dilations}, {"pads", pads}});
    c.x = chance.multiples(type, shape, 1, -9, 9);
    return c;
  }
};
INSTANTIATE_ON_BOTH_DEVICES(Pool);

TEST_P(Pool, MaxMatchesAPlainReference) {
  for (int trial = 0; trial < 150; ++trial) {
    Case c = random_case(chance.among(std::array{Type::float32, Type::float16, Type::int32}), "max");
    const bool column_major = chance.one_in(2);
    const bool with_indices = !chance.one_in(4);
    c.attributes.insert({{"storage_order", Ints{column_major}}, {"with_indices", Ints{with_indices}}});
    Array indices{{Type::int32, c.pooled}};
    const Array values = tabulate(c.x.tensor.type, c.pooled, [&](const Index& output) {
      std::vector<Index> inside = window_of(c.axes, output).inside;
      indices.values.push_back(-1);
      if (inside.empty()) return 0.0;
      Index& best = *std::max_element(inside.begin(), inside.end(),
                                      [&](const Index& a, const Index& b) { return at(c.x, a) < at(c.x, b); });
      const double largest = at(c.x, best);
      Shape shape = c.x.tensor.shape;
      if (column_major) {
        std::reverse(shape.begin() + 2, shape.end());
        std::reverse(best.begin() + 2, best.end());
      }
      indices.values.back() = offset_of(shape, best);
      return largest;
    });
    const std::vector<Array> outputs = call("Pool", c.attributes, {c.x});
    ASSERT_EQ(outputs.size(), with_indices ? 2U : 1U);
    ASSERT_TRUE(matches(outputs[0], values, 0)) << "trial " << trial;
    ASSERT_TRUE(matches(outputs.back(), with_indices ? indices : values, 0)) << "trial " << trial;
  }
}

TEST_P(Pool, AverageAndNormMatchAPlainReference) {
  for (int trial = 0; trial < 200; ++trial) {
    const bool averages = trial % 3 != 0;
    Case c = random_case(chance.among(real_types), averages ? "average" : "lp");
    const bool count_padding = chance.one_in(2);
    const float p = chance.between(1, 3);
    c.attributes.insert({{"count_include_pad", Ints{count_padding}}, {"p", Floats{p}}});
    const Array expected = tabulate(c.x.tensor.type, c.pooled, [&](const Index& output) {
      const Window window = window_of(c.axes, output);
      double sum = 0;
      for (const Index& index : window.inside) sum += averages ? at(c.x, index) : std::pow(std::abs(at(c.x, index)), p);
      const Int count = count_padding ? window.with_padding : std::ssize(window.inside);
      return averages ? sum / std::max<Int>(count, 1) : std::pow(sum, 1.0 / p);
    });
    ASSERT_TRUE(matches(call("Pool", c.attributes, {c.x})[0], expected)) << "trial " << trial;
  }
}

TEST_P(Pool, MaxKeepsNanAndMinusInfinity) {
  const Array x = floats({1, 1, 4}, {-INFINITY, -INFINITY, NAN, 3});
  EXPECT_TRUE(matches(call("Pool", {{"kernel_shape", Ints{2}}}, {x})[0], floats({1, 1, 3}, {-INFINITY, NAN, NAN})));
}

TEST(PoolAttributes, MustAgree) {
  EXPECT_TRUE(fails_with([] { instance_of("Pool"); }, "kernel_shape must have 1 to 3 values"));
  EXPECT_TRUE(
      fails_with([] { instance_of("Pool", {{"kernel_shape", Ints{2, 2}}, {"pads", Ints{1, 1}}}); }, "4 values"));
  EXPECT_TRUE(fails_with([] { instance_of("Pool", {{"kernel_shape", Ints{2}}}).output_shapes({Shape{1, 1, 4, 4}}); },
                         "x must have 3 axes"));
}

}  // namespace
}  // namespace opgraft::op::pool_test
