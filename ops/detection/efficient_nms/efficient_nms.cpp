#include "selection.hpp"

namespace opgraft::ops {

using namespace kit;

/// What EfficientNMS_TRT and its variant with a fifth output, the boxes' indices, have in common.
struct EfficientNmsBase {
  static constexpr bool independent_rows = true;
  static constexpr bool selects = true;
  static constexpr bool launches_kernels = true;
  static constexpr std::array input_names{"boxes", "scores", "anchors"};
  static constexpr std::array examples{
      "B,N,4@0..1 B,N,3@0..1 N=1..300 score_threshold=0.25 iou_threshold=0.45 max_output_boxes=20 background_class=-1 "
      "score_activation=0 box_coding=0",
      "B,40,3,4 B,40,3 1,40,4@1..9 score_threshold=0.5 iou_threshold=0.45 max_output_boxes=50 background_class=0 "
      "score_activation=1 box_coding=1 class_agnostic=1"};

  Attr<"score_threshold", float, AtLeast<0>> score_threshold;
  Attr<"iou_threshold", float, Positive> iou_threshold;
  Attr<"max_output_boxes", int, Positive> max_output_boxes;
  Attr<"background_class", int> background;
  Attr<"score_activation", bool> score_activation;
  Attr<"box_coding", bool> centered;
  Attr<"class_agnostic", bool> class_agnostic = false;
  // The original has none of these; their defaults are its behaviour.
  Attr<"max_candidates", int, AtLeast<0>> max_candidates = efficient_nms_cap;
  Attr<"multi_label", bool> multi_label = true;
  Attr<"clip_boxes", bool> clip_boxes = false;
  Attr<"note", std::string_view> note = "";

  void validate() const { warn_if_capped(max_output_boxes, max_candidates); }

  std::size_t cuda_workspace(const Shape<>& /*boxes*/, const Shape<>& scores) const {
    return nms::cuda_workspace(scores, multi_label, max_output_boxes);
  }

 protected:
  Shapes output_shapes(const Shape<>& boxes, const Shape<>& scores, const std::optional<Shape<3>>& anchors,
                       std::size_t count) const {
    nms::check_score_inputs(boxes, scores);
    const Dim batch = scores[0];
    if (anchors) {
      const auto [images, rows, coordinates] = *anchors;
      require(
          (may_equal(images, 1) || may_equal(images, batch)) && may_equal(rows, scores[1]) && may_equal(coordinates, 4),
          "anchors are ", *anchors, "; expected [1,N,4] or [B,N,4] to go with scores ", scores);
    }
    Shapes outputs{{batch, 1}, {batch, max_output_boxes, 4}};
    outputs.resize(count, Shape<>{batch, max_output_boxes});
    return outputs;
  }

  template <class Device, class T>
  void select(Device on, In<T> boxes, In<T> scores, OptionalIn<T, 3> anchors, int* counts, T* kept_boxes,
              T* kept_scores, int* kept_classes, int* kept_indices) const {
    auto problem = nms::score_problem(boxes, scores);
    select_efficiently(problem, raw_threshold(), iou_threshold, max_candidates);
    problem.source.anchors = anchors.data();
    problem.source.anchors_per_image = anchors && anchors.dim(0) > 1;
    problem.source.background = background;
    problem.source.multi_label = multi_label;
    problem.source.centered = centered;
    problem.rules.agnostic = class_agnostic;
    problem.results = {.capacity = max_output_boxes,
                       .counts = counts,
                       .boxes = nms::Column::of(kept_boxes, 4),
                       .scores = nms::Column::of(kept_scores),
                       .classes = kept_classes,
                       .indices = kept_indices,
                       .padding = 0,
                       .clip = clip_boxes,
                       .sigmoid_scores = score_activation};
    nms::run(on, problem);
  }

 private:
  float raw_threshold() const {
    if (!score_activation) return score_threshold;
    return score_threshold > 0 ? std::log(score_threshold / (1 - score_threshold)) : -32768.F;
  }
};

struct EfficientNms : EfficientNmsBase {
  static constexpr Id id{"opgraft", "EfficientNMS_TRT", 1};
  static constexpr std::array aliases{Alias{id.name, "", never}, Alias{id.name, "TRT", never}};
  static constexpr std::array output_names{"num_detections", "detection_boxes", "detection_scores",
                                           "detection_classes"};

  Shapes shape(const Shape<>& boxes, const Shape<>& scores, const std::optional<Shape<3>>& anchors) const {
    return output_shapes(boxes, scores, anchors, output_names.size());
  }

  template <class Device, class T>
  void run(Device on, In<T> boxes, In<T> scores, OptionalIn<T, 3> anchors, Out<int, 2> counts, Out<T, 3> kept_boxes,
           Out<T, 2> kept_scores, Out<int, 2> kept_classes) const {
    select(on, boxes, scores, anchors, counts.data(), kept_boxes.data(), kept_scores.data(), kept_classes.data(),
           nullptr);
  }
};
OPGRAFT_OP(EfficientNms);

struct EfficientIdxNms : EfficientNmsBase {
  static constexpr Id id{"opgraft", "EfficientIdxNMS_TRT", 1};
  static constexpr std::array aliases{Alias{id.name}, Alias{id.name, "TRT"}};
  static constexpr std::array output_names{"num_detections", "detection_boxes", "detection_scores", "detection_classes",
                                           "detection_indices"};

  Shapes shape(const Shape<>& boxes, const Shape<>& scores, const std::optional<Shape<3>>& anchors) const {
    return output_shapes(boxes, scores, anchors, output_names.size());
  }

  template <class Device, class T>
  void run(Device on, In<T> boxes, In<T> scores, OptionalIn<T, 3> anchors, Out<int, 2> counts, Out<T, 3> kept_boxes,
           Out<T, 2> kept_scores, Out<int, 2> kept_classes, Out<int, 2> kept_indices) const {
    select(on, boxes, scores, anchors, counts.data(), kept_boxes.data(), kept_scores.data(), kept_classes.data(),
           kept_indices.data());
  }
};
OPGRAFT_OP(EfficientIdxNms);

}  // namespace opgraft::ops
