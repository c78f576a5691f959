#include "runtime/tensorrt/profiles.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "base/fail.hpp"
#include "base/options/spelling.hpp"
#include "base/text.hpp"

namespace opgraft {
namespace {

/// How the messages about one kind of specification speak.
struct RangeSyntax {
  std::string_view subject;
  std::string_view single_form;
  std::string_view list;
  std::int64_t lowest;
};
constexpr RangeSyntax shape_syntax{"shape", "SHAPE", "extents such as 1x3x640x640", 0};
constexpr RangeSyntax value_syntax{"range", "VALUES", "integers such as -1x4",
                                   std::numeric_limits<std::int64_t>::min()};

Dims parse_list(std::string_view text, std::string_view specification, const RangeSyntax& syntax) {
  Dims numbers;
  for (const std::string_view piece : split(text, 'x')) {
    const std::optional<std::int64_t> number = parse_integer(piece);
    if (!number || *number < syntax.lowest) {
      fail("'{}' in the {} '{}' is not a list of {}", printable(text), syntax.subject, printable(specification),
           syntax.list);
    }
    numbers.push_back(*number);
  }
  return numbers;
}

std::pair<std::string, ShapeRange> parse_range(std::string_view specification, const RangeSyntax& syntax) {
  const std::size_t equals = specification.rfind('=');
  const std::vector<std::string_view> bounds = split(specification.substr(equals + 1), ':');
  if (equals == 0 || equals == std::string_view::npos || (bounds.size() != 1 && bounds.size() != 3)) {
    fail("the {} '{}' is not of the form NAME=MIN:OPT:MAX or NAME={}", syntax.subject, printable(specification),
         syntax.single_form);
  }
  const auto bound = [&](std::size_t index) { return parse_list(bounds[index], specification, syntax); };
  return {std::string(specification.substr(0, equals)), {bound(0), bound(bounds.size() / 2), bound(bounds.size() - 1)}};
}

void check_order(const std::string& input, const ShapeRange& range, std::string_view part) {
  for (std::size_t i = 0; i < range.min.size(); ++i) {
    if (range.min[i] <= range.opt[i] && range.opt[i] <= range.max[i]) continue;
    fail("the range of the input '{}' must go from smallest to largest, but {} {} has {}, {}, {}", printable(input),
         part, i, range.min[i], range.opt[i], range.max[i]);
  }
}

ShapeRange default_range(const ValueInfo& input) {
  const Dims dims = input.dims();
  if (std::any_of(dims.begin() + 1, dims.end(), [](std::int64_t extent) { return extent < 0; })) {
    fail("the input '{0}' has the dynamic shape {1}: give its range with --shape {0}=MIN:OPT:MAX",
         printable(input.name), to_string(*input.shape));
  }
  const auto at_batch = [&](std::int64_t batch) {
    Dims shape = dims;
    shape.front() = batch;
    return shape;
  };
  return {at_batch(1), at_batch(4), at_batch(8)};
}

void check_range(const ValueInfo& input, const ShapeRange& range) {
  const Dims dims = input.dims();
  for (const Dims* bound : {&range.min, &range.opt, &range.max}) {
    const auto fits = [](std::int64_t declared, std::int64_t given) {
      return declared < 0 ? given >= 0 : declared == given;
    };
    if (std::equal(dims.begin(), dims.end(), bound->begin(), bound->end(), fits)) continue;
    const bool other_batch = !dims.empty() && dims.size() == bound->size() && !fits(dims.front(), bound->front());
    fail("the input '{}' has the shape {}, which {} does not fit{}", printable(input.name), to_string(*input.shape),
         trt::spell_shape(*bound), other_batch ? "; `opgraft graph set-batch` makes a batch dynamic" : "");
  }
  check_order(input.name, range, "axis");
}

void check_names(std::span<const ValueInfo> inputs, const Profile& profile) {
  Strings names;
  for (const ValueInfo& input : inputs) names.push_back(input.name);
  for (const auto& [name, range] : profile) {
    if (std::find(names.begin(), names.end(), name) != names.end()) continue;
    fail("the model has no input '{}'; it has {}", printable(name),
         printable(fmt::format("{}", fmt::join(names, ", "))));
  }
}

}  // namespace

std::vector<Profile> parse_profiles(std::span<const std::string> specifications) {
  std::vector<Profile> profiles;
  for (const std::string_view specification : specifications) {
    auto [name, range] = parse_range(specification, shape_syntax);
    if (profiles.empty() || profiles.back().contains(name)) profiles.emplace_back();
    profiles.back()[name] = std::move(range);
  }
  return profiles;
}

ValueRanges parse_value_ranges(std::span<const std::string> specifications) {
  ValueRanges ranges;
  for (const std::string_view specification : specifications) {
    const auto [entry, is_new] = ranges.insert(parse_range(specification, value_syntax));
    if (!is_new) fail("the values of the input '{}' are given twice", printable(entry->first));
  }
  return ranges;
}

bool trt::is_within(const ShapeRange& range, const Dims& numbers) {
  return std::ranges::equal(range.min, numbers, std::less_equal()) &&
         std::ranges::equal(numbers, range.max, std::less_equal());
}

std::string trt::spell_shape(const Dims& dims) { return fmt::format("{}", fmt::join(dims, "x")); }

std::vector<Profile> trt::complete_profiles(std::span<const ValueInfo> inputs, std::vector<Profile> profiles) {
  if (profiles.empty()) profiles.emplace_back();
  for (Profile& profile : profiles) {
    check_names(inputs, profile);
    for (const ValueInfo& input : inputs) {
      if (!input.shape) fail("the input '{}' has no rank, which TensorRT needs", printable(input.name));
      if (const auto given = profile.find(input.name); given != profile.end()) check_range(input, given->second);
      if (std::all_of(input.shape->begin(), input.shape->end(), std::mem_fn(&Dimension::is_fixed))) {
        profile.erase(input.name);
      } else if (!profile.contains(input.name)) {
        profile[input.name] = default_range(input);
      }
    }
  }
  if (profiles.front().empty()) profiles.resize(1);
  return profiles;
}

void trt::check_value_ranges(std::span<const ValueInfo> inputs, const ValueRanges& ranges) {
  check_names(inputs, ranges);
  for (const auto& [name, range] : ranges) {
    const Dims dims = std::ranges::find(inputs, name, &ValueInfo::name)->dims();
    const bool is_fixed = std::ranges::all_of(dims, [](std::int64_t extent) { return extent >= 0; });
    const std::size_t count = is_fixed ? element_count(dims) : range.min.size();
    for (const Dims* bound : {&range.min, &range.opt, &range.max}) {
      if (bound->size() == count) continue;
      fail("the input '{}' holds {} values, but {} lists {}", printable(name), count, spell_shape(*bound),
           bound->size());
    }
    check_order(name, range, "element");
  }
}

ValueRanges trt::complete_value_ranges(std::span<const ValueInfo> deciding, const BuildOptions& options) {
  ValueRanges ranges;
  Strings missing;
  for (const ValueInfo& input : deciding) {
    if (input.type != DataType::int32 && input.type != DataType::int64) {
      fail(
          "the values of the input '{}' decide a shape, which TensorRT allows for int32 and int64 but not for {}: "
          "make it a constant of the model",
          printable(input.name), to_string(input.type));
    }
    if (const auto given = options.value_ranges.find(input.name); given != options.value_ranges.end()) {
      ranges.insert(*given);
    } else if (const auto sample = options.sample_inputs.find(input.name); sample != options.sample_inputs.end()) {
      const Dims values = sample->second.to_vector<std::int64_t>();
      ranges[input.name] = {values, values, values};
    } else {
      missing.push_back(printable(input.name));
    }
  }
  if (!missing.empty()) {
    fail("the values of the input{} '{}' decide a shape: give their range with --values {}=MIN:OPT:MAX",
         missing.size() == 1 ? "" : "s", fmt::join(missing, "', '"),
         fmt::join(missing, options::spelled("=MIN:OPT:MAX --values ")));
  }
  check_value_ranges(deciding, ranges);
  return ranges;
}

}  // namespace opgraft
