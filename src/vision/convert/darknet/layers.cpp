#include "vision/convert/darknet/layers.hpp"

#include <algorithm>
#include <map>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "opgraft/limits.hpp"
#include "vision/convert/darknet/activations.hpp"

namespace opgraft::darknet {
namespace {

std::string size_of(const Feature& x) { return fmt::format("{}x{}x{}", x.width, x.height, x.channels); }

void check_element_count(const Section& section, std::string_view what, const Dims& dims) {
  double count = 1;
  for (const std::int64_t extent : dims) count *= static_cast<double>(extent);
  if (count > static_cast<double>(limits::darknet_layer_values)) {
    section.reject({}, fmt::format("its {} {} is above the limit of {} values", what, to_string(dims),
                                   limits::darknet_layer_values));
  }
}

/// Ignoring any of these would give wrong answers without a sign.
void refuse_unsupported_options(const Section& section) {
  for (const char* key :
       {"xnor", "binary", "bin_output", "antialiasing", "maxpool_depth", "reverse", "coordconv", "cbn", "sway",
        "rotate", "stretch", "stretch_sway", "dontload", "dontloadscales", "numload", "flatten", "extra"}) {
    if (section.flag(key)) section.reject(key, fmt::format("`{}` is not supported", key));
  }
  if (section.text("weights_type", "none") != "none") section.reject("weights_type", "`weights_type` is not supported");
}

Ints strides_of(const Section& section) {
  const int stride = section.integer("stride", 1);
  return {section.integer("stride_y", stride), section.integer("stride_x", stride)};
}

/// The output of a window of `size` that moves over `x`, which is padded by `padding` in all along each axis.
Feature slide(const Section& section, const Feature& x, std::int64_t size, std::int64_t padding, const Ints& strides) {
  if (size > std::min(x.height, x.width) + padding) {
    section.reject("size", fmt::format("a window of {} does not fit its input of {}", size, size_of(x)));
  }
  return {.channels = x.channels,
          .height = (x.height + padding - size) / strides[0] + 1,
          .width = (x.width + padding - size) / strides[1] + 1};
}

void require_same_grid(const Section& section, std::string_view key, const Feature& a, const Feature& b) {
  if (a.height == b.height && a.width == b.width) return;
  section.reject(key, fmt::format("its inputs of {} and {} differ in size; is the network's size a multiple of 32?",
                                  size_of(a), size_of(b)));
}

Feature shaped_like(const Feature& x, std::string value) { return {std::move(value), x.channels, x.height, x.width}; }

}  // namespace

LayerBuilder::LayerBuilder(Model& model, const std::string& input, std::int64_t channels, std::int64_t height,
                           std::int64_t width)
    : graph_(model),
      input_{graph_.input(input, DataType::float32, {"batch", channels, height, width}), channels, height, width} {}

void LayerBuilder::add_layer(const Section& section) {
  static const std::map<std::string_view, Feature (LayerBuilder::*)(const Section&)> kinds{
      {"avgpool", &LayerBuilder::global_pool},
      {"batchnorm", &LayerBuilder::batch_norm},
      {"convolutional", &LayerBuilder::convolution},
      {"dropout", &LayerBuilder::dropout},
      {"local_avgpool", &LayerBuilder::pool},
      {"maxpool", &LayerBuilder::pool},
      {"reorg", &LayerBuilder::reorg},
      {"reorg3d", &LayerBuilder::reorg},
      {"route", &LayerBuilder::route},
      {"sam", &LayerBuilder::product},
      {"scale_channels", &LayerBuilder::product},
      {"shortcut", &LayerBuilder::shortcut},
      {"upsample", &LayerBuilder::upsample}};
  const auto kind = kinds.find(section.name());
  if (kind == kinds.end()) {
    const bool classifies = section.name() == "softmax" || section.name() == "cost";
    section.reject({}, classifies ? "this ends a classifier, not a detector" : "this kind of layer is not supported");
  }
  refuse_unsupported_options(section);
  Feature output = (this->*kind->second)(section);
  check_element_count(section, "output", {output.channels, output.height, output.width});
  layers_.push_back(std::move(output));
}

Feature LayerBuilder::add_head(const Section& section) {
  Feature input = previous(section);
  layers_.emplace_back();
  return input;
}

Feature LayerBuilder::convolution(const Section& section) {
  const Feature& x = previous(section);
  const std::int64_t filters = section.integer("filters", 1);
  const std::int64_t size = section.integer("size", 1);
  const std::int64_t groups = section.integer("groups", 1);
  const std::int64_t dilation = size == 1 ? 1 : section.integer("dilation", 1);
  const std::int64_t pad = dilation * (section.flag("pad") ? size / 2 : section.integer("padding", 0, 0));
  const Ints strides = strides_of(section);
  if (x.channels % groups != 0 || filters % groups != 0) {
    section.reject("groups",
                   fmt::format("{} groups do not divide {} channels and {} filters", groups, x.channels, filters));
  }

  Feature y = slide(section, x, dilation * (size - 1) + 1, 2 * pad, strides);
  y.channels = filters;
  const WeightBlock block{.kernel_dims = {filters, x.channels / groups, size, size},
                          .batch_norm = section.flag("batch_normalize"),
                          .transposed = section.flag("flipped")};
  if (section.has("share_index")) {
    y.weights = source(section, "share_index", section.integers("share_index").front()).weights;
    if (!y.weights || blocks_[*y.weights].kernel_dims != block.kernel_dims) {
      section.reject("share_index", "`share_index` must name a convolution of the same shape");
    }
  } else {
    y.weights = declare_weights(section, block);
  }
  y.value = add("Conv", {x.value, blocks_[*y.weights].kernel_name, blocks_[*y.weights].bias_name},
                {{"kernel_shape", Ints{size, size}},
                 {"strides", strides},
                 {"pads", Ints(4, pad)},
                 {"dilations", Ints(2, dilation)},
                 {"group", groups}});
  return activated(section, "logistic", std::move(y));
}

Feature LayerBuilder::batch_norm(const Section& section) {
  const Feature& x = previous(section);
  const std::size_t index =
      declare_weights(section, {.kernel_dims = {x.channels, 1, 1, 1}, .batch_norm = true, .stores_kernel = false});
  return shaped_like(x, add("Conv", {x.value, blocks_[index].kernel_name, blocks_[index].bias_name},
                            {{"kernel_shape", Ints{1, 1}}, {"group", x.channels}}));
}

Feature LayerBuilder::pool(const Section& section) {
  const Feature& x = previous(section);
  const int size = section.integer("size", section.integer("stride", 1));
  const int padding = section.integer("padding", size - 1, 0);  // both sides together
  const int before = padding / 2;
  const int after = padding - before;
  if (after >= size) section.reject("padding", "the padding leaves windows with no pixel in them");
  const Ints strides = strides_of(section);
  Feature y = slide(section, x, size, padding, strides);
  y.value =
      add(section.name() == "maxpool" ? "MaxPool" : "AveragePool", {x.value},
          {{"kernel_shape", Ints{size, size}}, {"strides", strides}, {"pads", Ints{before, before, after, after}}});
  return y;
}

Feature LayerBuilder::global_pool(const Section& section) {
  const Feature& x = previous(section);
  return {add("GlobalAveragePool", {x.value}), x.channels, 1, 1};
}

Feature LayerBuilder::route(const Section& section) {
  const int groups = section.integer("groups", 1);
  const int group = section.integer("group_id", 0, 0);
  if (group >= groups) section.reject("group_id", fmt::format("there is no group {} of {}", group, groups));
  const std::vector<int> numbers = section.integers("layers");
  const Feature& first = source(section, "layers", numbers.front());
  Strings parts;
  std::int64_t channels = 0;
  for (const int number : numbers) {
    const Feature& x = source(section, "layers", number);
    require_same_grid(section, "layers", first, x);
    if (x.channels % groups != 0)
      section.reject("groups", fmt::format("{} groups do not divide {} channels", groups, x.channels));
    const std::int64_t share = x.channels / groups;
    parts.push_back(slice_channels(x, group * share, (group + 1) * share));
    channels += share;
  }
  const std::string joined = parts.size() == 1 ? parts.front() : add("Concat", parts, {{"axis", 1}});
  return {joined, channels, first.height, first.width};
}

Feature LayerBuilder::shortcut(const Section& section) {
  Feature y = shaped_like(previous(section), previous(section).value);
  for (const int number : section.integers("from")) {
    const Feature& other = source(section, "from", number);
    require_same_grid(section, "from", y, other);
    // Only the channels that both have are summed; the previous layer's others pass through.
    const std::int64_t common = std::min(y.channels, other.channels);
    const std::string sum = add("Add", {scaled(slice_channels(y, 0, common), section.real("alpha", 1)),
                                        scaled(slice_channels(other, 0, common), section.real("beta", 1))});
    y.value = common == y.channels ? sum : add("Concat", {sum, slice_channels(y, common, y.channels)}, {{"axis", 1}});
  }
  return activated(section, "linear", std::move(y));
}

Feature LayerBuilder::product(const Section& section) {
  const Feature& factor = previous(section);
  const Feature& x = source(section, "from", section.integers("from").front());
  Feature expected = shaped_like(x, {});
  if (section.name() == "scale_channels") {
    expected = section.flag("scale_wh") ? Feature{{}, 1, x.height, x.width} : Feature{{}, x.channels, 1, 1};
  }
  if (size_of(factor) != size_of(expected)) {
    section.reject("from", fmt::format("the previous layer must be {}, not {}", size_of(expected), size_of(factor)));
  }
  return activated(section, "linear", shaped_like(x, add("Mul", {x.value, factor.value})));
}

Feature LayerBuilder::upsample(const Section& section) {
  const Feature& x = previous(section);
  const int stride = section.integer("stride", 2);
  const auto zoom = static_cast<float>(stride);
  const std::string resized =
      add("Resize", {x.value, "", graph_.constant(Constant::list(Floats{1, 1, zoom, zoom}))},
          {{"mode", "nearest"}, {"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}});
  return {scaled(resized, section.real("scale", 1)), x.channels, x.height * stride, x.width * stride};
}

Feature LayerBuilder::reorg(const Section& section) {
  const Feature& x = previous(section);
  const std::int64_t s = section.integer("stride", 1);
  const bool space_to_depth = section.name() == "reorg3d";
  if (x.height % s != 0 || x.width % s != 0 || (!space_to_depth && x.channels % (s * s) != 0)) {
    section.reject("stride", fmt::format("a stride of {} does not divide its input of {}", s, size_of(x)));
  }
  Feature y{{}, x.channels * s * s, x.height / s, x.width / s};
  if (space_to_depth) {
    y.value = add("SpaceToDepth", {x.value}, {{"blocksize", s}});
    return y;
  }
  // [reorg] reads its input as if it had s times the width and height; trained weights depend on that.
  const auto reshape = [&](const std::string& value, Ints shape) {
    return add("Reshape", {value, graph_.constant(Constant::list(std::move(shape)))});
  };
  const std::string blocks = reshape(x.value, {0, x.channels / (s * s), x.height, s, x.width, s});
  y.value = reshape(add("Transpose", {blocks}, {{"perm", Ints{0, 3, 5, 1, 2, 4}}}), {0, y.channels, y.height, y.width});
  return y;
}

Feature LayerBuilder::dropout(const Section& section) { return previous(section); }

const Feature& LayerBuilder::previous(const Section& section) const {
  return layers_.empty() ? input_ : source(section, {}, -1);
}

const Feature& LayerBuilder::source(const Section& section, std::string_view key, int number) const {
  const int layer = number < 0 ? section.layer() + number : number;
  if (layer < 0 || layer >= section.layer()) section.reject(key, fmt::format("{} names no earlier layer", number));
  const Feature& found = layers_[static_cast<std::size_t>(layer)];
  if (found.value.empty())
    section.reject(key, fmt::format("reading layer {}, a detection head, is not supported", layer));
  return found;
}

std::size_t LayerBuilder::declare_weights(const Section& section, WeightBlock block) {
  check_element_count(section, "kernel", block.kernel_dims);
  block.layer = section.title();
  block.kernel_name = graph_.unique_name(fmt::format("layer{}_kernel", section.layer()));
  block.bias_name = graph_.unique_name(fmt::format("layer{}_bias", section.layer()));
  blocks_.push_back(std::move(block));
  return blocks_.size() - 1;
}

std::string LayerBuilder::add(std::string_view op_type, Strings inputs, std::vector<Attribute> attributes) {
  return graph_.add(op_type, std::move(inputs), std::move(attributes),
                    fmt::format("layer{}_{}", layers_.size(), to_lower(op_type)));
}

std::string LayerBuilder::slice_channels(const Feature& x, std::int64_t begin, std::int64_t end) {
  if (end - begin == x.channels) return x.value;
  const auto index = [&](std::int64_t value) { return graph_.constant(Constant::list(Ints{value})); };
  return add("Slice", {x.value, index(begin), index(end), index(1)});
}

std::string LayerBuilder::scaled(const std::string& value, float factor) {
  return factor == 1 ? value : add("Mul", {value, graph_.constant(Constant::scalar(factor))});
}

Feature LayerBuilder::activated(const Section& section, std::string_view fallback, Feature x) {
  if (section.text("activation", fallback) == "logistic") x.logits = x.value;
  x.value = activate(graph_, section, fallback, x.value);
  return x;
}

}  // namespace opgraft::darknet
