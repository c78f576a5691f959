// SuppressBoxes: ONNX's NonMaxSuppression, with a fixed number of slots for each class of each image.
#include <opgraft/op.hpp>

#include "../../common/index.hpp"
#include "../../common/sort.hpp"
#include "overlap.hpp"
#ifdef __CUDACC__
#include "../../common/sort.cuh"
#endif

namespace opgraft::ops::suppress_boxes {

using namespace kit;
using nms::Box;

/// A row is one class of one image.
struct Problem {
  const float* boxes;
  const float* scores;
  const float* iou_threshold;
  const float* score_threshold;
  int* selected;
  int* order;      ///< Each row's boxes by falling score, then -1 for each that fails the threshold.
  Box* survivors;  ///< `slots` for each row.
  int rows;
  int classes;
  int box_count;
  int slots;
  bool centered;

  static constexpr bool keeps_all = true;

  OPGRAFT_HD int count() const { return rows; }
  OPGRAFT_HD int length() const { return box_count; }
  OPGRAFT_HD int kept() const { return box_count; }
  OPGRAFT_HD std::uint32_t rank(int row, int index) const {
    return passes(row, index) ? ~ordered_bits(scores[(row * box_count) + index]) : UINT32_MAX;
  }
  OPGRAFT_HD void write(int row, int place, int index) const {
    order[(row * box_count) + place] = passes(row, index) ? index : -1;
  }

  OPGRAFT_HD bool passes(int row, int index) const { return scores[(row * box_count) + index] > *score_threshold; }
  OPGRAFT_HD int candidate(int row, int place) const {
    return place < box_count ? order[(row * box_count) + place] : -1;
  }

  OPGRAFT_HD Box box(int row, int index) const {
    const float* b = boxes + (((row / classes * box_count) + index) * 4);
    if (!centered) return nms::ordered({b[0], b[1], b[2], b[3]});
    return {b[0] - (b[2] / 2), b[1] - (b[3] / 2), b[0] + (b[2] / 2), b[1] + (b[3] / 2)};
  }

  /// Whether one of the row's survivors from `begin` up to `end` suppresses `box`.
  OPGRAFT_HD bool is_suppressed(int row, int begin, int end, Box box, float threshold) const {
    for (int slot = begin; slot < end; ++slot) {
      if (overlaps(survivors[(row * slots) + slot], box, threshold)) return true;
    }
    return false;
  }

  OPGRAFT_HD static bool overlaps(Box a, Box b, float threshold) {
    const nms::Overlap overlap{threshold};
    return overlap.roughly_shared(a, b) > 0 && overlap.suppresses(a, b, overlap.area(a) + overlap.area(b));
  }

