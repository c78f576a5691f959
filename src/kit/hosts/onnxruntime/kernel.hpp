// One node of one session.
#pragma once

#include <map>
#include <mutex>
#include <span>

#include "kit/hosts/onnxruntime/api.hpp"
#include "kit/op/instance.hpp"

namespace opgraft::hosts::onnxruntime {

class Kernel {
 public:
  Kernel(const Api& api, std::span<const op::Operator> versions, op::Device device, const OrtKernelInfo& node);

  const Api& api() const { return api_; }
  /// May be called from several threads at once.
  void compute(OrtKernelContext& call);

 private:
  /// Contexts that no run is using, by stream: a context's earlier work may still be queued on the one it last used.
  using Contexts = std::multimap<void*, op::Context>;

  Contexts::node_type borrow_context(void* stream);
  std::vector<op::Tensor> inputs_of(const OrtKernelContext& call) const;
  op::Tensor allocate_output(OrtKernelContext& call, std::size_t index, const op::Shape& shape) const;
  void run(OrtKernelContext& call, std::span<const op::Tensor> inputs, std::span<const op::Tensor> outputs,
           void* stream);
  void run_counted(OrtKernelContext& call, std::span<const op::Tensor> inputs, void* stream);

  Api api_;
  op::Instance instance_;
  op::Device device_;
  Owned<OrtAllocator> allocator_;
  std::mutex mutex_;
  Contexts idle_;
};

}  // namespace opgraft::hosts::onnxruntime
