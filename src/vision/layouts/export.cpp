#include "vision/layouts/export.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <random>

#include "base/fail.hpp"
#include "base/options/spelling.hpp"
#include "base/text.hpp"
#include "graph/names.hpp"
#include "opgraft/limits.hpp"
#include "opgraft/session.hpp"
#include "vision/convert/names.hpp"
#include "vision/convert/tail_builder.hpp"
#include "vision/layouts/detection_output.hpp"
#include "vision/layouts/input.hpp"

namespace opgraft::conversion {
namespace {

/// Exports that scale their boxes to the original picture take its size as an input. Given the network's own size, they
/// leave the boxes in its pixels.
std::optional<Floats> neutral_value(std::string_view input, float width, float height) {
  if (input == "orig_target_sizes") return Floats{width, height};  // RT-DETR
  if (input == "im_shape") return Floats{height, width};           // Paddle
  if (input == "scale_factor") return Floats{1, 1};
  return std::nullopt;
}

std::string list_values(const std::vector<ValueInfo>& values) {
  constexpr std::size_t most = 6;
  Strings items;
  for (const ValueInfo& value : values) {
    if (items.size() == most) {
      items.emplace_back("...");
      break;
    }
    items.push_back(printable(value.name) + (value.shape ? " " + printable(to_string(*value.shape)) : ""));
  }
  return items.empty() ? "none" : fmt::format("{}", fmt::join(items, ", "));
}

bool is_image(const ValueInfo& input) {
  const Dims dims = input.dims();
  return (input.type == DataType::float32 || input.type == DataType::float16) && dims.size() == 4 &&
         (dims[1] == 1 || dims[1] == 3 || dims[1] < 0);
}

/// A head's class is held at certainty, which keeps it a head that Detect reads. Rows just end at the objectness.
void score_by_objectness(Network& network) {
  Decoding& decoding = network.decoding;
  decoding.rows.objectness = false;
  if (decoding.is_rows() || !decoding.formula().has_anchors) return;
  TailBuilder graph(network.model);
  constexpr float unbounded = -6e4F;
  constexpr float certain_logit = 30;
  const Carried* trailing = network.find("coefficients");
  const std::size_t record = decoding.record_size() + (trailing != nullptr ? trailing->count : 0);
  for (Head& head : decoding.heads) {
    Floats least(head.boxes_per_cell() * record, unbounded);
    for (int anchor = 0; anchor < head.boxes_per_cell(); ++anchor) {
      least[anchor * record + decoding.record_size() - 1] = decoding.activated ? 1 : certain_logit;
    }
    const std::string floor = graph.floats({std::ssize(least), 1, 1}, least);
    head.tensors = {graph.add("Max", {graph.cast(head.tensors.front(), DataType::float32), floor})};
  }
}

Strings own_names(const std::string& literal) try {
  require_utf8(literal);
  return parse_names_literal(literal);
} catch (const Error&) {
  fail("the class names in the model's metadata are not UTF-8: give them with --names");
}

}  // namespace

Export::Export(Model model, const ConvertOptions& options) : model_(std::move(model)), options_(options) {
  if (!options.family.empty()) given_family_ = &find_family(options.family);
  names_ = options.names.empty() ? own_names(metadata("names")) : read_names(options.names);
  find_input();
  replace_detection_output(model_);
  tidy(model_, options.plugins);
  index_.emplace(model_.graph);
  if (!own_range_) own_range_ = range_taken(*index_, input());
  reverses_colours_ = reverses_colours(*index_, input());
  if (!detector_info(model_)) least_range_ = least_range(model_.graph, *index_, input());
  graph::for_each_graph(model_.graph, [&](const Graph& each) {
    for (const Node& node : each.nodes) op_types_.insert(node.op_type);
  });
  for (const ValueInfo& output : model_.graph.outputs) outputs_.push_back(output.name);
}

void Export::find_input() {
  Graph& graph = model_.graph;
  std::vector<ValueInfo> inputs = graph.required_inputs();
  std::erase_if(inputs, [](const ValueInfo& input) { return neutral_value(input.name, 0, 0).has_value(); });
  if (inputs.size() == 1 && inputs.front().type == DataType::uint8) own_range_ = 255;
  if (inputs.size() == 1 && make_planar_float(model_, inputs.front()) && options_.on_note) {
    options_.on_note("the converted model takes a float image [B,3,H,W], whatever its original took");
  }
  if (inputs.size() != 1 || !is_image(inputs.front())) {
    fail(
        "the model is no detector that opgraft can read: it must take one image, [B,3,H,W] or [B,H,W,3], but its "
        "inputs are {}",
        list_values(graph.required_inputs()));
  }

  ValueInfo& image = *std::ranges::find(graph.inputs, inputs.front().name, &ValueInfo::name);
  fix_size(*image.shape);
  input_ = {image.name, image.type, image.dims()};
  input_.dims[0] = std::max<std::int64_t>(input_.dims[0], 1);
  if (element_count(input_.dims) > limits::network_input_elements) {
    fail("the input {} has more than the limit of {} elements", to_string(input_.dims), limits::network_input_elements);
  }

  for (const ValueInfo& other : graph.required_inputs()) {
    const auto value = neutral_value(other.name, static_cast<float>(width()), static_cast<float>(height()));
    if (!value) continue;
    graph.initializers.push_back({other.name, Tensor({1, 2}, *value).cast(other.type)});
    std::erase_if(graph.inputs, [&](const ValueInfo& input) { return input.name == other.name; });
  }
}

void Export::fix_size(Dimensions& shape) {
  if (!shape[1].is_fixed()) shape[1] = 3;
  if (!shape[2].is_fixed() || !shape[3].is_fixed()) {
    std::int64_t width = options_.width;
    std::int64_t height = options_.height;
    if (const Strings trained = parse_names_literal(metadata("imgsz")); width == 0 && trained.size() == 2) {
      height = parse_integer(trained[0]).value_or(0);
      width = parse_integer(trained[1]).value_or(0);
    }
    if (width < 1 || height < 1) fail("the input {} has no fixed size: give one with --size WxH", to_string(shape));
    if (const auto stride = parse_integer(metadata("stride")).value_or(1);
        stride > 0 && (width % stride != 0 || height % stride != 0)) {
      fail("--size must be a multiple of the model's stride, {}, but is {}x{}", stride, width, height);
    }
    if (!shape[2].is_fixed()) shape[2] = height;
    if (!shape[3].is_fixed()) shape[3] = width;
    model_.graph.values.clear();
  }
  const auto [shorter, longer] = std::minmax(shape[2].size, shape[3].size);
  if (shorter < 1 || longer > limits::network_side) {
    fail("the input {0} must be between 1x1 and {1}x{1}", to_string(shape), limits::network_side);
  }
}

Tensor Export::picture() const {
  Tensor pixels(DataType::float32, input_.dims);
  std::minstd_rand random;
  std::uniform_real_distribution<float> shade(0, 1);
  for (float& pixel : pixels.values<float>()) pixel = shade(random);
  return pixels.cast(input_.type);
}

void Export::run(const Strings& tensors) {
  Model observed = model_;
  for (const std::string& tensor : tensors) {
    if (!index_->is_output(tensor)) observed.graph.outputs.emplace_back(tensor, index_->info(tensor).type);
  }
  samples_.merge(Session(observed, {.plugins = options_.plugins}).run({{input(), picture()}}));
}

const Tensors& Export::sample(const Strings& tensors) {
  if (!std::ranges::all_of(tensors, [&](const std::string& tensor) { return samples_.contains(tensor); })) run(tensors);
  return samples_;
}

std::vector<TensorInfo> Export::measure(const Strings& tensors) {
  std::vector<TensorInfo> all;
  for (const std::string& tensor : tensors) {
    const ValueInfo& recorded = index_->info(tensor);
    TensorInfo info{tensor, recorded.type, recorded.dims()};
    if (info.dims.size() > 2 && info.dims[0] < 0) info.dims[0] = input_.dims[0];
    if (info.type == DataType::undefined || info.dims.empty() || std::ranges::min(info.dims) < 0) {
      if (!samples_.contains(tensor)) run(tensors);
      info = {tensor, samples_.at(tensor).type(), samples_.at(tensor).dims()};
    }
    all.push_back(std::move(info));
  }
  return all;
}

Head Export::head(Strings tensors, std::int64_t rows, std::int64_t columns) const {
  return {.tensors = std::move(tensors),
          .width = static_cast<int>(columns),
          .height = static_cast<int>(rows),
          .stride_x = static_cast<float>(width()) / columns,
          .stride_y = static_cast<float>(height()) / rows,
          .anchors = {}};
}

const Family& Export::family(const Family& usual) const {
  const Family& seen = family_of(usual, metadata("description"));
  if (given_family_ != nullptr && given_family_->kind != usual.kind) {
    fail("--family {} does not apply: the graph computes the outputs of {}", given_family_->name, seen.name);
  }
  return given_family_ != nullptr ? *given_family_ : seen;
}

DetectorInfo Export::info(const Family& family) const {
  DetectorInfo info{std::string(family.name), input(), names_, family.preprocessing, {}};
  info.preprocessing.channels = static_cast<int>(input_.dims[1]);
  info.preprocessing.width = width();
  info.preprocessing.height = height();
  if (reverses_colours_) {
    info.preprocessing.bgr = !info.preprocessing.bgr;
    std::ranges::reverse(info.preprocessing.mean);
    std::ranges::reverse(info.preprocessing.deviation);
  }
  if (own_range_) {
    info.preprocessing.mean.fill(0);
    info.preprocessing.deviation.fill(255 / *own_range_);
  } else if (const float deviation = info.preprocessing.deviation.front();
             options_.deviation.empty() && 255 / deviation < least_range_ && least_range_ < 255) {
    fail("{}", options::spelled(fmt::format(
                   "the first convolution's weights are made for pixels of 0 to 255, which {} divides by {:g}: give "
                   "--mean 0 --std 1 if the exporter folded that scaling into them, or else --std {:g}",
                   family.name, deviation, fmt::join(info.preprocessing.deviation, ","))));
  }
  return info;
}

void Export::require_preprocessing() {
  if (options_.fit && (own_range_ || !options_.deviation.empty())) return;
  refuse(fmt::format(
      "its exporter serves many families, so nothing shows how pictures are prepared; give --fit{}, or "
      "--family",
      own_range_ ? " and perhaps --bgr" : " and --std (255 for pixels of 0 to 1), and perhaps --mean and --bgr"));
}

Network Export::cut(Decoding decoding, const Family& family, std::vector<Carried> carried) {
  if (decoding.classes < 1 || decoding.classes > limits::detector_classes) {
    refuse(fmt::format("they would mean {} classes, and there must be 1 to {}", decoding.classes,
                       limits::detector_classes));
  }
  Network network{std::move(model_), std::move(decoding), info(family)};
  network.carried = std::move(carried);
  if (family.ignores_lone_class && network.decoding.classes == 1) score_by_objectness(network);
  cut_at_heads(network, options_.plugins);
  return network;
}

void Export::refuse(std::string_view reason) {
  std::vector<ValueInfo> outputs = model_.graph.outputs;
  for (ValueInfo& output : outputs) {
    if (const auto sampled = samples_.find(output.name); sampled != samples_.end()) {
      output.shape.emplace(sampled->second.dims().begin(), sampled->second.dims().end());
    }
  }
  fail("the model turns a {}x{} image into {}: {}", width(), height(), list_values(outputs), options::spelled(reason));
}

const Node* producer_behind(const GraphIndex& index, const std::string& value,
                            std::initializer_list<std::string_view> skipped) {
  const Node* node = index.producer(value);
  while (node != nullptr && is_one_of(*node, skipped)) node = index.producer(node->input(0));
  return node;
}

}  // namespace opgraft::conversion
