#include "vision/convert/option_table.hpp"

#include "base/options/member.hpp"
#include "base/options/spelling.hpp"
#include "opgraft/limits.hpp"

namespace opgraft::conversion {
namespace {

options::Member input_size() {
  const auto get = [](const void* from) -> std::optional<options::Value> {
    const auto& given = *static_cast<const ConvertOptions*>(from);
    if (given.width == 0 && given.height == 0) return std::nullopt;
    return options::Size(given.width, given.height);
  };
  const auto set = [](void* to, const options::Value& value) {
    auto& given = *static_cast<ConvertOptions*>(to);
    std::tie(given.width, given.height) = std::get<options::Size>(value);
  };
  return {"width, height", options::Kind::size, get, set};
}

const options::Spellings convert_spellings(option_table());

}  // namespace

// A stored option is kept in the converted model, holds when that is converted again, and is read from Settings. Its
// key never changes. A new one takes the next version, as in `.stored = {"top_k", 2}`, and a default that does what
// was done without it.
const options::Table<ConvertOptions>& option_table() {
  using options::Count;
  using options::fraction;
  using options::positive;
  static const options::Table<ConvertOptions> table{
      {.member = OPGRAFT_MEMBER(ConvertOptions::score),
       .flag = "--score",
       .stored = {"score"},
       .range = fraction,
       .preset = 0.25F,
       .group = "Detections",
       .help = "A detection needs a score above this"},
      {.member = OPGRAFT_MEMBER(ConvertOptions::iou),
       .flag = "--iou",
       .stored = {"iou"},
       .range = fraction,
       .preset = 0.45F,
       .help = "A box suppresses weaker ones of its class that overlap it by more than this"},
      {.member = OPGRAFT_MEMBER(ConvertOptions::max_detections),
       .flag = "--max-det",
       .stored = {"max_detections"},
       .range = {1, limits::detections},
       .preset = 300,
       .help = "Most detections per image"},
      {.member = OPGRAFT_MEMBER(ConvertOptions::multi_label),
       .flag = "--multi-label",
       .negation = "--best-class",
       .stored = {"multi_label"},
       .preset = false,
       .help = "A box competes with every class that passes, not only its best"},
      {.member = OPGRAFT_MEMBER(ConvertOptions::agnostic),
       .flag = "--agnostic",
       .negation = "--no-agnostic",
       .stored = {"agnostic"},
       .preset = false,
       .help = "Boxes suppress each other across classes"},
      {.member = OPGRAFT_MEMBER(ConvertOptions::diou),
       .flag = "--diou",
       .negation = "--no-diou",
       .stored = {"diou"},
       .preset = false,
       .help = "Suppress by Darknet's distance-IoU"},
      // Settings stores these two itself, by the classes' numbers.
      {.member = OPGRAFT_MEMBER(ConvertOptions::classes, options::Kind::classes),
       .flag = "--classes",
       .help = "Report only these classes, by name or number"},
      {.member = OPGRAFT_MEMBER(ConvertOptions::class_scores),
       .flag = "--class-score",
       .range = fraction,
       .help = "Thresholds of their own for some classes, by name or number"},

      {.member = OPGRAFT_MEMBER(ConvertOptions::nms),
       .flag = "--nms",
       .stored = {"nms"},
       .words = {{"fused", NmsForm::fused},
                 {"batched", NmsForm::batched},
                 {"efficient", NmsForm::efficient},
                 {"onnx", NmsForm::onnx},
                 {"none", NmsForm::none}},
       .preset = static_cast<int>(NmsForm::fused),
       .group = "Converted model",
       .help = "What follows the network"},
      {.member = OPGRAFT_MEMBER(ConvertOptions::outputs),
       .flag = "--outputs",
       .stored = {"outputs"},
       .words = {{"detect", OutputStyle::detect},
                 {"batched", OutputStyle::batched},
                 {"efficient", OutputStyle::efficient}},
       .preset = static_cast<int>(OutputStyle::detect),
       .help = "Give the fused operator the output names, types and padding of a classic plugin"},
      {.member = OPGRAFT_MEMBER(ConvertOptions::batch),
       .flag = "--batch",
       .range = positive,
       .words = {{"dynamic", ConvertOptions::dynamic_batch}},
       .help = "Batch size; by default the model's own, and 1 for Darknet"},
      {.member = OPGRAFT_MEMBER(ConvertOptions::fp16),
       .flag = "--fp16",
       .help = "Compute the network in half precision"},
      {.member = OPGRAFT_MEMBER(ConvertOptions::fuse_heads),
       .negation = "--keep-decode",
       .help = "Keep an export's own decoding instead of reading its heads"},

      {.member = OPGRAFT_MEMBER(ConvertOptions::names),
       .flag = "--names",
       .group = "What the file does not say",
       .help = "Class names: one per line, a data.yaml, or the word coco"},
      {.member = OPGRAFT_MEMBER(ConvertOptions::weights),
       .flag = "--weights",
       .help = "Darknet weights; by default beside the cfg"},
      {.member = OPGRAFT_MEMBER(ConvertOptions::batch_norm_epsilon),
       .flag = "--bn-epsilon",
       .range = fraction,
       .help = "Darknet's batch-norm epsilon"},
      {.member = OPGRAFT_MEMBER(ConvertOptions::family),
       .flag = "--family",
       .help = "The family, where the graph leaves a doubt",
       .examples = detector_families},
      {.member = OPGRAFT_MEMBER(ConvertOptions::layout),
       .flag = "--layout",
       .help = "A JSON file that says what the outputs hold, for an export that is not recognised"},
      {.member = input_size(),
       .flag = "--size",
       .keyword = "size",
       .range = {1, limits::network_side},
       .help = "Input width and height, for a cfg or an export without fixed ones"},
      {.member = OPGRAFT_MEMBER(ConvertOptions::anchors),
       .flag = "--anchors",
       .hint = "W,H,...",
       .range = positive,
       .count = Count::pairs,
       .help = "Anchors' widths and heights in pixels, finest grid first"},
      {.member = OPGRAFT_MEMBER(ConvertOptions::fit),
       .flag = "--fit",
       .words = {{"stretch", Fit::stretch}, {"letterbox", Fit::letterbox}, {"corner", Fit::corner}},
       .help = "How a picture is brought to the input size"},
      {.member = OPGRAFT_MEMBER(ConvertOptions::bgr),
       .flag = "--bgr",
       .negation = "--rgb",
       .keyword = "model_bgr",
       .help = "The channel order that the network takes"},
      {.member = OPGRAFT_MEMBER(ConvertOptions::mean),
       .flag = "--mean",
       .count = Count::one_or_three,
       .help = "Subtracted from pixels of 0 to 255"},
      {.member = OPGRAFT_MEMBER(ConvertOptions::deviation),
       .flag = "--std",
       .range = positive,
       .count = Count::one_or_three,
       .help = "What pixels are divided by, after the mean"},
  };
  return table;
}

}  // namespace opgraft::conversion
