#include "vision/convert/darknet/darknet.hpp"

#include <algorithm>
#include <cmath>

#include "base/files.hpp"
#include "support/support.hpp"

namespace opgraft::darknet {
namespace {

using test::fails_with;

/// A cfg from words, one to a line. [net] takes lines 1 to 4.
std::string cfg_of(const std::string& layers) {
  std::string text = "[net] width=8 height=4 channels=3 " + layers;
  std::ranges::replace(text, ' ', '\n');
  return text;
}

Blueprint blueprint_of(const std::string& layers) { return translate(parse_cfg(cfg_of(layers), "x.cfg"), {}); }

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

std::vector<Initializer> read(std::string bytes, const WeightBlock& block) {
  const File file(fmemopen(bytes.data(), bytes.size(), "r"));
  return read_weights(file.get(), std::ssize(bytes), "x.weights", {&block, 1}, 1);
}

TEST(Cfg, ReadsAsDarknetDoes) {
  const auto cfg = parse_cfg("; note\n[network]\n a = 2 1#note\na=5\nb=1.5y\nc=-1, +4,\n[conv]", "x.cfg");
  ASSERT_EQ(cfg.size(), 2);
  EXPECT_EQ(cfg[0].integer("a", 0), 21);
  EXPECT_EQ(cfg[0].real("b", 0), 1.5F);
  EXPECT_EQ(cfg[0].integers("c"), (std::vector{-1, 4}));
  EXPECT_EQ(cfg[1].title(), "layer 0 [convolutional]");
}

TEST(Cfg, MistakesNameTheLineAndTheLayer) {
  const std::string head = " [yolo] classes=1 anchors=1,1";
  const std::pair<std::string, const char*> cases[] = {
      {"[conv] filters", "x.cfg, line 6: expected [section] or key=value, not 'filters'"},
      {"[conv] filters=many", "line 6: layer 0 [convolutional]: `filters` needs a number, not 'many'"},
      {"[conv] stride=0", "`stride` must be at least 1, not 0"},
      {"[conv] filters=1e9", "`filters` is out of range"},
      {"[conv] size=5", "a window of 5 does not fit its input of 8x4x3"},
      {"[conv] groups=2", "2 groups do not divide 3 channels"},
      {"[conv] antialiasing=1", "`antialiasing` is not supported"},
      {"[conv] activation=stair", "the activation `stair` is not supported"},
      {"[conv] [shortcut] from=0 weights_type=per_feature", "`weights_type` is not supported"},
      {"[conv] [route] layers=-2", "line 7: layer 1 [route]: -2 names no earlier layer"},
      {"[conv] [route]", "`layers` is missing"},
      {"[conv] [max] stride=2 [route] layers=0,1", "inputs of 8x4x1 and 4x2x1 differ in size"},
      {"[lstm]", "layer 0 [lstm]: this kind of layer is not supported"},
      {"[conv]", "not a detector"},
      {"[conv] filters=255" + head, "need filters=6 in the layer before, not 255"},
      {"[conv] filters=6" + head + " mask=1", "anchor 1 is wanted"},
      {"[conv] filters=6" + head + " scale_x_y=1,05", "a point for decimals"},
      {"[conv] filters=6" + head + " [conv]", "reading layer 1, a detection head"},
      {"[conv] filters=6" + head + " [route] layers=0" + head + " new_coords=1", "differs from the first head's"},
  };
  for (const auto& mistake : cases) EXPECT_TRUE(fails_with([&] { blueprint_of(mistake.first); }, mistake.second));
  EXPECT_TRUE(fails_with([] { parse_cfg("", "x.cfg"); }, "x.cfg is empty"));
  EXPECT_TRUE(fails_with([] { parse_cfg("\x89PNG", "x.cfg"); }, "line 1: a Darknet cfg starts with [net]"));
}

TEST(Cfg, AMisspeltKeyIsRefusedAndAnUnknownOnePasses) {
  for (const std::string key : {"activaton", "activattion", "acitvation", "activasion", "ctivation"}) {
    EXPECT_TRUE(fails_with([&] { parse_cfg("[net]\n[conv]\n" + key + "=leaky", "x.cfg"); }, "write `activation`"))
        << key;
  }
  EXPECT_EQ(parse_cfg("[net]\n[conv]\nactivation=leaky\nstride_x=2\nstopbackward=1", "x.cfg").size(), 2);
}

TEST(Cfg, SiluHasTwoMeaningsAndIsRefused) {
  const auto convert = [] { blueprint_of("[conv] filters=6 activation=silu [yolo] classes=1 anchors=1,1"); };
  EXPECT_TRUE(fails_with(convert, "line 7"));
  EXPECT_TRUE(fails_with(convert, "write `relu` if Darknet trained these weights, or else `swish`"));
}

TEST(Cfg, SetsPreprocessingAndSuppression) {
  const auto network =
      blueprint_of("letter_box=1 [conv] filters=6 [yolo] classes=1 anchors=1,1 nms_kind=diounms beta_nms=0.8").network;
  EXPECT_EQ(network.info.preprocessing.fit, Fit::letterbox);
  EXPECT_EQ(network.diou_beta, 0.8F);
}

TEST(Weights, BatchNormIsFoldedAfterEitherHeader) {
  // Bias 1, scale 6, mean 2, variance 8 and an epsilon of 1 make a gain of 2.
  const std::string values = bytes_of(Floats{1, 6, 2, 8, 10, 20});
  for (const auto& header : {std::vector{0, 1, 0, 7}, std::vector{0, 2, 0, 7, 0}}) {
    const auto initializers = read(bytes_of(header) + values, {.kernel_dims = {1, 2, 1, 1}, .batch_norm = true});
    EXPECT_EQ(initializers.at(0).value.floats(), (Floats{20, 40}));
    EXPECT_EQ(initializers.at(1).value.floats(), (Floats{-3}));
  }
}

TEST(Weights, DamageIsNamed) {
  const WeightBlock block{.layer = "layer 0", .kernel_dims = {1, 1, 1, 1}};
  const std::string header = bytes_of(std::vector{0, 2, 0, 0, 0});
  EXPECT_TRUE(fails_with([&] { read("abc", block); }, "has 3 bytes, but the cfg needs 28: it ends in the header"));
  EXPECT_TRUE(fails_with([&] { read(header + bytes_of(Floats{1}), block); }, "it ends in layer 0"));
  EXPECT_TRUE(fails_with([&] { read(header + bytes_of(Floats{1, NAN}), block); }, "layer 0 are not finite"));
}

TEST(Darknet, TheDemoModelPassesTheChecker) {
  const conversion::Network network = read_network(test::source_dir() / "demo/shapes.cfg", {});
  EXPECT_EQ(checker_error(network.model), std::nullopt);
  EXPECT_EQ(network.model.graph.outputs.at(0).dims(), (Dims{-1, 10, 10, 16}));
}

}  // namespace
}  // namespace opgraft::darknet
