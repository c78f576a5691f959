#include "inputs.hpp"
#include "rotated.hpp"

namespace opgraft::ops {

/// Detect for oriented boxes. Its inputs are Detect's, and then the angles of each head.
struct DetectRotated : DetectInputs {
  static constexpr Id id{"opgraft", "DetectRotated", 1};
  static constexpr bool independent_rows = true;
  static constexpr bool selects = true;
  static constexpr std::array input_names{"heads"};
  static constexpr std::array output_names{"num_detections", "boxes", "scores", "classes", "indices", "rotated"};
  static constexpr std::array examples{
      "B,16,6,5 B,3,6,5 B,1,6,5 layout=split_heads num_classes=3 box_coding=distances distance_bins=4 "
      "activation=sigmoid strides=8,8 squashed_angles=1 max_detections=40",
      "B,N,7@0..1 B,N,1 N=1..300 layout=rows num_classes=3 multi_label=1 max_detections=20"};

  Attr<"squashed_angles", bool> squashed_angles = false;

  void validate() {  // NOLINT(bugprone-derived-method-shadowing-base-method): the kit calls it on this type
    DetectAttributes::validate();
    require(*diou_exponent == 0, "oriented boxes have no distance-IoU");
  }

  Shapes shape(const Shapes& inputs) const {
    Shapes outputs = output_shapes(inputs, source.head_count);
    for (int head = 0; head < source.head_count; ++head) {
      Shape<> expected = inputs[head * inputs_per_head()];
      expected[channel_axis()] = source.heads[head].anchor_count;
      const Shape<>& angles = inputs[head_inputs() + head];
      require(may_equal(angles, expected), "the angles of head ", head, " are ", angles, "; expected ", expected);
    }
    outputs.push_back({inputs[0][0], max_detections, 5});
    return outputs;
  }

  std::size_t cuda_workspace(const Shapes& inputs) const { return nms::rotated_workspace(inputs[0][0], sized(inputs)); }

  template <class T>
  void cpu(Cpu on, Heads<T> inputs, Out<int, 2> counts, Out<float, 3> boxes, Out<float, 2> scores, Out<int, 2> classes,
           Out<int, 2> indices, Out<float, 3> rotated) const {
    select(on, inputs, host_thresholds(), results(counts, boxes, scores, classes, indices), rotated.data());
  }

#ifdef OPGRAFT_CUDA
  template <class T>
  void cuda(Cuda on, CudaState& state, Heads<T> inputs, Out<int, 2> counts, Out<float, 3> boxes, Out<float, 2> scores,
            Out<int, 2> classes, Out<int, 2> indices, Out<float, 3> rotated) const {
    select(on, inputs, state.thresholds.get(), results(counts, boxes, scores, classes, indices), rotated.data());
  }
#endif

 private:
  template <class Device, class T>
  void select(Device on, Heads<T> inputs, const float* table, const nms::Results& results, float* rotated) const {
    for (const auto& [first, upright] : split(problem(inputs, table, results))) {
      nms::RotatedProblem part{upright, {}, squashed_angles, rotated + std::int64_t{first} * max_detections * 5};
      for (int head = 0; head < source.head_count; ++head) {
        part.angles[head] = field(inputs[head_inputs() + head], 0, source.heads[head].anchor_count).from_image(first);
      }
      nms::run(on, part);
    }
  }
};
OPGRAFT_OP(DetectRotated);

}  // namespace opgraft::ops
