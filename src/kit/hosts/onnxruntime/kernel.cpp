#include "kit/hosts/onnxruntime/kernel.hpp"

#include "kit/hosts/onnxruntime/node_attributes.hpp"
#include "kit/op/refuse.hpp"

namespace opgraft::hosts::onnxruntime {
namespace {

op::WarningHandler warnings_to_log(const Api& api, const OrtKernelInfo& node) {
  return [&](const std::string& message) {
    const OrtLogger* logger = nullptr;
    api.check(api->KernelInfo_GetLogger(&node, &logger));
    api.check(api->Logger_LogMessage(logger, ORT_LOGGING_LEVEL_WARNING, message.c_str(), "opgraft", 0, ""));
  };
}

struct ThreadPool {
  const Api& api;
  const OrtKernelContext& call;

  static void parallel_for(void* pool, std::size_t count, void (*task)(void*, std::size_t), void* argument) {
    const auto& self = *static_cast<const ThreadPool*>(pool);
    self.api.check(self.api->KernelContext_ParallelFor(&self.call, task, count, 0, argument));
  }
};

/// Memory from the provider's arena. The arena ties it to the run's stream, so it may be given back while the kernel
/// that uses it is still queued.
class Scratch {
 public:
  Scratch(const Api& api, const OrtKernelContext& call, OrtAllocator* allocator, std::size_t bytes)
      : allocator_(allocator) {
    if (bytes > 0) api.check(api->KernelContext_GetScratchBuffer(&call, allocator->Info(allocator), bytes, &data_));
  }
  ~Scratch() {
    if (data_ != nullptr) allocator_->Free(allocator_, data_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  void* data() const { return data_; }

 private:
  OrtAllocator* allocator_;
  void* data_ = nullptr;
};

}  // namespace

Kernel::Kernel(const Api& api, std::span<const op::Operator> versions, op::Device device, const OrtKernelInfo& node)
    : api_(api),
      instance_(instantiate(versions, attributes_of(api, node), warnings_to_log(api, node))),
      device_(device),
      allocator_(nullptr, api->ReleaseAllocator) {
  std::size_t outputs = 0;
  api.check(api->KernelInfo_GetOutputCount(&node, &outputs));
  if (outputs != instance_.output_count()) {
    op::refuse(instance_.op().name(), ": has ", instance_.output_count(), " outputs, but the node names ", outputs);
  }
  if (device == op::Device::cuda) {
    OrtAllocator* allocator = nullptr;
    api.check(api->KernelInfoGetAllocator(&node, OrtMemTypeDefault, &allocator));
    allocator_.reset(allocator);
  }
}

void Kernel::compute(OrtKernelContext& call) {
  const std::vector<op::Tensor> inputs = inputs_of(call);
  const std::vector<op::Tensor> outputs = allocate_outputs(call, inputs);

  const bool on_cuda = device_ == op::Device::cuda;
  void* stream = nullptr;
  if (on_cuda) api_.check(api_->KernelContext_GetGPUComputeStream(&call, &stream));
  const std::size_t scratch_bytes = on_cuda ? instance_.workspace_size(device_, op::shapes_of(inputs)) : 0;
  const Scratch scratch(api_, call, allocator_.get(), scratch_bytes);
  ThreadPool pool{api_, call};

  Contexts::node_type context = borrow_context(stream);
  context.mapped().run(inputs, outputs,
                       {.workspace = scratch.data(), .stream = stream, .threads = {&pool, ThreadPool::parallel_for}});
  const std::scoped_lock lock(mutex_);
  idle_.insert(std::move(context));
}

Kernel::Contexts::node_type Kernel::borrow_context(void* stream) {
  const std::scoped_lock lock(mutex_);
  const auto found = idle_.find(stream);
  return idle_.extract(found != idle_.end() ? found : idle_.emplace(stream, op::Context(instance_, device_)));
}

std::vector<op::Tensor> Kernel::inputs_of(const OrtKernelContext& call) const {
  std::size_t count = 0;
  api_.check(api_->KernelContext_GetInputCount(&call, &count));
  std::vector<op::Tensor> inputs(count);
  for (std::size_t i = 0; i < count; ++i) {
    const OrtValue* value = nullptr;
    api_.check(api_->KernelContext_GetInput(&call, i, &value));
    if (value != nullptr) inputs[i] = api_.view(*value);
  }
  return inputs;
}

std::vector<op::Tensor> Kernel::allocate_outputs(OrtKernelContext& call, std::span<const op::Tensor> inputs) const {
  const std::vector<op::Shape> shapes = instance_.output_shapes(op::shapes_of(inputs));
  std::vector<op::Tensor> outputs(shapes.size());
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    OrtValue* value = nullptr;
    api_.check(api_->KernelContext_GetOutput(&call, i, shapes[i].data(), shapes[i].size(), &value));
    // The types are the graph's, so that the run refuses a model that has the wrong ones.
    if (value != nullptr) outputs[i] = api_.view(*value);
  }
  return outputs;
}

}  // namespace opgraft::hosts::onnxruntime
