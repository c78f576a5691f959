#include <algorithm>
#include <functional>
#include <vector>

#include "rotated.hpp"

namespace opgraft::rotated {
namespace {

void keep_best(std::vector<Key>& keys, int most) {
  const auto end = keys.begin() + std::min<std::ptrdiff_t>(most, std::ssize(keys));
  std::nth_element(keys.begin(), end, keys.end(), std::greater{});
  keys.erase(end, keys.end());
  std::sort(keys.begin(), keys.end(), std::greater{});
}

std::vector<Key> survivors_of_class(const Problem& problem, int image, int label) {
  std::vector<Key> candidates;
  for (int row = 0; row < problem.rows; ++row) {
    if (const Key key = problem.key(image, label, row); key != 0) candidates.push_back(key);
  }
  keep_best(candidates, problem.top_k);

  std::vector<Key> survivors;
  std::vector<Rectangle> kept;
  for (const Key key : candidates) {
    if (std::ssize(kept) == problem.slots()) break;
    const Rectangle own = problem.rectangle(image, key);
    const auto is_rival = [&](const Rectangle& other) {
      return other.bounds.meets(own.bounds) && suppresses(other, own, problem.iou_threshold);
    };
    if (std::any_of(kept.begin(), kept.end(), is_rival)) continue;
    kept.push_back(own);
    survivors.push_back(key);
  }
  return survivors;
}

}  // namespace

void run(const kit::Cpu& on, const Problem& problem) {
  const auto classes = static_cast<std::size_t>(problem.classes);
  std::vector<std::vector<Key>> lists(problem.images * classes);
  on.parallel_for(lists.size(), [&](std::size_t list) {
    lists[list] = survivors_of_class(problem, static_cast<int>(list / classes), static_cast<int>(list % classes));
  });
  for (int image = 0; image < problem.images; ++image) {
    std::vector<Key> all;
    for (const auto& list : std::span(lists).subspan(image * classes, classes)) {
      all.insert(all.end(), list.begin(), list.end());
    }
    keep_best(all, problem.capacity);
    all.resize(problem.capacity);
    for (int slot = 0; slot < problem.capacity; ++slot) problem.write(image, slot, all[slot]);
  }
}

}  // namespace opgraft::rotated
