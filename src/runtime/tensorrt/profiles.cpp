#include "runtime/tensorrt/profiles.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace opgraft {
namespace {

Dims parse_shape(std::string_view text, std::string_view specification) {
  Dims dims;
  for (const std::string_view piece : split(text, 'x')) {
    const std::optional<std::int64_t> extent = parse_integer(piece);
    if (!extent || *extent < 0) {
      fail("'{}' in the shape '{}' is not a list of extents such as 1x3x640x640", printable(text),
           printable(specification));
    }
    dims.push_back(*extent);
  }
  return dims;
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
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (range.min[axis] <= range.opt[axis] && range.opt[axis] <= range.max[axis]) continue;
    fail("the range of the input '{}' must go from smallest to largest, but axis {} has {}, {}, {}",
         printable(input.name), axis, range.min[axis], range.opt[axis], range.max[axis]);
  }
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
    const std::size_t equals = specification.rfind('=');
    const std::vector<std::string_view> bounds = split(specification.substr(equals + 1), ':');
    if (equals == 0 || equals == std::string_view::npos || (bounds.size() != 1 && bounds.size() != 3)) {
      fail("the shape '{}' is not of the form NAME=MIN:OPT:MAX or NAME=SHAPE", printable(specification));
    }
    const std::string name(specification.substr(0, equals));
    if (profiles.empty() || profiles.back().contains(name)) profiles.emplace_back();
    profiles.back()[name] = {parse_shape(bounds.front(), specification),
                             parse_shape(bounds[bounds.size() / 2], specification),
                             parse_shape(bounds.back(), specification)};
  }
  return profiles;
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

}  // namespace opgraft
