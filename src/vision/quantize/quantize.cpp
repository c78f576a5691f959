// Two passes over the photos: one for the tensors' scales, and one for what those do to each convolution.
#include "opgraft/quantize.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/names.hpp"
#include "graph/nodes.hpp"
#include "opgraft/lower.hpp"
#include "vision/metadata/metadata.hpp"
#include "vision/quantize/damage.hpp"
#include "vision/quantize/pairs.hpp"
#include "vision/quantize/widen.hpp"

namespace opgraft {
namespace quantization {
namespace {

using Damages = std::map<const Node*, Damage>;

/// The first with a scale for each channel.
constexpr std::int64_t per_channel_opset = 13;
/// Of this many convolutions, one may stay in float.
constexpr std::size_t convolutions_per_spared = 10;
/// Less noise than this is not worth the time of a float layer.
constexpr double harmless_noise = 0.001;
/// A layer that INT8 slows is spared as if it had this much noise.
constexpr double slow_layer_noise = 0.01;

Model in_float32(const Model& converted, const PluginPaths& plugins) {
  Model model = float_form(converted);
  for (const Node& node : model.graph.nodes) {
    if (!node.op_type.ends_with("uantizeLinear") && !is_one_of(node, {"QLinearConv", "ConvInteger"})) continue;
    fail("the model is quantised already, as its {} shows: give the float model", printable(graph::describe(node)));
  }
  Strings heads;
  if (const auto recipe = conversion::load_recipe(model)) {
    heads = conversion::Network{.decoding = recipe->decoding, .carried = recipe->carried}.tensors();
  }
  widen_to_float32(model, heads, plugins);
  upgrade_opset(model, per_channel_opset);
  return model;
}

/// A large kernel over a picture's few channels, which TensorRT pads to many.
bool is_slow_in_int8(const Node& convolution, const GraphIndex& index) {
  const Dims dims = index.constant(convolution.input(1))->dims();
  return dims.size() == 4 && dims[1] * convolution.get<std::int64_t>("group").value_or(1) <= 4 && dims[3] > 3;
}

/// All but those that lose most by it.
Nodes choose_int8(const Convolutions& convolutions, const Damages& damages, const GraphIndex& index) {
  const auto loss = [&](const Node* node) {
    return std::max(damages.at(node).noise, is_slow_in_int8(*node, index) ? slow_layer_noise : 0);
  };
  Nodes chosen = convolutions.quantizable;
  std::ranges::stable_sort(chosen, {}, loss);
  const std::size_t inner = chosen.size() + convolutions.unsuited.size();
  while (inner - chosen.size() < inner / convolutions_per_spared && loss(chosen.back()) > harmless_noise) {
    chosen.pop_back();
  }
  return chosen;
}

Constant corrected_bias(const Constant* bias, const Damage& damage) {
  Floats values = bias != nullptr ? bias->floats() : Floats(damage.shift.size());
  std::ranges::transform(values, damage.shift, values.begin(), std::minus());
  return Constant::list(std::move(values));
}

Model with_pairs(const Model& model, const Nodes& in_int8, const Scales& scales, const Damages& damages) {
  const GraphIndex index(model.graph);
  const Placement placement = place_pairs(model.graph, index, in_int8);
  Model result = model;
  GraphBuilder builder(result);
  Pairs pairs(builder, scales);
  for (std::size_t i = 0; i < model.graph.nodes.size(); ++i) {
    const Node& original = model.graph.nodes[i];
    Strings& inputs = result.graph.nodes[i].inputs;
    for (std::size_t position = 0; position < inputs.size(); ++position) {
      if (placement.reads.contains({&original, position})) inputs[position] = pairs.activation(inputs[position]);
    }
    if (std::ranges::count(in_int8, &original) == 0) continue;
    const Constant bias = corrected_bias(index.constant(original.input(2)), damages.at(&original));
    inputs = {inputs[0], pairs.weights(original, index), builder.constant(bias, original.outputs[0] + "_bias")};
  }
  return result;
}

std::string summary_of(const Convolutions& convolutions, const Nodes& in_int8) {
  const std::size_t inner = convolutions.quantizable.size() + convolutions.unsuited.size();
  return fmt::format("{} of {} in INT8; {} and {} others stay in float", in_int8.size(),
                     graph::count_of(inner + convolutions.heads.size(), "convolution"),
                     graph::count_of(convolutions.heads.size(), "head"), inner - in_int8.size());
}

Model quantize_converted(const Model& converted, std::span<const std::filesystem::path> photos,
                         const QuantizeOptions& options) {
  const PluginPaths& plugins = options.convert.plugins;
  const Model model = in_float32(converted, plugins);
  const GraphIndex index(model.graph);
  const Convolutions convolutions = find_convolutions(model.graph, index);
  if (convolutions.quantizable.empty()) fail("the model has no convolution before its heads, so nothing to quantise");

  PhotoRuns runs(choose_photos(photos, options.convert), 2, options);
  const Scales scales = calibrate(model, place_pairs(model.graph, index, convolutions.quantizable), runs);
  const Damages damages = measure_damage(model, convolutions.quantizable, scales, runs);
  const Nodes in_int8 = choose_int8(convolutions, damages, index);
  Model result = with_pairs(model, in_int8, scales, damages);
  tidy(result, plugins);
  if (options.convert.on_note) options.convert.on_note(summary_of(convolutions, in_int8));
  return result;
}

const ConvertOptions& checked(const QuantizeOptions& options) {
  if (options.convert.fp16) fail("--fp16 does not apply: give it to the build, for the layers that stay in float");
  if (options.threads < 0) fail("the threads must be a positive number, or 0 to choose; got {}", options.threads);
  return options.convert;
}

}  // namespace
}  // namespace quantization

Model quantize(const std::filesystem::path& model, std::span<const std::filesystem::path> photos,
               const QuantizeOptions& options) {
  return quantization::quantize_converted(convert(model, quantization::checked(options)), photos, options);
}

Model quantize(Model model, std::span<const std::filesystem::path> photos, const QuantizeOptions& options) {
  return quantization::quantize_converted(convert(std::move(model), quantization::checked(options)), photos, options);
}

}  // namespace opgraft
