#include "inputs.hpp"

namespace opgraft::ops {

/// Threshold, decode and exact greedy NMS in one operator, straight from a detector's heads.
struct Detect : DetectInputs {
  static constexpr Id id{"opgraft", "Detect", 1};
  static constexpr bool independent_rows = true;
  static constexpr bool selects = true;
  static constexpr std::array input_names{"heads"};
  static constexpr std::array output_names{"num_detections", "boxes", "scores", "classes", "indices"};
  static constexpr std::array examples{
      "B,16,H,W B,24,3,5 layout=heads num_classes=3 box_coding=yolov5 objectness=1 activation=sigmoid "
      "strides=8,8,16,16 anchor_counts=2,3 anchors=10,13,16,30,30,61,62,45,59,119 scale_xy=2,2 max_detections=20",
      "B,16,6,5 B,20,6,5 layout=split_heads num_classes=20 box_coding=distances distance_bins=4 activation=sigmoid "
      "strides=8,8 multi_label=1 class_filter=1,2,19 score_threshold=0.6 max_detections=40",
      "B,N,8@0..1 N=1..300 layout=rows num_classes=3 objectness=1 max_detections=20"};

  Shapes shape(const Shapes& inputs) const { return output_shapes(inputs, 0); }

  std::size_t cuda_workspace(const Shapes& inputs) const {
    return nms::cuda_workspace(inputs[0][0], sized(inputs), max_detections);
  }

  template <class T>
  void cpu(Cpu on, Heads<T> inputs, Out<int, 2> counts, Out<float, 3> boxes, Out<float, 2> scores, Out<int, 2> classes,
           Out<int, 2> indices) const {
    const auto whole = problem(inputs, host_thresholds(), results(counts, boxes, scores, classes, indices));
    for (const auto& part : split(whole)) nms::run(on, part.second);
  }

#ifdef OPGRAFT_CUDA
  template <class T>
  void cuda(Cuda on, CudaState& state, Heads<T> inputs, Out<int, 2> counts, Out<float, 3> boxes, Out<float, 2> scores,
            Out<int, 2> classes, Out<int, 2> indices) const {
    const auto whole = problem(inputs, state.thresholds.get(), results(counts, boxes, scores, classes, indices));
    for (const auto& part : split(whole)) nms::run(on, part.second);
  }
#endif
};
OPGRAFT_OP(Detect);

}  // namespace opgraft::ops
