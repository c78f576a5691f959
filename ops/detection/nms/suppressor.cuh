#pragma once

#include "nms.hpp"
#include "tile.cuh"

// Greedy suppression of sorted candidates, a tile at a time. Each thread hands in a candidate, works on whichever one
// the tile has put at its position, and gets the verdict on its own back.
namespace opgraft::nms {

struct SuppressorScratch {
  Tile tile;
  int kept_ends[block_warps];  ///< Where the kept boxes of the run that a warp ends in reach, once it is settled.
  short origins[block_size];   ///< The thread that brought the entry at each position.
  bool survives[block_size];
};

class Suppressor {
 public:
  __device__ Suppressor(const Rules& rules, int classes, int capacity, const Workspace& workspace,
                        SuppressorScratch& scratch, BlockScratch& block)
      : rules_(rules),
        workspace_(workspace),
        scratch_(scratch),
        block_(block),
        classes_(classes),
        capacity_(capacity),
        shares_(rules.overlap.shares()) {
    if (classes > Tile::buckets && !rules.agnostic) shares_.most = INFINITY;
    if (rules.max_per_class == unlimited) return;
    for (int label = thread_id(); label < classes; label += block_size) workspace.class_visits[label] = 0;
  }

  __device__ int kept() const { return kept_; }
  __device__ bool done() const { return kept_ >= capacity_ || visited_ >= rules_.max_candidates; }

  /// Takes the next `count` keys, sorted, and calls keep(slot, key, candidate) for each that survives.
  template <class Source, class Keep>
  __device__ void admit_band(const Source& source, int image, const Key* band, int count, Keep keep) {
    for (int first = 0; first < count && !done(); first += block_size) {
      const Key key = first + thread_id() < count ? band[first + thread_id()] : 0;
      const Candidate candidate = key != 0 ? source.candidate(image, key) : Candidate{};
      const int slot = admit(candidate, min(count - first, block_size));
      if (slot >= 0) keep(slot, key, candidate);
    }
  }

 private:
  /// The first `count` threads bring the next candidates, in order. Returns this thread's output slot, or -1.
  __device__ int admit(const Candidate& candidate, int count) {
    if (rules_.max_per_class == unlimited) {
      count = min(count, rules_.max_candidates - visited_);
      visited_ += count;
    }
    const Box box = rules_.overlap.comparable(candidate.box);
    const int label = rules_.agnostic ? 0 : candidate.label;
    const bool keep = rules_.suppress ? survives(entry(box, label), count) : thread_id() < count;

    int total = 0;
    const int slot = kept_ + block_.sum_before(keep ? 1 : 0, total);
    kept_ = min(kept_ + total, capacity_);
    const bool has_slot = keep && slot < capacity_;
    if (has_slot && rules_.suppress) {
      workspace_.kept_boxes[slot] = box;
      workspace_.kept_labels[slot] = label;
    }
    __syncthreads();
    return has_slot ? slot : -1;
  }

  __device__ Entry entry(Box box, int label) const { return {box, rules_.overlap.area(box), label}; }

  /// What a thread works on while the tile is arranged.
  struct Task {
    Entry entry;
    Tile::Run run;
    int origin;
    bool alive;
  };

  /// Arranges the tasks that are alive, and gives each thread the one at its own position.
  __device__ Task rearranged(const Task& task) {
    const int position = scratch_.tile.arrange(task.entry, task.alive, block_);
    if (task.alive) scratch_.origins[position] = static_cast<short>(task.origin);
    __syncthreads();
    if (thread_id() >= scratch_.tile.size()) return {{}, {thread_id(), thread_id()}, 0, false};
    const Entry own = scratch_.tile.at(thread_id());
    return {own, scratch_.tile.run_of(own.label), scratch_.origins[thread_id()], true};
  }

  __device__ bool survives(const Entry& given, int count) {
    scratch_.survives[thread_id()] = false;
    Task task = rearranged({given, {}, thread_id(), thread_id() < count});
    if (rules_.max_per_class != unlimited)
      task.alive = within_class_limit(task.entry.label, task.run.begin, task.alive);
    if (kept_ > 0) {
      task.alive = survives_earlier_tiles(task.entry, task.alive);
      task = rearranged(task);
    }
    if (survives_own_run(task.entry, task.run, task.alive)) scratch_.survives[task.origin] = true;
    __syncthreads();
    return scratch_.survives[thread_id()];
  }

