// A task takes a run of points in one group. It samples a channel's tap at each, and adds that to every output.
#include <vector>

#include "convolution.hpp"

namespace opgraft::ops::deformable_conv {

inline constexpr int run_length = 64;

template <class T>
void convolve_run(const Problem<T>& p, int image, int group, int first_point) {
  const int length = std::min(run_length, p.points.value() - first_point);
  const int taps = p.taps.value();
  const int first_output = group * p.group_outputs();
  std::vector<std::array<float, run_length>> sums(p.group_outputs());
  std::array<Neighbours, run_length> neighbours{};
  std::array<float, run_length> samples{};

  for (int tap = 0; tap < taps; ++tap) {
    for (int own = 0; own < p.group_channels(); ++own) {
      const int channel = (group * p.group_channels()) + own;
      const auto [offset_group, place] = std::div(channel, p.channels / p.offset_groups);
      for (int i = 0; i < length; ++i) {
        const int point = first_point + i;
        if (own == 0 || place == 0) {
          neighbours[i] = p.neighbours(tap, point, p.displacement(image, offset_group, tap, point));
        }
        samples[i] = neighbours[i].interpolate(p.plane(image, channel), p.pixel_stride);
      }
      for (int output = 0; output < p.group_outputs(); ++output) {
        const float weight = p.weights[((((first_output + output) * p.group_channels()) + own) * taps) + tap];
        for (int i = 0; i < run_length; ++i) sums[output][i] += weight * samples[i];
      }
    }
  }
  for (int output = 0; output < p.group_outputs(); ++output) {
    T* row = p.y + ((((image * p.outputs) + first_output + output) * p.points.value()) + first_point);
    for (int i = 0; i < length; ++i) row[i] = sums[output][i] + p.bias_of(first_output + output);
  }
}

template <class T>
void convolve(const kit::Cpu& on, const Problem<T>& problem) {
  const int runs = divide_up(problem.points.value(), run_length);
  on.parallel_for(problem.images * problem.groups * runs, [&](std::size_t task) {
    const auto [rest, run] = std::div(static_cast<int>(task), runs);
    convolve_run(problem, rest / problem.groups, rest % problem.groups, run * run_length);
  });
}

template void convolve(const kit::Cpu&, const Problem<float>&);
template void convolve(const kit::Cpu&, const Problem<kit::Half>&);

}  // namespace opgraft::ops::deformable_conv