  /// An index of -1 marks the slot as unused.
  OPGRAFT_HD void select(int row, int slot, int index, Box box = {}) const {
    survivors[(row * slots) + slot] = box;
    int* triple = selected + (((row * slots) + slot) * 3);
    triple[0] = index < 0 ? -1 : row / classes;
    triple[1] = index < 0 ? -1 : row % classes;
    triple[2] = index;
  }
};

inline void suppress(const Cpu& on, const Problem& problem) {
  on.parallel_for(problem.rows, [&](std::size_t task) {
    const auto row = static_cast<int>(task);
    int found = 0;
    for (int place = 0; found < problem.slots && problem.candidate(row, place) >= 0; ++place) {
      const int index = problem.candidate(row, place);
      const Box box = problem.box(row, index);
      if (!problem.is_suppressed(row, 0, found, box, *problem.iou_threshold)) problem.select(row, found++, index, box);
    }
    while (found < problem.slots) problem.select(row, found++, -1);
  });
}

#ifdef __CUDACC__
inline constexpr int warps = 16;
inline constexpr int threads = warps * warp_lanes;

/// Settles a warp's candidates among themselves, in order, and returns the lanes that survive.
__device__ inline unsigned survivors_of_warp(bool alive, Box box, float threshold) {
  unsigned settled = 0;
  for (unsigned waiting = __ballot_sync(whole_warp, alive); waiting != 0; waiting = __ballot_sync(whole_warp, alive)) {
    const int best = nms::lowest_bit(waiting);
    const Box other{__shfl_sync(whole_warp, box.x1, best), __shfl_sync(whole_warp, box.y1, best),
                    __shfl_sync(whole_warp, box.x2, best), __shfl_sync(whole_warp, box.y2, best)};
    settled |= 1U << best;
    alive = alive && lane_index() != best && !Problem::overlaps(other, box, threshold);
  }
  return settled;
}

/// A block for each row, and a thread for each of its next candidates. The warps take turns to add their survivors.
__global__ void __launch_bounds__(threads) suppress_rows(const Problem problem) {
  __shared__ int found_after[warps];
  const int row = block_index();
  const float threshold = *problem.iou_threshold;
  int found = 0;
  for (int first = 0; found < problem.slots && problem.candidate(row, first) >= 0; first += threads) {
    const int index = problem.candidate(row, first + thread_index());
    const Box box = index < 0 ? Box{} : problem.box(row, index);
    bool alive = index >= 0;
    int compared = 0;
    for (int turn = 0; turn < warps && found < problem.slots; ++turn) {
      alive = alive && warp_index() >= turn && !problem.is_suppressed(row, compared, found, box, threshold);
      compared = found;
      if (warp_index() == turn) {
        const unsigned lanes = survivors_of_warp(alive, box, threshold);
        const int slot = found + __popc(lanes & ((1U << lane_index()) - 1));
        if (((lanes >> lane_index()) & 1U) != 0 && slot < problem.slots) problem.select(row, slot, index, box);
        if (lane_index() == 0) found_after[turn] = min(found + __popc(lanes), problem.slots);
      }
      __syncthreads();
      found = found_after[turn];
    }
  }
  for (int slot = found + thread_index(); slot < problem.slots; slot += threads) problem.select(row, slot, -1);
}

inline void suppress(const Cuda& on, const Problem& problem) {
  suppress_rows<<<problem.rows, threads, 0, on.stream>>>(problem);
}
#endif

struct SuppressBoxes {
  static constexpr Id id{"opgraft", "SuppressBoxes", 1};
  static constexpr std::array input_names{"boxes", "scores", "iou_threshold", "score_threshold"};
  static constexpr std::array output_names{"selected"};
  static constexpr std::array examples{"B,N,4 B,3,N 1@0.2..0.6 1@0..0.3 N=1..700 limit=40"};

  Attr<"limit", int, AtLeast<1>> limit;
  Attr<"center_point_box", bool> centered = false;

  Dim all_slots(const Shape<3>& scores) const { return scores[0] * scores[1] * min(scores[2], *limit); }

  Shape<2> shape(const Shape<3>& boxes, const Shape<3>& scores, const Shape<1>& iou, const Shape<1>& score) const {
    const Shape<3> expected{scores[0], scores[2], 4};
    require(may_equal(boxes, expected), "for scores ", scores, ", boxes must be ", expected, ", not ", boxes);
    require(may_equal(iou[0], 1) && may_equal(score[0], 1), "each threshold must be [1], not ", iou, " and ", score);
    return {all_slots(scores), 3};
  }

  std::size_t workspace(const Shape<3>& /*boxes*/, const Shape<3>& scores) const {
    return Workspace::bytes<int>(scores.count()) + Workspace::bytes<Box>(all_slots(scores));
  }

#ifdef __CUDACC__
  std::size_t cuda_workspace(const Shape<3>& boxes, const Shape<3>& scores) const {
    return workspace(boxes, scores) + sort_workspace<std::uint32_t>(scores.count(), scores[2]);
  }
#endif

  template <class Device>
  void run(Device on, In<float, 3> boxes, In<float, 3> scores, In<float, 1> iou_threshold, In<float, 1> score_threshold,
           Out<int, 2> selected) const {
    if (indexable(selected.size()) == 0) return;
    indexable(boxes.size());
    const auto box_count = static_cast<int>(scores.dim(2));
    const Problem problem{boxes.data(),
                          scores.data(),
                          iou_threshold.data(),
                          score_threshold.data(),
                          selected.data(),
                          on.workspace.template take<int>(scores.size()),
                          on.workspace.template take<Box>(selected.dim(0)),
                          indexable(scores.size()) / box_count,
                          static_cast<int>(scores.dim(1)),
                          box_count,
                          std::min(box_count, *limit),
                          centered};
    sort_rows(on, problem);
    suppress(on, problem);
  }
};
OPGRAFT_OP(SuppressBoxes);

}  // namespace opgraft::ops::suppress_boxes
