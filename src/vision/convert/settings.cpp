#include "vision/convert/settings.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/fail.hpp"
#include "base/options/spelling.hpp"
#include "base/text.hpp"

namespace opgraft::conversion {
namespace {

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
  return fmt::format(" {} {:g}", options::spelled(flag), fmt::join(values, ","));
}

}  // namespace

Floats Settings::thresholds(int class_count) const {
  Floats all(class_count, (*this)[&ConvertOptions::score]);
  for (const auto& [number, threshold] : class_scores) all.at(number) = threshold;
  return all;
}

bool Settings::operator==(const Settings& other) const {
  return option_table().same_stored(stored, other.stored) && class_scores == other.class_scores &&
         classes == other.classes;
}

void validate(const ConvertOptions& options) {
  option_table().check_ranges(options);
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
  option_table().copy_stored(options, settings.stored);
  const NmsForm nms = settings[&ConvertOptions::nms];
  if (nms != NmsForm::fused && !options.outputs) settings.stored.outputs = OutputStyle::detect;
  for (const auto& [name, threshold] : options.class_scores) {
    settings.class_scores[class_number(name, names)] = threshold;
  }
  if (!options.classes.empty()) {
    std::set<int> numbers;
    for (const std::string& name : options.classes) numbers.insert(class_number(name, names));
    settings.classes.assign(numbers.begin(), numbers.end());
  }

  if (nms != NmsForm::fused) {
    if (settings[&ConvertOptions::outputs] != OutputStyle::detect) fail("--outputs applies to --nms fused only");
    if (settings[&ConvertOptions::diou] && nms != NmsForm::none)
      fail("--diou needs --nms fused: the other forms use plain IoU");
  }
  if (settings[&ConvertOptions::agnostic] && nms == NmsForm::batched) {
    fail("BatchedNMS cannot suppress across classes: use --agnostic with --nms fused, efficient or onnx");
  }
  return settings;
}

std::optional<Thresholds> thresholds_of(const Settings& settings, std::optional<float> iou) {
  if (settings[&ConvertOptions::nms] == NmsForm::none) return std::nullopt;
  return Thresholds{settings[&ConvertOptions::score], iou, settings[&ConvertOptions::max_detections],
                    !settings.class_scores.empty() || !settings.classes.empty()};
}

void override_preprocessing(Preprocessing& preprocessing, const ConvertOptions& options) {
  preprocessing.fit = options.fit.value_or(preprocessing.fit);
  preprocessing.bgr = options.bgr.value_or(preprocessing.bgr);
  copy_per_channel(options.mean, preprocessing.mean);
  copy_per_channel(options.deviation, preprocessing.deviation);
}

}  // namespace opgraft::conversion
