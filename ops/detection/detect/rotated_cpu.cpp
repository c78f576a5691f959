#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "rotated.hpp"

namespace opgraft::nms {
namespace {

void select_rotated(const RotatedProblem& problem, int image) {
  const auto& [images, source, rules, results] = problem.upright;
  std::vector<Key> keys = candidate_keys(source, image);
  std::ranges::sort(keys, std::greater{});

  const ProbIou overlap(rules.overlap.threshold);
  std::vector<std::vector<std::pair<Spot, Spread>>> visited(source.classes);
  const auto survives = [&](Key key) {
    Spot spot{};
    Spread spread{};
    problem.measure(image, key, spot, spread);
    auto& better = visited[spot.label];
    const bool beaten = std::ranges::any_of(better, [&](const auto& other) {
      return overlap.may_overlap(other.first, spot) && overlap.overlaps(other.first, other.second, spot, spread);
    });
    better.emplace_back(spot, spread);
    return !beaten;
  };

  int kept = 0;
  for (auto key = keys.begin(); key != keys.end() && kept < results.capacity; ++key) {
    if (!rules.suppress || survives(*key)) problem.write(image, kept++, *key);
  }
  results.counts[image] = kept;
  while (kept < results.capacity) problem.pad(image, kept++);
}

}  // namespace

void run(kit::Cpu on, const RotatedProblem& problem) {
  on.parallel_for(problem.upright.images, [&](std::size_t image) { select_rotated(problem, static_cast<int>(image)); });
}

}  // namespace opgraft::nms
