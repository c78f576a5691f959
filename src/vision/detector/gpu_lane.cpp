// Letterbox is launched on its own, since pictures differ in size and place. The engine and any copy of its results
// never change, and are one CUDA graph.
#include <algorithm>
#include <optional>
#include <utility>

#include "opgraft/error.hpp"
#include "runtime/cuda/wait.hpp"
#include "vision/detector/lane.hpp"
#include "vision/detector/preprocessor.hpp"
#include "vision/detector/uploader.hpp"

namespace opgraft::detector {
namespace {

constexpr std::size_t binding_alignment = 256;
// Results up to this size are written straight to host memory, where a copy would mostly be latency.
constexpr std::size_t most_direct_bytes = std::size_t{8} << 10;
// A task's output with more for each image stays on the GPU, until parts of it are asked for.
constexpr std::size_t most_copied_bytes = std::size_t{256} << 10;
// For a batch this large, a core that is free to decode the next is worth more than a prompt return.
constexpr std::size_t least_sleeping_batch = 8;

class GpuLane : public Lane {
 public:
  GpuLane(const Engine& engine, const DetectorInfo& info, BatchRange batches)
      : info_(info),
        min_batch_(batches.min),
        context_(engine),
        preprocessor_(info.preprocessing, engine.inputs().front().type, op::Device::cuda),
        input_(batches.max * preprocessor_.slot_bytes()),
        bindings_(engine.outputs()) {
    context_.set_shape(info.input, preprocessor_.dims(batches.max));
    std::ranges::stable_partition(bindings_, [&](const TensorInfo& output) { return is_fetched(output); });
    std::size_t bytes = 0;
    for (const TensorInfo& output : bindings_) bytes += padded_bytes(output);
    device_outputs_ = cuda::Buffer(bytes);
    host_outputs_ = cuda::Buffer(bytes, cuda::Memory::pinned);
    context_.bind(info.input, input_.data());

    // Padding is never written again. The two runs take TensorRT's lazy set-up and the recording off the first frame.
    cuda::fill(input_.data(), std::byte{0}, input_.size(), stream_.get());
    for (int run = 0; run < 2; ++run) {
      infer(min_batch_, stream_.get());
      stream_.synchronize();
    }
  }

  const Tensors& run(std::span<const ImageView> pictures, cuda::StreamHandle stream) override {
    if (stream == nullptr) stream = stream_.get();
    std::byte* slot = input_.data();
    for (const ImageView& picture : pictures) {
      preprocessor_.run(uploader_.upload(picture, stream), slot, stream);
      slot += preprocessor_.slot_bytes();
    }
    // An earlier caller's pictures must not reach this one through a network that mixes its batch.
    if (std::cmp_less(pictures.size(), min_batch_)) {
      cuda::fill(slot, std::byte{0}, (min_batch_ - pictures.size()) * preprocessor_.slot_bytes(), stream);
    }
    infer(std::max<int>(min_batch_, pictures.size()), stream);
    (pictures.size() < least_sleeping_batch ? cuda::synchronize : cuda::sleep_until_done)(stream);
    uploader_.rewind();
    return outputs_;
  }

  void fetch(std::span<std::byte> part) override {
    if (part.empty() || part.data() < host_outputs_.data() + fetched_bytes_) return;
    cuda::copy(part.data(), device_outputs_.data() + (part.data() - host_outputs_.data()), part.size(), stream_.get());
    stream_.synchronize();
  }

  /// A recording holds the thresholds of its run. Like a new batch size, new ones are recorded once they come again.
  void expect(const RunThresholds& thresholds) override {
    if (thresholds == thresholds_) return;
    thresholds_ = thresholds;
    graph_.reset();
    has_run_alike_ = false;
  }

 private:
  bool has_role(const TensorInfo& output) const {
    return std::ranges::count(info_.outputs.all(), output.name, &RoleTensor::tensor) != 0;
  }

  bool is_fetched(const TensorInfo& output) const {
    if (std::ranges::count(info_.outputs.further, output.name, &RoleTensor::tensor) == 0) return has_role(output);
    Dims one_image = context_.shape(output.name);
    if (!one_image.empty()) one_image.front() = 1;
    return element_count(one_image) * size_of(output.type) <= most_copied_bytes;
  }

  std::size_t padded_bytes(const TensorInfo& output) const {
    const std::size_t bytes = element_count(context_.shape(output.name)) * size_of(output.type);
    return ((bytes / binding_alignment) + 1) * binding_alignment;
  }

  /// Lays the outputs end to end, so that one copy fetches them.
  void set_batch(int batch) {
    graph_.reset();
    context_.set_shape(info_.input, preprocessor_.dims(batch));
    fetched_bytes_ = 0;
    for (const TensorInfo& output : bindings_) fetched_bytes_ += is_fetched(output) ? padded_bytes(output) : 0;
    copied_bytes_ = fetched_bytes_ <= most_direct_bytes ? 0 : fetched_bytes_;

    std::size_t offset = 0;
    for (const TensorInfo& output : bindings_) {
      const bool direct = is_fetched(output) && copied_bytes_ == 0;
      context_.bind(output.name, (direct ? host_outputs_ : device_outputs_).data() + offset);
      const Dims dims = context_.shape(output.name);
      const std::span bytes(host_outputs_.data() + offset, element_count(dims) * size_of(output.type));
      if (has_role(output)) outputs_[output.name] = Tensor::wrap(output.type, dims, bytes);
      offset += padded_bytes(output);
    }
    batch_ = batch;
  }

  void enqueue(cuda::StreamHandle stream) {
    context_.enqueue(stream);
    if (copied_bytes_ > 0) cuda::copy(host_outputs_.data(), device_outputs_.data(), copied_bytes_, stream);
  }

  /// TensorRT must run once at a new shape before it can be recorded.
  void infer(int batch, cuda::StreamHandle stream) {
    if (batch != batch_) {
      set_batch(batch);
    } else if (!graph_ && recordable_ && has_run_alike_) {
      record();
    }
    has_run_alike_ = true;
    if (graph_) {
      graph_->launch(stream);
    } else {
      enqueue(stream);
    }
  }

  void record() {
    try {
      graph_.emplace(stream_.get(), [this] { enqueue(stream_.get()); });
    } catch (const Error&) {
      recordable_ = false;  // Layers such as ONNX's NonMaxSuppression wait for the GPU. Other faults show again.
    }
  }

  const DetectorInfo& info_;
  int min_batch_;
  cuda::Stream stream_;
  ExecutionContext context_;
  Preprocessor preprocessor_;
  Uploader uploader_;
  cuda::Buffer input_;

  std::vector<TensorInfo> bindings_;  ///< The engine's outputs, those that are fetched first.
  cuda::Buffer device_outputs_;
  cuda::Buffer host_outputs_;
  std::size_t fetched_bytes_ = 0;
  std::size_t copied_bytes_ = 0;
  Tensors outputs_;

  int batch_ = 0;
  RunThresholds thresholds_;
  bool has_run_alike_ = false;
  bool recordable_ = true;
  std::optional<cuda::Graph> graph_;
};

}  // namespace

std::unique_ptr<Lane> make_gpu_lane(const Engine& engine, const DetectorInfo& info, BatchRange batches) {
  return std::make_unique<GpuLane>(engine, info, batches);
}

}  // namespace opgraft::detector
