#include <algorithm>
#include <memory>

#include "kit/op/bound.hpp"
#include "kit/op/instance.hpp"
#include "kit/op/shape_input.hpp"

namespace opgraft::op {
namespace {

opgraft_tensor encode(const Tensor& tensor) {
  opgraft_tensor raw{tensor.data,
                     static_cast<std::int32_t>(tensor.type),
                     static_cast<std::int32_t>(tensor.format),
                     tensor.type == Type::int8 ? tensor.scale : 1.F,
                     static_cast<std::int32_t>(tensor.shape.size()),
                     {}};
  std::ranges::copy(tensor.shape, raw.dims);
  return raw;
}

void check_outputs(const Instance& instance, const InputShapes& inputs, std::span<const Tensor> outputs) {
  const Operator& op = instance.op();
  const std::vector<Shape> expected = instance.output_shapes(inputs);
  if (outputs.size() != expected.size()) refuse(op.name(), ": has ", expected.size(), " outputs, not ", outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].type == Type::none) refuse(op.name(), ": output '", op.outputs()[i].name, "' is missing");
    if (outputs[i].shape != expected[i]) {
      refuse(op.name(), ": output '", op.outputs()[i].name, "' must be ", to_string(expected[i]), ", not ",
             to_string(outputs[i].shape));
    }
  }
}

}  // namespace

Context::Context(Instance instance, Device device)
    : instance_(std::move(instance)), device_(device), handle_(nullptr, instance_.op().descriptor().detach) {
  const Operator& op = instance_.op();
  if (!op.runs_on(device)) {
    refuse(op.name(), device == Device::cpu ? ": has no CPU kernel"
                                            : ": has no CUDA kernel; its library may have been built without nvcc");
  }
  CallLog log(op);
  handle_.reset(op.descriptor().attach(instance_.bound_->handle.get(), static_cast<std::int32_t>(device), log.get()));
  log.check(handle_ != nullptr);
}

void Context::run(std::span<const Tensor> inputs, std::span<const Tensor> outputs, const RunOptions& options) {
  const Operator& op = instance_.op();
  const InputShapes shapes = shapes_of(inputs);
  check_outputs(instance_, shapes, outputs);
  const int signature = find_signature(instance_, inputs, outputs);
  if (signature < 0) refuse_types(instance_, inputs, outputs);
  if (options.tactic < 0 || options.tactic >= op.tactic_count()) refuse(op.name(), ": has no tactic ", options.tactic);

  void* workspace = options.workspace;
  std::size_t room = instance_.workspace_size(device_, shapes);
  const std::size_t workspace_size = room == 0 ? 0 : room - OPGRAFT_WORKSPACE_ALIGNMENT;
  if (workspace == nullptr && room > 0) {
    if (device_ != Device::cpu) refuse(op.name(), ": needs a workspace of ", room, " bytes");
    if (cpu_workspace_.size() < room) cpu_workspace_.resize(room);
    workspace = cpu_workspace_.data();
  }
  workspace = room == 0 ? nullptr : std::align(OPGRAFT_WORKSPACE_ALIGNMENT, workspace_size, workspace, room);

  std::vector<opgraft_tensor> tensors(inputs.size() + outputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool read = inputs[i].type != Type::none && op.inputs()[op.input_port(i)].kind != OPGRAFT_PORT_IGNORED;
    if (op.input_role(i) == Role::shape) {
      tensors[i] = encode({Type::int64, carried_values(op, i, inputs[i].shape)});
    } else if (read) {
      tensors[i] = encode(inputs[i]);
    }
  }
  opgraft_tensor* raw_outputs = tensors.data() + inputs.size();
  std::ranges::transform(outputs, raw_outputs, encode);

  const opgraft_run_call call{.size = sizeof(opgraft_run_call),
                              .signature = signature,
                              .tactic = options.tactic,
                              .inputs = tensors.data(),
                              .input_count = inputs.size(),
                              .outputs = raw_outputs,
                              .output_count = outputs.size(),
                              .workspace = workspace,
                              .workspace_size = workspace_size,
                              .stream = options.stream,
                              .threads = options.threads};
  CallLog log(op);
  log.check(op.descriptor().run(handle_.get(), &call, log.get()) == 0);
}

}  // namespace opgraft::op
