// The functions of the C descriptor, written once for every operator.
#include <memory>

#include "kit/op/declared/call_scope.hpp"
#include "kit/op/declared/descriptor.hpp"
#include "kit/op/declared/roles.hpp"

namespace detail = opgraft::kit::detail;

struct opgraft_instance {
  const detail::Descriptor& descriptor;
  detail::Storage storage;
  std::shared_ptr<void> op;
  int output_count;
  opgraft::kit::InHalf in_half = {};
};

struct opgraft_context {
  const detail::Descriptor& descriptor;
  bool on_cuda;
  detail::Storage device_storage;
  /// A copy, whose Weights know this context's device memory.
  std::shared_ptr<void> op;
  std::shared_ptr<void> state;
};

namespace opgraft::kit::detail {
namespace {

void* address(const std::shared_ptr<void>& op, const Descriptor::Member& member) {
  return static_cast<std::byte*>(op.get()) + member.offset;
}

const DeviceHooks& hooks(const Descriptor& descriptor, std::int32_t device) {
  return device == OPGRAFT_DEVICE_CUDA ? descriptor.declaration().cuda : descriptor.declaration().cpu;
}

int count_outputs_of(const Descriptor& descriptor, const void* op) {
  const auto declared = static_cast<int>(descriptor.output_count);
  if (descriptor.declaration().output_count == nullptr) return declared;
  const int count = descriptor.declaration().output_count(op);
  require(
      count >= 1 && count <= declared && (count == declared || descriptor.outputs[count].kind == OPGRAFT_PORT_OPTIONAL),
      "output_count() is ", count, ", which the kernel's Out<>s and OptionalOut<>s do not allow");
  return count;
}

opgraft_instance* create(const opgraft_operator* self, const opgraft_value* values, const opgraft_log* log) {
  std::unique_ptr<opgraft_instance> instance;
  const int status = guarded(log, [&] {
    const auto& descriptor = static_cast<const Descriptor&>(*self);
    const Declaration& declaration = descriptor.declaration();
    instance = std::make_unique<opgraft_instance>(opgraft_instance{descriptor, {}, declaration.make(nullptr), 0});
    for (const Descriptor::Member& member : descriptor.members()) {
      member.field.write(address(instance->op, member), *values++, instance->storage);
    }
    if (declaration.validate != nullptr) declaration.validate(instance->op.get());
    instance->output_count = count_outputs_of(descriptor, instance->op.get());
    if (declaration.in_half != nullptr) instance->in_half = declaration.in_half(instance->op.get());
  });
  return status == 0 ? instance.release() : nullptr;
}

std::int32_t offers_signature(const opgraft_instance* instance, std::int32_t signature) {
  bool offered = false;
  guarded(nullptr, [&] { offered = instance->descriptor.variant(signature).supported(instance->op.get()); });
  return offered ? 1 : 0;
}

std::int32_t infer_shapes(const opgraft_instance* instance, const opgraft_shape_call* call, const opgraft_log* log) {
  const auto infer = [&] {
    const Descriptor& descriptor = instance->descriptor;
    const RawShapes inputs(call->inputs, call->input_count);
    const Shapes shapes = complete_shapes(
        descriptor, inputs, descriptor.declaration().shapes(instance->op.get(), inputs), call->output_count);
    for (std::size_t output = 0; output < call->output_count; ++output) {
      opgraft_shape& target = call->outputs[output];
      target.rank = shapes[output].rank();
      std::ranges::transform(shapes[output], target.dims, &Dim::raw);
    }
  };
  return guarded(log, infer, call);
}

std::int32_t workspace_size(const opgraft_instance* instance, std::int32_t device, const opgraft_shape* inputs,
                            std::size_t input_count, std::size_t* bytes, const opgraft_log* log) {
  return guarded(log, [&] {
    const auto rule = hooks(instance->descriptor, device).workspace;
    *bytes = rule == nullptr ? 0 : rule(instance->op.get(), {inputs, input_count});
  });
}

opgraft_context* attach(const opgraft_instance* instance, std::int32_t device, const opgraft_log* log) {
  std::unique_ptr<opgraft_context> context;
  const int status = guarded(log, [&] {
    const Descriptor& descriptor = instance->descriptor;
    const bool on_cuda = device == OPGRAFT_DEVICE_CUDA;
    context = std::make_unique<opgraft_context>(
        opgraft_context{descriptor, on_cuda, {}, descriptor.declaration().make(instance->op.get()), {}});
    if (on_cuda) {
      for (const auto& member : descriptor.members()) {
        member.field.upload(address(context->op, member), context->device_storage);
      }
    }
    if (const auto make_state = hooks(descriptor, device).make_state) context->state = make_state(context->op.get());
  });
  return status == 0 ? context.release() : nullptr;
}

std::int32_t run(opgraft_context* context, const opgraft_run_call* call, const opgraft_log* log) {
  return guarded(log, [&] {
    if (context->descriptor.roles != nullptr) {
      return run_with_roles(context->descriptor, context->on_cuda, context->op.get(), context->state.get(), *call);
    }
    const Variant& variant = context->descriptor.variant(call->signature);
    (context->on_cuda ? variant.cuda : variant.cpu)(context->op.get(), context->state.get(), *call);
  });
}

std::int32_t copy_from_gpu(const opgraft_operator* self, std::int32_t to_device, void* to, const void* from,
                           std::size_t bytes, void* stream, const opgraft_log* log) {
  return guarded(log, [&] {
    const GpuMemory& memory = static_cast<const Descriptor&>(*self).declaration().gpu_memory;
    require(memory.copy != nullptr, "its library was built without CUDA");
    memory.copy(to, from, bytes, stream);
    if (to_device == OPGRAFT_DEVICE_CPU) memory.wait(stream);
  });
}

}  // namespace

void set_entry_points(opgraft_operator& descriptor) {
  descriptor.create = create;
  descriptor.destroy = [](opgraft_instance* instance) { delete instance; };
  descriptor.count_outputs = [](const opgraft_instance* instance) { return instance->output_count; };
  descriptor.offers_signature = offers_signature;
  descriptor.infer_shapes = infer_shapes;
  descriptor.workspace_size = workspace_size;
  descriptor.attach = attach;
  descriptor.detach = [](opgraft_context* context) { delete context; };
  descriptor.run = run;
  descriptor.copy_from_gpu = copy_from_gpu;
  if (static_cast<const Descriptor&>(descriptor).declaration().in_half == nullptr) return;
  descriptor.half_precision = [](const opgraft_instance* instance) -> std::int32_t {
    return static_cast<std::int32_t>(instance->in_half);
  };
}

}  // namespace opgraft::kit::detail
