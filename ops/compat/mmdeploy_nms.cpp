#include "../detection/batched_nms/per_class.hpp"

namespace opgraft::ops {

using namespace kit;

/// MMDeploy's variant of BatchedNMS.
struct MmdeployNms {
  static constexpr Id id{"opgraft", "TRTBatchedNMS", 1};
  static constexpr bool independent_rows = true;
  static constexpr bool selects = true;
  static constexpr std::array aliases{Alias{id.name, "mmdeploy"}, Alias{id.name}};
  static constexpr bool launches_kernels = true;
  static constexpr std::array input_names{"boxes", "scores"};
  static constexpr std::array output_names{"dets", "labels", "indices"};
  static constexpr std::array examples{
      "B,N,1,4@0..1 B,N,3@0..1 N=1..300 background_label_id=-1 num_classes=3 topk=30 keep_topk=20 "
      "score_threshold=0.25 iou_threshold=0.45",
      "B,40,3,4@0..100 B,40,3@0..1 num_classes=3 keep_topk=50 iou_threshold=0.45 clip_boxes=0 return_index=1"};

  Attr<"background_label_id", int> background = 0;
  Attr<"num_classes", int, AtLeast<0>> num_classes = 0;
  Attr<"topk", int> top_k = 0;
  Attr<"keep_topk", int, Positive> keep_top_k;
  Attr<"score_threshold", float> score_threshold = 0.F;
  Attr<"iou_threshold", float> iou_threshold = 0.F;
  Attr<"is_normalized", bool> is_normalized = false;  // Unused: this variant never adds a pixel.
  Attr<"clip_boxes", bool> clip_boxes = true;
  Attr<"return_index", bool> return_index = false;

  int output_count() const { return return_index ? 3 : 2; }

  Shapes shape(const Shape<>& boxes, const Shape<>& scores) const {
    nms::check_score_inputs(boxes, scores);
    require(num_classes == 0 || may_equal(scores[2], num_classes), "scores are ", scores, ", but num_classes is ",
            num_classes);
    Shapes outputs(output_count(), Shape<>{scores[0], keep_top_k});
    outputs[0].push_back(5);
    return outputs;
  }

  std::size_t cuda_workspace(const Shape<>& /*boxes*/, const Shape<>& scores) const {
    return nms::cuda_workspace(scores, true, keep_top_k);
  }

  template <class Device, class T>
  void run(Device on, In<T> boxes, In<T> scores, Out<T, 3> dets, Out<int, 2> labels,
           OptionalOut<int, 2> indices) const {
    if (dets.size() == 0) return;
    auto problem = nms::score_problem(boxes, scores);
    select_per_class(problem, score_threshold, background, top_k);
    problem.rules.overlap = {.threshold = iou_threshold};
    problem.results = {.capacity = keep_top_k,
                       .boxes = nms::Column::of(dets.data(), 5),
                       .scores = nms::Column::of(dets.data() + 4, 5),
                       .classes = labels.data(),
                       .indices = indices.data(),
                       .index_class_stride = problem.source.box_per_class ? problem.source.rows : 0,
                       .clip = clip_boxes};
    nms::run(on, problem);
  }
};
OPGRAFT_OP(MmdeployNms);

}  // namespace opgraft::ops
