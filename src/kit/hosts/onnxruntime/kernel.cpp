#include "kit/hosts/onnxruntime/kernel.hpp"

#include <list>

#include "kit/hosts/onnxruntime/node_attributes.hpp"
#include "kit/op/counted.hpp"
#include "kit/op/refuse.hpp"
#include "kit/op/shape_input.hpp"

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
/// that uses it is still queued. The CPU has no stream, and so no `allocator` here.
class Scratch {
 public:
  Scratch(const Api& api, const OrtKernelContext& call, OrtAllocator* allocator, std::size_t bytes)
      : allocator_(allocator) {
    if (bytes == 0) return;
    if (allocator == nullptr) {
      on_cpu_.resize(bytes);
      data_ = on_cpu_.data();
    } else {
      api.check(api->KernelContext_GetScratchBuffer(&call, allocator->Info(allocator), bytes, &data_));
    }
  }
  ~Scratch() {
    if (data_ != nullptr && allocator_ != nullptr) allocator_->Free(allocator_, data_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  void* data() const { return data_; }

 private:
  OrtAllocator* allocator_;
  std::vector<std::byte> on_cpu_;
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
  void* stream = nullptr;
  if (device_ == op::Device::cuda) api_.check(api_->KernelContext_GetGPUComputeStream(&call, &stream));
  if (instance_.op().counts_rows()) return run_counted(call, inputs, stream);

  std::vector<op::Tensor> outputs;
  for (const op::Shape& shape : instance_.output_shapes(op::shapes_of(inputs))) {
    outputs.push_back(allocate_output(call, outputs.size(), shape));
  }
  run(call, inputs, outputs, stream);
}

// An output's shape is fixed when it is allocated, so counted ones are written to scratch memory first.
void Kernel::run_counted(OrtKernelContext& call, std::span<const op::Tensor> inputs, void* stream) {
  const op::Operator& op = instance_.op();
  std::vector<op::Tensor> outputs = instance_.describe_outputs(inputs);
  std::list<Scratch> padded;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (op.output_role(i) == op::Role::counted) {
      outputs[i].data = padded.emplace_back(api_, call, allocator_.get(), op::byte_size(outputs[i])).data();
    } else {
      outputs[i] = allocate_output(call, i, outputs[i].shape);
    }
  }
  run(call, inputs, outputs, stream);
  op::cut_to_count(op, device_, outputs, stream);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (op.output_role(i) != op::Role::counted) continue;
    const op::Tensor cut = allocate_output(call, i, outputs[i].shape);
    if (cut.type != outputs[i].type) {
      op::refuse(op.name(), ": output '", op.outputs()[i].name, "' is ", to_string(outputs[i].type), ", not ",
                 to_string(cut.type));
    }
    op::copy_from(op, device_, outputs[i].data, device_, cut.data, op::byte_size(cut), stream);
  }
}

void Kernel::run(OrtKernelContext& call, std::span<const op::Tensor> inputs, std::span<const op::Tensor> outputs,
                 void* stream) {
  const bool on_cuda = device_ == op::Device::cuda;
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
  op::carry_shape_inputs(instance_.op(), inputs);
  return inputs;
}

op::Tensor Kernel::allocate_output(OrtKernelContext& call, std::size_t index, const op::Shape& shape) const {
  OrtValue* value = nullptr;
  api_.check(api_->KernelContext_GetOutput(&call, index, shape.data(), shape.size(), &value));
  // The type is the graph's, so that the run refuses a model that has the wrong one.
  return value != nullptr ? api_.view(*value) : op::Tensor();
}

}  // namespace opgraft::hosts::onnxruntime
