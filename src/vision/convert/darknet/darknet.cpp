#include "vision/convert/darknet/darknet.hpp"

#include <algorithm>
#include <numeric>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "vision/convert/darknet/layers.hpp"

namespace opgraft::darknet {
namespace fs = std::filesystem;
using conversion::Activation;
namespace {

constexpr const char* input_name = "input";

struct HeadLayer {
  const Section* section;
  Feature input;
};

Preprocessing read_preprocessing(const Section& net, const ConvertOptions& options) {
  const int channels = net.integer("channels", 0);
  if (channels != 1 && channels != 3)
    net.reject("channels", fmt::format("pictures have 1 or 3 channels, not {}", channels));
  return {.width = options.width > 0 ? options.width : net.integer("width", 0),
          .height = options.height > 0 ? options.height : net.integer("height", 0),
          .channels = channels,
          .fit = net.flag("letter_box") ? Fit::letterbox : Fit::stretch,
          .border = 127.5F};
}

/// What every head of a network must agree on.
conversion::Decoding read_decoding(const Section& head) {
  if (head.has("tree")) head.reject("tree", "`tree` (hierarchical classes) is not supported");
  if (head.flag("background")) head.reject("background", "`background` is not supported");
  if (head.integer("coords", 4) != 4) head.reject("coords", "`coords` other than 4 is not supported");
  const bool region = head.name() == "region";
  return {.coding = !region && head.flag("new_coords") ? "anchor_square" : "anchor_exp",
          .classes = head.integer("classes", 20),
          .class_activation = region && head.flag("softmax") ? Activation::softmax : Activation::sigmoid};
}

Floats masked_anchors(const Section& head) {
  const int count = head.integer("num", 1);
  const Floats all = head.reals("anchors");
  std::vector<int> mask(static_cast<std::size_t>(count));
  std::iota(mask.begin(), mask.end(), 0);
  if (head.name() == "yolo" && head.has("mask")) mask = head.integers("mask");
  const int listed = std::min(count, static_cast<int>(all.size() / 2));
  Floats chosen;
  for (const int anchor : mask) {
    if (anchor < 0 || anchor >= listed) {
      head.reject("mask", fmt::format("anchor {} is wanted, but `num` and `anchors` give only {}", anchor, listed));
    }
    chosen.insert(chosen.end(), all.begin() + 2 * anchor, all.begin() + 2 * anchor + 2);
  }
  return chosen;
}

conversion::Head read_head(const Section& section, const Feature& x, int classes, const Preprocessing& input) {
  conversion::Head head{.width = static_cast<int>(x.width),
                        .height = static_cast<int>(x.height),
                        .stride_x = static_cast<float>(input.width) / static_cast<float>(x.width),
                        .stride_y = static_cast<float>(input.height) / static_cast<float>(x.height),
                        .anchors = masked_anchors(section),
                        .scale_xy = section.real("scale_x_y", 1)};
  const auto anchors = std::ssize(head.anchors) / 2;
  if (x.channels != anchors * (5 + classes)) {
    section.reject("classes", fmt::format("{} anchors and {} classes need filters={} in the layer before, not {}",
                                          anchors, classes, anchors * (5 + classes), x.channels));
  }
  if (section.name() == "region") {  // whose anchors are in cells
    for (std::size_t i = 0; i < head.anchors.size(); ++i) head.anchors[i] *= i % 2 == 0 ? head.stride_x : head.stride_y;
  }
  return head;
}

void describe_heads(const std::vector<HeadLayer>& heads, conversion::Network& network) {
  conversion::Decoding& decoding = network.decoding = read_decoding(*heads.front().section);
  // With new_coords the layer before a head applies the logistic. Cutting before it leaves that to the few boxes that
  // pass.
  const bool new_coords = decoding.coding == "anchor_square";
  decoding.activated =
      new_coords && std::ranges::any_of(heads, [](const HeadLayer& head) { return head.input.logits.empty(); });

  GraphBuilder graph(network.model);
  for (const auto& [section, x] : heads) {
    const conversion::Decoding own = read_decoding(*section);
    if (own.coding != decoding.coding || own.classes != decoding.classes ||
        own.class_activation != decoding.class_activation) {
      section->reject("classes", "its `classes`, `new_coords` or `softmax` differs from the first head's");
    }
    conversion::Head head = read_head(*section, x, decoding.classes, network.info.preprocessing);
    head.tensors = {new_coords && !decoding.activated ? x.logits : x.value};
    graph.output(head.tensors.front());
    decoding.heads.push_back(std::move(head));
  }
  const Section& last = *heads.back().section;
  if (last.text("nms_kind", "") == "diounms") network.diou_beta = last.real("beta_nms", network.diou_beta);
}

}  // namespace

Blueprint translate(std::span<const Section> cfg, const ConvertOptions& options) {
  const Preprocessing input = read_preprocessing(cfg.front(), options);
  conversion::Network network{.model = Model::create("darknet"),
                              .info = {.family = "darknet", .input = input_name, .preprocessing = input}};
  LayerBuilder layers(network.model, input_name, input.channels, input.height, input.width);
  std::vector<HeadLayer> heads;
  for (const Section& section : cfg.subspan(1)) {
    if (section.name() == "yolo" || section.name() == "region") {
      heads.push_back({&section, layers.add_head(section)});
    } else {
      layers.add_layer(section);
    }
  }
  if (heads.empty()) cfg.back().reject({}, "the cfg ends without a [yolo] or [region] layer, so it is not a detector");
  describe_heads(heads, network);
  return {std::move(network), layers.weight_blocks()};
}

fs::path weights_path(const fs::path& cfg, const ConvertOptions& options) {
  if (!options.weights.empty()) return options.weights;
  const fs::path upper_case = fs::path(cfg).replace_extension(".WEIGHTS");
  return fs::exists(upper_case) ? upper_case : fs::path(cfg).replace_extension(".weights");
}

conversion::Network read_network(const fs::path& cfg, const ConvertOptions& options) {
  auto [network, blocks] = translate(parse_cfg(read_text_file(cfg, comment_starts), cfg.string()), options);
  const fs::path weights = weights_path(cfg, options);
  if (options.weights.empty() && !fs::exists(weights)) {
    fail("{} has no {} beside it: name the file with --weights", cfg.string(), weights.filename().string());
  }
  const File file = open_for_reading(weights);
  if (!fs::is_regular_file(weights)) fail("{} is not a regular file", weights.string());
  const auto size = static_cast<std::int64_t>(fs::file_size(weights));
  std::ranges::move(read_weights(file.get(), size, weights.string(), blocks, options.batch_norm_epsilon),
                    std::back_inserter(network.model.graph.initializers));
  tidy(network.model);
  return std::move(network);
}

}  // namespace opgraft::darknet
