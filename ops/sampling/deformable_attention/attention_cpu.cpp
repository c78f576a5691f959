#include <vector>

#include "attention.hpp"

namespace opgraft::ops::deformable_attention {

template <class T, class Coordinate>
void attend(const kit::Cpu& on, const Problem<T, Coordinate>& problem) {
  const Problem<T, Coordinate>& p = problem;
  std::vector<Level> level_of_point(p.points);
  for (int point = 0; point < p.points; ++point)
    level_of_point[point] = p.levels.read(p.levels.level_of(point), p.rows);

  const int row_size = p.heads * p.channels;
  on.parallel_for(p.images * p.queries, [&](std::size_t task) {
    const auto query = static_cast<int>(task);
    std::vector<float> sums(row_size);
    for (int head = 0; head < p.heads; ++head) {
      for (int point = 0; point < p.points; ++point) {
        const Neighbours at = p.neighbours((((query * p.heads) + head) * p.points) + point, level_of_point[point]);
        for (int i = 0; i < Neighbours::count; ++i) {
          if (!at.inside[i]) continue;
          const T* row = p.value + (((query / p.queries * p.rows) + at.pixel(i)) * row_size);
          for (int channel = head * p.channels; channel < (head + 1) * p.channels; ++channel) {
            sums[channel] += at.weights[i] * static_cast<float>(row[channel]);
          }
        }
      }
    }
    std::ranges::copy(sums, p.output + (query * row_size));
  });
}

template void attend(const kit::Cpu&, const Problem<float, float>&);
template void attend(const kit::Cpu&, const Problem<kit::Half, float>&);
template void attend(const kit::Cpu&, const Problem<kit::Half, kit::Half>&);

}  // namespace opgraft::ops::deformable_attention
