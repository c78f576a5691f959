#include "../detection/nms/nms.hpp"
#include "../detection/rotated/rotated.hpp"

namespace opgraft::ops {

using namespace kit;

/// MMDeploy's NMS of boxes that are a centre, a width, a height and an angle.
struct RotatedNms {
  static constexpr Id id{"opgraft", "TRTBatchedRotatedNMS", 1};
  static constexpr bool independent_rows = true;
  static constexpr bool selects = true;
  static constexpr std::array aliases{Alias{id.name, "mmdeploy"}, Alias{id.name}};
  static constexpr bool launches_kernels = true;
  static constexpr std::array input_names{"boxes", "scores"};
  static constexpr std::array output_names{"dets", "labels"};
  static constexpr std::array examples{
      "B,N,1,5@0..2 B,N,3@0..1 N=1..300 background_label_id=-1 num_classes=3 topk=90 keep_topk=40 "
      "score_threshold=0.25 iou_threshold=0.3 clip_boxes=0"};

  Attr<"background_label_id", int> background = 0;
  Attr<"num_classes", int, AtLeast<0>> num_classes = 0;
  Attr<"topk", int> top_k = 0;
  Attr<"keep_topk", int, Positive> keep_top_k;
  Attr<"score_threshold", float> score_threshold = 0.F;
  Attr<"iou_threshold", float, AtLeast<0>> iou_threshold = 0.F;
  Attr<"is_normalized", bool> is_normalized = false;  // Unused, as in the original.
  Attr<"clip_boxes", bool> clip_boxes = true;

  void validate() const {
    if (clip_boxes && !is_normalized) warn("clip_boxes=1 clamps pixel coordinates to [0,1]; set it to 0 to keep them");
  }

  Shapes shape(const Shape<>& boxes, const Shape<3>& scores) const {
    const auto [batch, rows, classes] = scores;
    const bool fits =
        boxes.rank() == 3 || (boxes.rank() == 4 && (may_equal(boxes[2], 1) || may_equal(boxes[2], classes)));
    require(fits && may_equal(boxes[0], batch) && may_equal(boxes[1], rows) && may_equal(boxes[-1], 5), "boxes are ",
            boxes, "; expected [B,N,5], [B,N,1,5] or [B,N,C,5] to go with scores ", scores);
    require(num_classes == 0 || may_equal(classes, num_classes), "scores are ", scores, ", but num_classes is ",
            num_classes);
    nms::require_indexable(rows * classes);
    return {{batch, keep_top_k, 6}, {batch, keep_top_k}};
  }

  int candidates(std::int64_t rows) const { return static_cast<int>(top_k > 0 && top_k < rows ? *top_k : rows); }

  std::size_t cuda_workspace(const Shape<>& /*boxes*/, const Shape<3>& scores) const {
    return rotated::cuda_workspace(scores[0], scores[2], std::min(candidates(scores[1].value()), *keep_top_k));
  }

  template <class Device, class T>
  void run(Device on, In<T> boxes, In<T, 3> scores, Out<T, 3> dets, Out<int, 2> labels) const {
    if (dets.size() == 0) return;
    rotated::run(on, {.boxes = Reals::of(boxes.data()),
                      .scores = Reals::of(scores.data()),
                      .detections = nms::Column::of(dets.data(), 6),
                      .labels = labels.data(),
                      .images = static_cast<int>(scores.dim(0)),
                      .rows = static_cast<int>(scores.dim(1)),
                      .classes = static_cast<int>(scores.dim(2)),
                      .box_per_class = boxes.rank() == 4 && boxes.dim(2) > 1,
                      .background = background,
                      .top_k = candidates(scores.dim(1)),
                      .capacity = keep_top_k,
                      .score_threshold = score_threshold,
                      .iou_threshold = iou_threshold,
                      .clip = clip_boxes});
  }
};
OPGRAFT_OP(RotatedNms);

}  // namespace opgraft::ops
