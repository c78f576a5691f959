#include "opgraft/convert.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/options/spelling.hpp"
#include "base/text.hpp"
#include "graph/names.hpp"
#include "graph/plugin_nodes.hpp"
#include "opgraft/edits.hpp"
#include "opgraft/limits.hpp"
#include "vision/convert/checkpoint.hpp"
#include "vision/convert/darknet/darknet.hpp"
#include "vision/convert/names.hpp"
#include "vision/convert/own_nms.hpp"
#include "vision/convert/user_outputs.hpp"
#include "vision/layouts/recognise.hpp"
#include "vision/metadata/metadata.hpp"
#include "vision/tasks/task.hpp"

namespace opgraft {
namespace conversion {
namespace {

void note(const ConvertOptions& options, const std::string& line) {
  if (options.on_note) options.on_note(line);
}

Strings coco_names_for(const Network& network) {
  const std::string& family = network.info.family;
  return coco_names((family == "rfdetr" || family == "detr") && network.decoding.classes != 80);
}

Strings default_names(const Network& network, const ConvertOptions& options) {
  const int classes = network.decoding.classes;
  Strings names = coco_names_for(network);
  if (std::ssize(names) == classes) {
    note(options, options::spelled("class names: COCO's, going by their number; --names gives others"));
    return names;
  }
  names.clear();
  for (int number = 0; number < classes; ++number) names.push_back(std::to_string(number));
  note(options, options::spelled("class names: none found; --names gives them"));
  return names;
}

/// The file that the options name, else the model's own names, else a file beside it, else a default.
void choose_names(Network& network, const ConvertOptions& options, const std::filesystem::path& source) {
  const int classes = network.decoding.classes;
  Strings& names = network.info.names;
  std::filesystem::path file = options.names;
  if (file.empty() && names.empty() && !source.empty())
    file = names_file_beside(source, classes, coco_names_for(network));
  if (!file.empty()) {
    names = means_coco(file) ? coco_names_for(network) : read_names(file);
    note(options, fmt::format("class names: {}", file.string()));
  }
  if (names.empty()) names = default_names(network, options);
  if (std::ssize(names) != classes) {
    fail("the model has {} classes, but {} names {}{}: give the right list with --names", classes,
         file.empty() ? "its metadata" : file.string(), names.size(), remark_on_comments(file));
  }
}

/// Refuses options that describe the model, when the model says otherwise.
void check_description(const Network& network, const ConvertOptions& options) {
  Floats anchors;
  for (const Head& head : network.decoding.heads)
    anchors.insert(anchors.end(), head.anchors.begin(), head.anchors.end());
  if (!options.anchors.empty() && options.anchors != anchors) {
    fail("--anchors does not apply: this model {}", anchors.empty() ? "needs none" : "has its own");
  }
  if (!options.family.empty() && find_family(options.family).name != network.info.family) {
    fail("--family {} does not apply: this is a {} model", options.family, printable(network.info.family));
  }
  const Preprocessing& input = network.info.preprocessing;
  if (options.width != 0 && (options.width != input.width || options.height != input.height)) {
    fail("--size {}x{} does not apply: this model's input is fixed at {}x{}", options.width, options.height,
         input.width, input.height);
  }
}

void check_input_size(const Preprocessing& input, const ConvertOptions& options) {
  const Dims dims{std::max(options.batch.value_or(1), 1), input.channels, input.height, input.width};
  if (std::max(input.width, input.height) > limits::network_side) {
    fail("the input {} has a side above the limit of {} pixels", to_string(dims), limits::network_side);
  }
  if (dims[1] * dims[2] * dims[3] > limits::network_input_elements / dims[0]) {
    fail("the input {} has more than the limit of {} elements", to_string(dims), limits::network_input_elements);
  }
}

void change_batch(Model& model, int batch, const PluginPaths& plugins) {
  const Dimension size = batch == ConvertOptions::dynamic_batch ? Dimension("batch") : Dimension(batch);
  try {
    for (const std::string& warning : set_batch(model, {.batch = size}, plugins).warnings) warn("{}", warning);
  } catch (const Error& error) {
    fail("cannot change the batch, so export the model with the one you need: {}", error.what());
  }
}

/// Ultralytics' `nms=True` unrolls a loop over the batch it was exported with, one NMS an image, even if the input is
/// dynamic. Any further image would get no detections.
std::optional<int> choose_batch(Model& model, std::optional<int> wanted) {
  const GraphIndex index(model.graph);
  const auto leading = [](const Dims& dims) { return dims.empty() ? std::int64_t{-1} : dims.front(); };
  auto images = static_cast<int>(std::ranges::count_if(model.graph.nodes, [&](const Node& node) {
    return node.is("NonMaxSuppression") && leading(index.info(node.input(0)).dims()) == 1;
  }));
  images += count_fast_nms(model);
  // Nothing shows that one in a subgraph takes any batch.
  graph::for_each_graph(model.graph, [&](const Graph& each) {
    if (&each != &model.graph && std::ranges::count(each.nodes, "NonMaxSuppression", &Node::op_type) != 0)
      images = std::max(images, 1);
  });
  const std::vector<ValueInfo> inputs = model.graph.required_inputs();
  if (images == 0 || inputs.empty()) return wanted;
  const std::int64_t own = leading(inputs.front().dims());
  if (!wanted) return own < 0 ? std::optional(images) : std::nullopt;
  if (const std::int64_t handled = own < 0 ? images : own; *wanted != handled) {
    fail("--batch does not apply: the model's own NMS handles a batch of {} only; export it without NMS", handled);
  }
  return wanted;
}

/// Halves the network, up to and including its heads. The input keeps its type, so that callers need not change.
void halve(Network& network, const PluginPaths& plugins) {
  to_fp16(network.model, {}, plugins);
  if (network.decoding.is_rows()) return;
  const GraphIndex index(network.model.graph);
  std::vector<std::pair<std::string*, std::string>> halved;
  const auto find_halves = [&](Strings& tensors) {
    return std::ranges::all_of(tensors, [&](std::string& tensor) {
      const Node* cast = index.producer(tensor);
      if (cast == nullptr || !cast->is("Cast") || index.info(cast->input(0)).type != DataType::float16) return false;
      halved.emplace_back(&tensor, cast->input(0));
      return true;
    });
  };
  for (Head& head : network.decoding.heads) {
    if (!find_halves(head.tensors)) return;
  }
  for (Carried& carried : network.carried) {
    if (carried.in_heads && !find_halves(carried.tensors)) return;
  }
  for (auto& [tensor, half] : halved) *tensor = std::move(half);
  cut_at_heads(network, plugins);
}

/// The second write has the thresholds that an NMS plugin's node holds.
void store_info(Network& network) {
  network.model.set_metadata(DetectorInfo::metadata_key, network.info.to_json());
  network.model.set_metadata(DetectorInfo::metadata_key, detector_info(network.model).value().to_json());
}

/// No option brings back what an export's own selection has dropped.
void warn_of_final_rows(const Decoding& decoding, const ConvertOptions& options) {
  if (decoding.needs_nms || !decoding.is_rows() || !decoding.rows.labelled) return;
  if (options.max_detections > decoding.rows.count)
    warn("this model lists {} boxes at most, whatever --max-det is", decoding.rows.count);
  if (options.multi_label.value_or(false))
    warn("this model chooses each box's classes itself, so --multi-label has no effect");
}

Model finish(Network network, const Settings& before, const ConvertOptions& options,
             const std::filesystem::path& source) {
  check_description(network, options);
  check_input_size(network.info.preprocessing, options);
  choose_names(network, options, source);
  override_preprocessing(network.info.preprocessing, options);
  Settings settings = override_settings(before, options, network.info.names);
  const std::optional<float> iou =
      network.decoding.needs_nms ? settings[&ConvertOptions::iou] : adjust_own_nms(network.model, options, settings);
  network.info.thresholds = thresholds_of(settings, iou);
  warn_of_final_rows(network.decoding, options);

  if (const auto batch = choose_batch(network.model, options.batch))
    change_batch(network.model, *batch, options.plugins);
  if (options.fp16) halve(network, options.plugins);
  tasks::append_tasks(network, settings, options.plugins);
  store_info(network);
  store_recipe(network.model, {network.decoding, network.diou_beta, settings, network.carried});
  return std::move(network.model);
}

/// Takes off what an earlier conversion appended, if the options change it.
Model convert_again(Model model, DetectorInfo info, const Recipe& recipe, const ConvertOptions& options) {
  Network network{std::move(model), recipe.decoding, std::move(info), recipe.diou_beta, recipe.carried};
  if (!options.layout.empty()) fail("--layout does not apply: this model is converted already");
  note(options, fmt::format("{}, converted before", printable(network.info.family)));
  check_description(network, options);
  choose_names(network, options, {});
  // The recipe of an older release does not know the thresholds of a model's own NMS.
  const bool reaches_inside =
      !network.decoding.needs_nms && (options.score || options.iou || !options.class_scores.empty());
  if (!options.batch && !options.fp16 && !reaches_inside &&
      override_settings(recipe.settings, options, network.info.names) == recipe.settings) {
    override_preprocessing(network.info.preprocessing, options);
    network.model.set_metadata(DetectorInfo::metadata_key, network.info.to_json());
    return std::move(network.model);
  }

  const GraphIndex index(network.model.graph);
  for (const std::string& tensor : network.tensors()) {
    if (index.defines(tensor)) continue;
    fail("the model has lost its head '{}' since it was converted: convert the original", printable(tensor));
  }
  const UserOutputs user_outputs(network.model, network.info.outputs, recipe.settings);
  cut_at_heads(network, options.plugins);
  ConvertOptions remaining = options;
  remaining.names.clear();
  Model converted = finish(std::move(network), recipe.settings, remaining, {});
  if (!options.outputs) user_outputs.restore(converted, options.plugins);  // That flag asks for a plugin's own names.
  return converted;
}

Model keep_own_nms(Network network, const ConvertOptions& options, const std::filesystem::path& source) {
  check_description(network, options);
  check_input_size(network.info.preprocessing, options);
  if (network.decoding.classes > 0) choose_names(network, options, source);
  if (options.batch) change_batch(network.model, *options.batch, options.plugins);
  if (options.fp16) to_fp16(network.model, {}, options.plugins);
  store_info(network);
  return std::move(network.model);
}

Model convert_onnx(Model model, const ConvertOptions& options, const std::filesystem::path& source) {
  if (!options.weights.empty()) fail("--weights applies to a Darknet .cfg only");
  if (options.batch_norm_epsilon != ConvertOptions().batch_norm_epsilon)
    fail("--bn-epsilon applies to a Darknet .cfg only");
  graph::require_plugin_nodes_as_declared(model, options.plugins);
  auto info = detector_info(model);
  if (const auto recipe = load_recipe(model); recipe && info) {
    return convert_again(std::move(model), std::move(*info), *recipe, options);
  }

  Export original(std::move(model), options);
  if (auto adopted = adopt_nms_plugin(original)) return keep_own_nms(std::move(*adopted), options, source);
  return finish(read_export(original), {}, options, source);
}

Model convert_darknet(const std::filesystem::path& cfg, ConvertOptions options) {
  if (!options.layout.empty()) fail("--layout applies to an ONNX export only");
  Network network = darknet::read_network(cfg, options);
  note(options, describe(network));
  options.batch = options.batch.value_or(1);
  return finish(std::move(network), {}, options, cfg);
}

}  // namespace
}  // namespace conversion

Model convert(const std::filesystem::path& path, const ConvertOptions& options) {
  conversion::validate(options);
  const std::string extension = extension_of(path);
  if (extension == ".cfg") return conversion::convert_darknet(path, options);
  if (extension == ".pt" || extension == ".pth") conversion::refuse_checkpoint(path);
  if (extension == ".weights")
    fail("{} holds only weights: give its .cfg, with --weights if it is elsewhere", path.string());
  if (has_engine_extension(path) || extension == ".trt") {
    fail("{} is an engine, which cannot be changed: convert the model that it was built from", path.string());
  }
  return conversion::convert_onnx(Model::load(path), options, path);
}

Model convert(Model model, const ConvertOptions& options) {
  conversion::validate(options);
  return conversion::convert_onnx(std::move(model), options, {});
}

}  // namespace opgraft
