#include "vision/convert/settings.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "opgraft/limits.hpp"

namespace opgraft::conversion {
namespace {

void require_fraction(std::string_view flag, std::optional<float> value) {
  if (!value || (*value >= 0 && *value <= 1)) return;
  fail("{} must lie between 0 and 1, but is {}", flag, *value);
}

bool all_positive(const Floats& values) {
  return std::ranges::all_of(values, [](float value) { return value > 0 && std::isfinite(value); });
}

/// A name wins over a number, since names may be numerals.
int class_number(const std::string& given, const Strings& names) {
  if (const auto named = std::ranges::find(names, given); named != names.end()) {
    return static_cast<int>(named - names.begin());
  }
  const auto number = parse_integer(given);
  if (!number || *number < 0 || *number >= std::ssize(names)) {
    fail("the model has no class '{}': give one of its names or a number below {}", printable(given), names.size());
  }
  return static_cast<int>(*number);
}

void copy_per_channel(const Floats& given, std::array<float, 3>& channels) {
  if (given.size() == 1) channels.fill(given.front());
  if (given.size() == channels.size()) std::ranges::copy(given, channels.begin());
}

bool all_fractions(const Floats& values) {
  const auto is_fraction = [](float value) { return std::abs(value) < 1; };
  return std::ranges::all_of(values, is_fraction) && std::ranges::count(values, 0.F) != std::ssize(values);
}

/// The flag as it would be for pixels of 0 to 255.
std::string on_pixel_scale(std::string_view flag, Floats values) {
  if (!all_fractions(values)) return {};
  for (float& value : values) value *= 255;
  return fmt::format(" {} {:g}", flag, fmt::join(values, ","));
}

}  // namespace

Floats Settings::thresholds(int class_count) const {
  Floats all(class_count, score);
  for (const auto& [number, threshold] : class_scores) all.at(number) = threshold;
  return all;
}

void validate_ranges(const ConvertOptions& options) {
  require_fraction("--score", options.score);
  require_fraction("--iou", options.iou);
  for (const auto& entry : options.class_scores) require_fraction("--class-score", entry.second);
  if (const int count = options.max_detections.value_or(1); count < 1 || count > limits::detections) {
    fail("--max-det must lie between 1 and {}, but is {}", limits::detections, count);
  }
  if (const int batch = options.batch.value_or(1); batch < 1 && batch != ConvertOptions::dynamic_batch) {
    fail("--batch must be positive or dynamic, but is {}", batch);
  }
  const auto [shorter, longer] = std::minmax(options.width, options.height);
  if ((shorter != 0 || longer != 0) && (shorter < 1 || longer > limits::network_side)) {
    fail("--size must lie between 1x1 and {0}x{0}, but is {1}x{2}", limits::network_side, options.width,
         options.height);
  }
  if (options.anchors.size() % 2 != 0 || !all_positive(options.anchors)) {
    fail("--anchors takes pairs of a positive width and height");
  }
  for (const Floats* values : {&options.mean, &options.deviation}) {
    const bool finite = std::ranges::all_of(*values, [](float value) { return std::isfinite(value); });
    if (values->size() == 2 || values->size() > 3 || !finite) fail("--mean and --std take one number or three");
  }
  if (!all_positive(options.deviation)) fail("--std must be positive");
  require_fraction("--bn-epsilon", options.batch_norm_epsilon);
}

void validate(const ConvertOptions& options) {
  validate_ranges(options);
  if (!all_fractions(options.deviation.empty() ? options.mean : options.deviation)) return;
  fail("the mean and deviation apply to pixels of 0 to 255, not 0 to 1: give{}{}",
       on_pixel_scale("--mean", options.mean), on_pixel_scale("--std", options.deviation));
}

ConvertOptions with_plugins(ConvertOptions options, const PluginPaths& plugins) {
  std::erase_if(options.plugins, [&](const auto& path) { return std::ranges::count(plugins, path) != 0; });
  options.plugins.insert(options.plugins.begin(), plugins.begin(), plugins.end());
  return options;
}

Settings override_settings(Settings settings, const ConvertOptions& options, const Strings& names) {
  settings.score = options.score.value_or(settings.score);
  settings.iou = options.iou.value_or(settings.iou);
  settings.max_detections = options.max_detections.value_or(settings.max_detections);
  settings.multi_label = options.multi_label.value_or(settings.multi_label);
  settings.agnostic = options.agnostic.value_or(settings.agnostic);
  settings.diou = options.diou.value_or(settings.diou);
  settings.nms = options.nms.value_or(settings.nms);
  settings.outputs = options.outputs.value_or(settings.nms == NmsForm::fused ? settings.outputs : OutputStyle::detect);
  for (const auto& [name, threshold] : options.class_scores) {
    settings.class_scores[class_number(name, names)] = threshold;
  }
  if (!options.classes.empty()) {
    std::set<int> numbers;
    for (const std::string& name : options.classes) numbers.insert(class_number(name, names));
    settings.classes.assign(numbers.begin(), numbers.end());
  }

  if (settings.nms != NmsForm::fused) {
    if (settings.outputs != OutputStyle::detect) fail("--outputs applies to --nms fused only");
    if (settings.diou && settings.nms != NmsForm::none) fail("--diou needs --nms fused: the other forms use plain IoU");
  }
  if (settings.agnostic && settings.nms == NmsForm::batched) {
    fail("BatchedNMS cannot suppress across classes: use --agnostic with --nms fused, efficient or onnx");
  }
  return settings;
}

std::optional<Thresholds> thresholds_of(const Settings& settings, std::optional<float> iou) {
  if (settings.nms == NmsForm::none) return std::nullopt;
  return Thresholds{settings.score, iou, settings.max_detections,
                    !settings.class_scores.empty() || !settings.classes.empty()};
}

void override_preprocessing(Preprocessing& preprocessing, const ConvertOptions& options) {
  preprocessing.fit = options.fit.value_or(preprocessing.fit);
  preprocessing.bgr = options.bgr.value_or(preprocessing.bgr);
  copy_per_channel(options.mean, preprocessing.mean);
  copy_per_channel(options.deviation, preprocessing.deviation);
}

}  // namespace opgraft::conversion
