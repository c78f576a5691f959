#include <algorithm>
#include <functional>
#include <vector>

#include "nms.hpp"

namespace opgraft::nms {
namespace {

template <class Source>
void append(const Source& source, const typename Source::Members& members, std::vector<Key>& keys) {
  for (auto bits = members.bits; bits != 0; bits &= bits - 1) {
    if (const Key key = source.key(members, lowest_bit(bits)); key != 0) keys.push_back(key);
  }
}

std::vector<Key> collect(const ScoreSource& source, int image) {
  std::vector<Key> keys;
  for (int group = 0; group < source.groups(); ++group) append(source, source.open(image, group), keys);
  return keys;
}

/// The largest class value of each cell of a planar head. Going plane by plane, this vectorises; row by row it cannot.
template <class T>
std::vector<float> cell_peaks(Values first_cell, int cells, int classes) {
  std::vector<float> peaks(cells, -INFINITY);
  for (int label = 0; label < classes; ++label) {
    const auto* plane = static_cast<const T*>(first_cell.from(label).data);
    for (int cell = 0; cell < cells; ++cell) peaks[cell] = larger(plane[cell], peaks[cell]);
  }
  return peaks;
}

void collect_anchor(const HeadSource& source, int image, int head_index, int anchor, std::vector<Key>& keys) {
  const Head& head = source.heads[head_index];
  std::vector<float> peaks;
  if (!source.has_objectness && head.classes.cell_stride == 1 && head.cells > 1) {
    const Values first_cell = head.classes.at(image, anchor, 0);
    peaks = (first_cell.is_half ? cell_peaks<kit::Half> : cell_peaks<float>)(first_cell, head.cells, source.classes);
  }
  const float cutoff = raw_cutoff(source.class_activation, source.threshold);
  for (int cell = 0; cell < head.cells; ++cell) {
    if (!peaks.empty() && peaks[cell] <= cutoff) continue;
    const HeadSource::Place place{head_index, anchor, cell};
    const float objectness = source.objectness_at(image, place);
    for (int part = 0; objectness > 0 && part < source.groups_per_row(); ++part) {
      append(source, source.open(image, place, objectness, part), keys);
    }
  }
}

std::vector<Key> collect(const HeadSource& source, int image) {
  std::vector<Key> keys;
  for (int head = 0; head < source.head_count; ++head) {
    if (source.heads[head].cells == 0) continue;
    for (int anchor = 0; anchor < source.heads[head].anchor_count; ++anchor) {
      collect_anchor(source, image, head, anchor, keys);
    }
  }
  return keys;
}

/// Keys in falling order. It sorts in growing bands, since the output is usually full long before the keys run out.
class Queue {
 public:
  explicit Queue(std::vector<Key> keys) : keys_(std::move(keys)) {}

  bool empty() const { return next_ == keys_.size(); }

  Key pop() {
    if (next_ == sorted_) {
      sorted_ = std::min(keys_.size(), std::max(first_band, 4 * sorted_));
      const auto begin = keys_.begin() + static_cast<std::ptrdiff_t>(next_);
      const auto end = keys_.begin() + static_cast<std::ptrdiff_t>(sorted_);
      std::nth_element(begin, end, keys_.end(), std::greater{});
      std::sort(begin, end, std::greater{});
    }
    return keys_[next_++];
  }

 private:
  static constexpr std::size_t first_band = 2048;

  std::vector<Key> keys_;
  std::size_t next_ = 0;
  std::size_t sorted_ = 0;
};

/// The boxes kept so far, in lists that suppress only within themselves.
class Suppressor {
 public:
  Suppressor(const Rules& rules, int classes) : rules_(rules), lists_(rules.agnostic ? 1 : classes) {}

  bool admit(const Candidate& candidate) {
    if (!rules_.suppress) return true;
    const Overlap& overlap = rules_.overlap;
    const Box box = overlap.comparable(candidate.box);
    const float area = overlap.area(box);
    const float least_share = overlap.shares().least;
    std::vector<Kept>& list = lists_[rules_.agnostic ? 0 : candidate.label];
    for (const Kept& kept : list) {
      if (overlap.roughly_shared(kept.box, box) < least_share * (kept.area + area)) continue;
      if (overlap.suppresses(kept.box, box, kept.area + area)) return false;
    }
    list.push_back({box, area});
    return true;
  }

 private:
  struct Kept {
    Box box;
    float area;
  };

  const Rules& rules_;
  std::vector<std::vector<Kept>> lists_;
};

template <class Source>
void select_detections(const Problem<Source>& problem, int image) {
  const auto& [images, source, rules, results] = problem;
  Queue queue(collect(source, image));
  Suppressor suppressor(rules, source.classes);
  std::vector<int> class_visits(source.classes);
  int kept = 0;
  for (int visited = 0; !queue.empty() && kept < results.capacity && visited < rules.max_candidates;) {
    const Key key = queue.pop();
    const Candidate candidate = source.candidate(image, key);
    if (class_visits[candidate.label]++ >= rules.max_per_class) continue;
    ++visited;
    if (suppressor.admit(candidate)) results.write(image, kept++, key, candidate);
  }
  for (int slot = kept; slot < results.capacity; ++slot) results.pad(image, slot);
  if (results.counts != nullptr) results.counts[image] = kept;
}

}  // namespace

std::vector<Key> candidate_keys(const HeadSource& source, int image) { return collect(source, image); }

template <class Source>
void run(kit::Cpu on, const Problem<Source>& problem) {
  on.parallel_for(problem.images, [&](std::size_t image) { select_detections(problem, static_cast<int>(image)); });
}

template void run(kit::Cpu, const Problem<HeadSource>&);
template void run(kit::Cpu, const Problem<ScoreSource>&);

}  // namespace opgraft::nms
