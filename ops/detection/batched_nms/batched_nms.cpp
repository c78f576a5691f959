#include "per_class.hpp"

namespace opgraft::ops {

using namespace kit;

/// NVIDIA's two BatchedNMS plugins. They differ in the shape of the count: [B], or [B,1] for the dynamic one.
template <int CountRank>
struct BatchedNmsBase {
  static constexpr bool independent_rows = true;
  static constexpr bool selects = true;
  static constexpr bool launches_kernels = true;
  static constexpr std::array input_names{"boxes", "scores"};
  static constexpr std::array output_names{"num_detections", "nmsed_boxes", "nmsed_scores", "nmsed_classes"};
  static constexpr std::array examples{
      "B,N,1,4@0..1 B,N,3@0..1 N=1..300 shareLocation=1 backgroundLabelId=-1 numClasses=3 topK=30 keepTopK=20 "
      "scoreThreshold=0.25 iouThreshold=0.45",
      "B,40,3,4@0..100 B,40,3,1@0..1 shareLocation=0 backgroundLabelId=0 numClasses=3 topK=100 keepTopK=50 "
      "scoreThreshold=0.25 iouThreshold=0.45 isNormalized=0 clipBoxes=0"};

  Attr<"shareLocation", bool> share_location;
  Attr<"backgroundLabelId", int> background;
  Attr<"numClasses", int, Positive> num_classes;
  Attr<"topK", int, Positive> top_k;
  Attr<"keepTopK", int, Positive> keep_top_k;
  Attr<"scoreThreshold", float> score_threshold;
  Attr<"iouThreshold", float> iou_threshold;
  Attr<"isNormalized", bool> is_normalized = true;
  Attr<"clipBoxes", bool> clip_boxes = true;
  Attr<"scoreBits", int> score_bits = 16;  // Unused: the order is always exact.
  Attr<"caffeSemantics", bool> caffe_semantics = true;
  Attr<"note", std::string_view> note = "";

  void validate() const {
    if (clip_boxes && !is_normalized) warn("clipBoxes=1 clamps pixel coordinates to [0,1]; set it to 0 to keep them");
  }

  Shapes shape(const Shape<>& boxes, const Shape<>& scores) const {
    nms::check_score_inputs(boxes, scores);
    require(may_equal(scores[2], num_classes), "scores are ", scores, ", but numClasses is ", num_classes);
    require(may_equal(boxes.rank() == 4 ? boxes[2] : 1, share_location ? 1 : *num_classes), "boxes are ", boxes,
            share_location ? "; shareLocation=1 needs [B,N,1,4]" : "; shareLocation=0 needs [B,N,C,4]");
    const Dim batch = scores[0];
    const Shape<> slots{batch, keep_top_k};
    return {CountRank == 1 ? Shape<>{batch} : Shape<>{batch, 1}, {batch, keep_top_k, 4}, slots, slots};
  }

  std::size_t cuda_workspace(const Shape<>& /*boxes*/, const Shape<>& scores) const {
    return nms::cuda_workspace(scores, true, keep_top_k);
  }

  template <class Device, class T>
  void run(Device on, In<T> boxes, In<T> scores, Out<int, CountRank> counts, Out<T, 3> kept_boxes,
           Out<T, 2> kept_scores, Out<T, 2> kept_classes) const {
    auto problem = nms::score_problem(boxes, scores);
    select_per_class(problem, score_threshold, background, top_k);
    const float pixel = is_normalized ? 0 : 1;
    problem.rules.overlap = {
        .threshold = iou_threshold, .order_ends = true, .area_pad = pixel, .overlap_pad = caffe_semantics ? pixel : 0};
    problem.results = {.capacity = keep_top_k,
                       .counts = counts.data(),
                       .boxes = nms::Column::of(kept_boxes.data(), 4),
                       .scores = nms::Column::of(kept_scores.data()),
                       .float_classes = nms::Column::of(kept_classes.data()),
                       .clip = clip_boxes};
    nms::run(on, problem);
  }
};

struct BatchedNms : BatchedNmsBase<1> {
  static constexpr Id id{"opgraft", "BatchedNMS_TRT", 1};
  static constexpr std::array aliases{Alias{id.name, "", 11}, Alias{id.name, "TRT", 11}};
};
OPGRAFT_OP(BatchedNms);

struct BatchedNmsDynamic : BatchedNmsBase<2> {
  static constexpr Id id{"opgraft", "BatchedNMSDynamic_TRT", 1};
  static constexpr std::array aliases{Alias{id.name, "", 11}, Alias{id.name, "TRT", 11}};
};
OPGRAFT_OP(BatchedNmsDynamic);

}  // namespace opgraft::ops