  /// Whether fewer than `max_per_class` candidates of this class came before this one.
  __device__ bool within_class_limit(int label, int run_begin, bool present) {
    int rank = thread_id() - run_begin;
    if (present && visited_ > 0) rank += __ldcg(&workspace_.class_visits[label]);
    for (int other = run_begin; classes_ > Tile::buckets && rank >= rules_.max_per_class && other < thread_id();
         ++other) {
      if (scratch_.tile.at(other).label != label) --rank;
    }
    const bool within = present && rank < rules_.max_per_class;
    visited_ += __syncthreads_count(within);
    if (within) atomicAdd(&workspace_.class_visits[label], 1);
    return within;
  }

  __device__ bool suppressed_by_any(int begin, int end, const Entry& own) const {
    for (; begin < end; begin += warp_size) {
      if (scratch_.tile.suppressors(begin, min(end - begin, warp_size), own, rules_.overlap, shares_) != 0) return true;
    }
    return false;
  }

  /// Overwrites the tile.
  __device__ bool survives_earlier_tiles(const Entry& own, bool alive) {
    __syncthreads();
    for (int first = 0; first < kept_; first += block_size) {
      const int at = first + thread_id();
      const Entry kept = at < kept_ ? entry(workspace_.kept_boxes[at], workspace_.kept_labels[at]) : Entry{};
      scratch_.tile.arrange(kept, at < kept_, block_);
      __syncthreads();
      const Tile::Run run = scratch_.tile.run_of(own.label);
      alive = alive && !suppressed_by_any(run.begin, run.end, own);
      __syncthreads();
    }
    return alive;
  }

  /// All runs advance together, a warp of each in every step. That warp settles its share of the run and moves the
  /// boxes it keeps to the run's front, and then the run's later warps test those.
  __device__ bool survives_own_run(const Entry& own, Tile::Run run, bool alive) {
    const int warp_begin = warp_id() * warp_size;
    const int peers_begin = max(run.begin, warp_begin);
    const unsigned earlier_peers = earlier_lanes() & (all_lanes << (peers_begin - warp_begin));
    unsigned rivals = 0;  // The earlier lanes that suppress this one if they are kept.
    if (alive && earlier_peers != 0) {
      rivals = scratch_.tile.suppressors(peers_begin, __popc(earlier_peers), own, rules_.overlap, shares_)
               << (peers_begin - warp_begin);
    }
    __syncthreads();

    int kept_end = run.begin;
    for (int turn = run.begin / warp_size;; ++turn) {
      const bool own_turn = turn == warp_id();
      if (__any_sync(all_lanes, own_turn)) {
        const unsigned lanes = greedy_lanes(own_turn && alive, rivals);
        if (own_turn) {
          alive = (lanes >> lane_id() & 1U) != 0;
          kept_end += __popc(lanes & earlier_peers);
          if (alive) scratch_.tile.put(kept_end++, own);
          if (lane_id() == warp_size - 1) scratch_.kept_ends[turn] = kept_end;
        }
      }
      __syncthreads();
      if (turn < warp_id()) {
        const int begin = kept_end;
        kept_end = scratch_.kept_ends[turn];
        const bool has_room = kept_ + (kept_end - run.begin) < capacity_;
        alive = alive && has_room && !suppressed_by_any(begin, kept_end, own);
      }
      if (__syncthreads_or(alive && turn < warp_id()) == 0) return alive;
    }
  }

  /// "Keep unless a kept rival exists" has one fixed point, the greedy answer. Each round settles at least one more
  /// lane.
  __device__ static unsigned greedy_lanes(bool alive, unsigned rivals) {
    unsigned lanes = __ballot_sync(all_lanes, alive);
    while (true) {
      const unsigned next = __ballot_sync(all_lanes, alive && (rivals & lanes) == 0);
      if (next == lanes) return lanes;
      lanes = next;
    }
  }

  const Rules& rules_;
  const Workspace& workspace_;
  SuppressorScratch& scratch_;
  BlockScratch& block_;
  int classes_;
  int capacity_;
  Overlap::Shares shares_;
  int kept_ = 0;
  int visited_ = 0;
};

}  // namespace opgraft::nms
