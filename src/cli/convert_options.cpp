#include "cli/convert_options.hpp"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "base/text.hpp"
#include "opgraft/error.hpp"
#include "vision/convert/settings.hpp"

namespace opgraft::cli {
namespace {

/// Adds flags whose values are checked as they are read, so that a bad one counts as misuse.
class Flags {
 public:
  Flags(CLI::App& command, ConvertOptions& options, std::string group)
      : command_(command), options_(options), group_(std::move(group)) {}

  CLI::Option* value(const std::string& name, const std::string& type, const std::string& help,
                     const std::function<void(const std::string&)>& store) {
    const auto store_all = [name, store, &options = options_](const CLI::results_t& texts) {
      try {
        for (const std::string& text : texts) store(text);
      } catch (const Error& error) {
        throw CLI::ValidationError(name, error.what());
      }
      try {
        conversion::validate_ranges(options);
      } catch (const Error& error) {
        throw CLI::ValidationError(error.what());
      }
      return true;
    };
    return command_.add_option(name, store_all, help)->type_name(type)->group(group_);
  }

  template <class T>
  void choice(const std::string& name, std::optional<T>& target, const std::vector<std::pair<std::string, T>>& choices,
              const std::string& help) {
    std::string words;
    for (const auto& entry : choices) words += (words.empty() ? "" : "|") + entry.first;
    value(name, words, help, [&target, choices, words](const std::string& text) {
      const auto chosen = std::ranges::find(choices, text, &std::pair<std::string, T>::first);
      if (chosen == choices.end()) throw Error(fmt::format("'{}' is not one of {}", printable(text), words));
      target = chosen->second;
    });
  }

  void flag(const std::string& names, const std::string& help, const std::function<void(bool)>& store) {
    command_.add_flag_function(names, [store](std::int64_t count) { store(count > 0); }, help)->group(group_);
  }

 private:
  CLI::App& command_;
  ConvertOptions& options_;
  std::string group_;
};

float real(std::string_view text) {
  const auto value = parse_real(trim(text));
  if (!value) throw Error(fmt::format("'{}' is not a number", printable(text)));
  return static_cast<float>(*value);
}

int positive(std::string_view text) {
  const auto value = parse_integer(trim(text));
  if (!value || *value < 1 || *value > std::numeric_limits<int>::max()) {
    throw Error(fmt::format("'{}' is not a positive whole number", printable(text)));
  }
  return static_cast<int>(*value);
}

/// Takes a list as it is pasted from a cfg or a YAML file, too.
Floats reals(std::string text) {
  std::ranges::replace_if(text, [](char c) { return std::string_view("[]; ").find(c) != std::string_view::npos; }, ',');
  Floats values;
  for (const std::string_view item : split(text, ',')) {
    if (!item.empty()) values.push_back(real(item));
  }
  if (values.empty()) throw Error("the list is empty");
  return values;
}

void add_selection_flags(Flags flags, ConvertOptions& options) {
  using Text = const std::string&;
  flags.value("--score", "X", "Least score (default 0.25)", [&](Text text) { options.score = real(text); });
  flags.value("--iou", "X", "Overlap above which a box is suppressed (default 0.45)",
              [&](Text text) { options.iou = real(text); });
  flags.value("--max-det", "N", "Most detections per image (default 300)",
              [&](Text text) { options.max_detections = positive(text); });
  flags.flag("--multi-label,!--best-class", "Report every passing class of a box, or only its best (the default)",
             [&](bool on) { options.multi_label = on; });
  flags.flag("--agnostic,!--no-agnostic", "Suppress across classes", [&](bool on) { options.agnostic = on; });
  flags.flag("--diou,!--no-diou", "Suppress by Darknet's distance-IoU", [&](bool on) { options.diou = on; });
  flags
      .value("--classes", "CLASS,...", "Report only these classes, by name or number",
             [&](Text text) {
               for (const std::string_view name : split(text, ',')) options.classes.emplace_back(trim(name));
             })
      ->take_all();
  flags
      .value("--class-score", "CLASS=X,...", "Least scores that replace --score for some classes",
             [&](Text text) {
               for (const std::string_view item : split(text, ',')) {
                 const std::size_t equals = item.rfind('=');
                 if (equals == std::string_view::npos) throw Error(fmt::format("'{}' is not CLASS=X", printable(item)));
                 options.class_scores[std::string(trim(item.substr(0, equals)))] = real(item.substr(equals + 1));
               }
             })
      ->take_all();
}

void add_form_flags(Flags flags, ConvertOptions& options) {
  flags.choice("--nms", options.nms,
               {{"fused", NmsForm::fused},
                {"batched", NmsForm::batched},
                {"efficient", NmsForm::efficient},
                {"onnx", NmsForm::onnx},
                {"none", NmsForm::none}},
               "What follows the network (default fused)");
  flags.choice(
      "--outputs", options.outputs,
      {{"detect", OutputStyle::detect}, {"batched", OutputStyle::batched}, {"efficient", OutputStyle::efficient}},
      "Give the fused operator the output names, types and padding of a classic plugin");
  flags.value("--batch", "N|dynamic", "Batch size (default: the model's)", [&](const std::string& text) {
    options.batch = text == "dynamic" ? ConvertOptions::dynamic_batch : positive(text);
  });
  flags.flag("--fp16", "Compute the network in half precision", [&](bool on) { options.fp16 = on; });
  flags.flag("--keep-decode", "Keep an export's own decoding instead of reading its heads",
             [&](bool on) { options.fuse_heads = !on; });
}

void add_model_flags(Flags flags, ConvertOptions& options) {
  using Text = const std::string&;
  flags.value("--names", "FILE", "Class names: one per line, a data.yaml, or the word coco",
              [&](Text text) { options.names = text; });
  flags.value("--weights", "FILE", "Darknet weights (default: beside the cfg)",
              [&](Text text) { options.weights = text; });
  flags.value("--bn-epsilon", "X", "Darknet's batch-norm epsilon (default 1e-5)",
              [&](Text text) { options.batch_norm_epsilon = real(text); });
  flags.value("--family", "NAME", fmt::format("One of {}", fmt::join(detector_families(), ", ")),
              [&](Text text) { options.family = text; });
  flags.value("--size", "WxH", "Input size, for a cfg or an export without a fixed one", [&](Text text) {
    const std::size_t cross = text.find_first_of("xX");
    options.width = positive(text.substr(0, cross));
    options.height = cross == std::string::npos ? options.width : positive(text.substr(cross + 1));
  });
  flags.value("--anchors", "W,H,...", "Anchors in pixels, finest grid first",
              [&](Text text) { options.anchors = reals(text); });
  flags.choice("--fit", options.fit,
               {{"stretch", Fit::stretch}, {"letterbox", Fit::letterbox}, {"corner", Fit::corner}},
               "How a picture is brought to the input size");
  flags.flag("--bgr,!--rgb", "The input's channel order", [&](bool on) { options.bgr = on; });
  flags.value("--mean", "X[,X,X]", "Subtracted from pixels of 0 to 255",
              [&](Text text) { options.mean = reals(text); });
  flags.value("--std", "X[,X,X]", "What they are then divided by", [&](Text text) { options.deviation = reals(text); });
}

}  // namespace

void add_convert_options(CLI::App& command, ConvertOptions& options) {
  add_selection_flags({command, options, "Detections"}, options);
  add_form_flags({command, options, "Converted model"}, options);
  add_model_flags({command, options, "What the file does not say"}, options);
}

}  // namespace opgraft::cli
