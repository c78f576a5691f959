#include "selection.hpp"

namespace opgraft::ops {

using namespace kit;

/// The EfficientNMS that gives rows of (image, class, box), as ONNX's NonMaxSuppression does.
struct EfficientNmsOnnx {
  static constexpr Id id{"opgraft", "EfficientNMS_ONNX_TRT", 1};
  static constexpr bool selects = true;
  static constexpr std::array aliases{Alias{id.name, "", 11}, Alias{id.name, "TRT", 11}};
  static constexpr std::array input_names{"boxes", "scores"};
  static constexpr std::array output_names{"selected_indices"};
  static constexpr std::array examples{"B,N,4@0..1 B,N,3@0..1 N=1..300 max_output_boxes_per_class=20"};

  Attr<"score_threshold", float> score_threshold = 0.5F;
  Attr<"iou_threshold", float> iou_threshold = 0.5F;
  Attr<"max_output_boxes_per_class", int, Positive> max_output_boxes;  // In spite of its name, it caps the image.
  Attr<"center_point_box", bool> centered = false;
  Attr<"max_candidates", int, AtLeast<0>> max_candidates = efficient_nms_cap;

  void validate() const { warn_if_capped(max_output_boxes, max_candidates); }

  Shape<2> shape(const Shape<>& boxes, const Shape<>& scores) const {
    nms::check_score_inputs(boxes, scores);
    return {scores[0] * max_output_boxes, 3};
  }

  std::size_t workspace(const Shape<>& /*boxes*/, const Shape<>& scores) const {
    return Workspace::bytes<int>(scores[0]) + 2 * Workspace::bytes<int>(scores[0] * max_output_boxes);
  }

  std::size_t cuda_workspace(const Shape<>& boxes, const Shape<>& scores) const {
    return workspace(boxes, scores) + nms::cuda_workspace(scores, true, max_output_boxes);
  }

  template <class Device, class T>
  void run(Device on, In<T> boxes, In<T> scores, Out<int, 2> selected) const {
    auto problem = nms::score_problem(boxes, scores);
    select_efficiently(problem, score_threshold, iou_threshold, max_candidates);
    problem.source.centered = centered;
    problem.results.capacity = max_output_boxes;
    problem.results.counts = on.workspace.template take<int>(problem.images);
    problem.results.classes = on.workspace.template take<int>(selected.dim(0));
    problem.results.indices = on.workspace.template take<int>(selected.dim(0));
    nms::run(on, problem);
    on.each(selected.dim(0), PackRow{problem.results, problem.images, selected});
  }

  /// Lays the images' detections end to end. Rows past the last repeat it, or are -1 if there is none.
  struct PackRow {
    nms::Results found;
    int images;
    View<int, 2> selected;

    OPGRAFT_HD void operator()(std::int64_t row) const {
      int image = -1;
      std::int64_t slot = 0;
      std::int64_t rest = row;
      for (int next = 0; next < images && rest >= 0; rest -= found.counts[next++]) {
        if (found.counts[next] == 0) continue;
        image = next;
        slot = std::int64_t{image} * found.capacity + (rest < found.counts[next] ? rest : found.counts[next] - 1);
      }
      selected(row, 0) = image;
      selected(row, 1) = image < 0 ? -1 : found.classes[slot];
      selected(row, 2) = image < 0 ? -1 : found.indices[slot];
    }
  };
};
OPGRAFT_OP(EfficientNmsOnnx);

}  // namespace opgraft::ops
