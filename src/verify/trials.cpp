#include "verify/trials.hpp"

#include <algorithm>

namespace opgraft::verify {
namespace {

/// Two colour pictures of 1024 by 1024.
constexpr std::size_t most_seeded_elements = 6U << 20U;

/// A large batch costs the CPU time and memory, and runs the same kernels as a batch of two.
void cut_batch(Trial& trial, const Profile& profile) {
  std::size_t elements = 0;
  for (const auto& [name, dims] : trial.seeded) elements += element_count(dims);
  if (elements <= most_seeded_elements) return;
  for (auto& [name, dims] : trial.seeded) {
    if (dims.empty() || !profile.contains(name)) continue;
    dims[0] = std::max(profile.at(name).min[0], std::min<std::int64_t>(dims[0], 2));
  }
}

}  // namespace

Profile exact_profile(std::span<const ValueInfo> inputs, const Tensors& given) {
  Profile profile;
  for (const auto& [name, tensor] : given) profile[name] = {tensor.dims(), tensor.dims(), tensor.dims()};
  std::map<std::string, std::int64_t> extents;
  for (const ValueInfo& input : inputs) {
    if (!input.shape || !given.contains(input.name)) continue;
    const Dims& dims = given.at(input.name).dims();
    for (std::size_t axis = 0; axis < std::min(dims.size(), input.shape->size()); ++axis) {
      if (const std::string& name = (*input.shape)[axis].name; !name.empty()) extents[name] = dims[axis];
    }
  }
  for (const ValueInfo& input : inputs) {
    if (!input.shape) continue;
    Dims dims;
    for (const Dimension& dimension : *input.shape) {
      dims.push_back(extents.contains(dimension.name) ? extents.at(dimension.name) : dimension.size);
    }
    if (std::ranges::count(dims, -1) == 0) profile.try_emplace(input.name, ShapeRange{dims, dims, dims});
  }
  return profile;
}

std::vector<Trial> plan_trials(std::span<const ValueInfo> inputs, std::span<const Profile> profiles,
                               const ValueRanges& values, const CompareOptions& options) {
  const Profile exact = exact_profile(inputs, options.inputs);
  const bool values_vary =
      std::ranges::any_of(values, [](const auto& entry) { return entry.second.min != entry.second.opt; });
  std::vector<Trial> trials;
  for (const Profile& profile : profiles) {
    for (const auto bound : {&ShapeRange::opt, &ShapeRange::min}) {
      Trial trial{.given = options.inputs, .seeded = {}, .seed = options.seed};
      for (const ValueInfo& input : inputs) {
        if (trial.given.contains(input.name)) continue;
        const Profile& ranges = exact.contains(input.name) ? exact : profile;
        const Dims dims = ranges.contains(input.name) ? ranges.at(input.name).*bound : input.dims();
        if (const auto deciding = values.find(input.name); deciding != values.end()) {
          trial.given[input.name] = Tensor(dims, deciding->second.*bound).cast(input.type);
        } else {
          trial.seeded[input.name] = dims;
        }
      }
      if (!options.inputs.empty()) return {trial};
      if (values.empty()) cut_batch(trial, profile);
      if (values_vary || std::ranges::count(trials, trial.seeded, &Trial::seeded) == 0) trials.push_back(trial);
    }
  }
  return trials;
}

}  // namespace opgraft::verify
