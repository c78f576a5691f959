#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "attributes.hpp"

namespace opgraft::ops {

/// How Detect and DetectRotated check their tensors, and make problems for the NMS of them.
struct DetectInputs : DetectAttributes {
  template <class T>
  using Heads = Inputs<T, any_rank, Layout::linear_or_hwc8>;

  /// Heads are decoded here, in float32. Rows come decoded, in pixels.
  InHalf in_half() const { return has_grids() ? InHalf::neutral : InHalf::exact_inputs; }

#ifdef OPGRAFT_CUDA
  struct CudaState {
    explicit CudaState(const DetectAttributes& op) {
      if (op.thresholds.empty()) return;
      const std::size_t bytes = op.thresholds.size() * sizeof(float);
      void* copy = nullptr;
      require(cudaMalloc(&copy, bytes));
      thresholds = std::shared_ptr<float>(static_cast<float*>(copy), cudaFree);
      require(cudaMemcpyAsync(copy, op.thresholds.data(), bytes, cudaMemcpyHostToDevice, cudaStreamPerThread));
      require(cudaStreamSynchronize(cudaStreamPerThread));
    }

    std::shared_ptr<float> thresholds;
  };
#endif

 protected:
  int head_inputs() const { return source.head_count * inputs_per_head(); }
  int channel_axis() const { return layout == DetectLayout::rows || layout == DetectLayout::labelled_rows ? 2 : 1; }
  int last_cell_axis() const { return has_grids() ? 3 : 3 - channel_axis(); }
  const float* host_thresholds() const { return thresholds.empty() ? nullptr : thresholds.data(); }

  /// Of the outputs that both have. The heads are followed by `further` inputs.
  Shapes output_shapes(const Shapes& inputs, int further) const {
    require(std::cmp_equal(inputs.size(), head_inputs() + further), "got ", inputs.size(),
            " inputs; the attributes describe ", head_inputs() + further);
    for (int i = 0; i < head_inputs(); ++i) check_input(inputs, i);
    nms::require_indexable(rows_of(inputs) * num_classes);
    const Dim batch = inputs[0][0];
    const Shape<> slots{batch, max_detections};
    return {{batch, 1}, {batch, max_detections, 4}, slots, slots, slots};
  }

  /// Enough of a source to size a workspace.
  nms::HeadSource sized(const Shapes& inputs) const {
    nms::HeadSource with_rows = source;
    with_rows.rows = static_cast<int>(rows_of(inputs).value());
    return with_rows;
  }

  template <class T>
  nms::Field field(const View<const T>& input, int first_channel, int anchor_count) const {
    return nms::Field::of(input, channel_axis(), last_cell_axis(), first_channel, anchor_count);
  }

  template <class T>
  nms::Problem<nms::HeadSource> problem(Heads<T> inputs, const float* table, const nms::Results& results) const {
    nms::HeadSource bound = source;
    bound.class_thresholds = table;
    const bool split = layout == DetectLayout::split_heads;
    for (int i = 0; i < bound.head_count; ++i) {
      nms::Head& head = bound.heads[i];
      const int first = i * inputs_per_head();
      const auto box = inputs[first];
      const int class_channel = box_channels() + (bound.has_objectness ? 1 : 0);
      head.box = field(box, 0, head.anchor_count);
      head.objectness = field(inputs[split ? first + 1 : first], split ? 0 : box_channels(), head.anchor_count);
      head.classes = field(inputs[first + inputs_per_head() - 1], split ? 0 : class_channel, head.anchor_count);
      head.width = static_cast<int>(box.dim(last_cell_axis()));
      head.cells = head.width * static_cast<int>(has_grids() ? box.dim(2) : 1);
      head.first_row = bound.rows;
      bound.rows += head.cells * head.anchor_count;
    }
    return {static_cast<int>(inputs[0].dim(0)), bound, rules, results};
  }

  nms::Results results(Out<int, 2> counts, Out<float, 3> boxes, Out<float, 2> scores, Out<int, 2> classes,
                       Out<int, 2> indices) const {
    return {.capacity = max_detections,
            .counts = counts.data(),
            .boxes = nms::Column::of(boxes.data(), 4),
            .scores = nms::Column::of(scores.data()),
            .classes = classes.data(),
            .indices = indices.data()};
  }

  /// Each run of images with the same thresholds, after the number of its first image.
  std::vector<std::pair<int, nms::Problem<nms::HeadSource>>> split(const nms::Problem<nms::HeadSource>& whole) const;

 private:
  void check_input(const Shapes& inputs, int index) const {
    const Shape<>& input = inputs[index];
    const int rank = has_grids() ? 4 : 3;
    require(input.rank() == rank, "input ", index, " is ", input, "; layout '", layout_name, "' has rank ", rank);
    require(may_equal(input[0], inputs[0][0]), "input ", index, " is ", input, ", but the batch is ", inputs[0][0]);
    const Dim channels = input[channel_axis()];
    if (layout == DetectLayout::split_heads) {
      const int part = index % inputs_per_head();
      const Shape<>& box = inputs[index - part];
      const int needed = part == 0 ? box_channels() : part + 1 == inputs_per_head() ? *num_classes : 1;
      const Shape<> expected{box[0], needed, box[2], box[3]};
      require(may_equal(input, expected), "input ", index, " is ", input, "; expected ", expected);
    } else if (channels.known()) {
      const int count = source.heads[index].anchor_count;
      require(channels.value() % count == 0 && channels.value() / count >= record_channels(), "input ", index, " is ",
              input, "; expected ", count, " x at least ", record_channels(), " channels");
    }
    if (std::all_of(input.begin(), input.end(), [](Dim dim) { return dim.known(); })) {
      nms::require_indexable(channels * input[last_cell_axis()] * (has_grids() ? input[2] : 1));
    }
  }

  Dim rows_of(const Shapes& inputs) const {
    if (!has_grids()) return inputs[0][last_cell_axis()];
    Dim rows = 0;
    for (int head = 0; head < source.head_count; ++head) {
      const Shape<>& input = inputs[head * inputs_per_head()];
      rows = rows + input[2] * input[3] * source.heads[head].anchor_count;
    }
    return rows;
  }
};

}  // namespace opgraft::ops
