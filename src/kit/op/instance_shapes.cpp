// Running an operator's shape and workspace rules.
#include <algorithm>

#include "kit/op/bound.hpp"
#include "kit/op/instance.hpp"
#include "kit/op/shape_input.hpp"

namespace opgraft::op {
namespace {

void check_rank(const Operator& op, const char* role, const opgraft_port& port, std::size_t rank) {
  if (port.rank != OPGRAFT_ANY_RANK && rank != static_cast<std::size_t>(port.rank)) {
    refuse(op.name(), ": ", role, " '", port.name, "' must have rank ", port.rank, ", not ", rank);
  }
  if (rank > OPGRAFT_MAX_RANK) {
    refuse(op.name(), ": ", role, " '", port.name, "' has rank ", rank, "; the most is ", int{OPGRAFT_MAX_RANK});
  }
}

/// Checks the inputs against their ports, and gives each unknown extent a symbol in `sources`.
std::vector<opgraft_shape> encode(const Operator& op, const InputShapes& inputs,
                                  std::vector<ShapeProgram::Source>& sources) {
  std::vector<opgraft_shape> shapes(std::max(inputs.size(), op.inputs().size()), opgraft_shape{-1, {}});
  for (std::size_t input = 0; input < shapes.size(); ++input) {
    const opgraft_port& port = op.inputs()[op.input_port(input)];
    if (port.kind == OPGRAFT_PORT_IGNORED) continue;
    if (input >= inputs.size() || !inputs[input]) {
      if (port.kind == OPGRAFT_PORT_OPTIONAL) continue;
      refuse(op.name(), ": input '", port.name, "' is missing");
    }
    const bool is_carried = op.input_role(input) == Role::shape;
    const Shape shape = is_carried ? carried_values(op, input, *inputs[input]) : *inputs[input];
    check_rank(op, "input", port, shape.size());
    shapes[input].rank = std::ssize(shape);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      shapes[input].dims[axis] = {shape[axis], shape[axis] < 0 ? std::ssize(sources) : -1};
      if (shape[axis] < 0) sources.push_back({input, is_carried ? axis + 1 : axis});
    }
  }
  return shapes;
}

opgraft_dim record_step(void* context, std::int32_t operation, opgraft_dim left, opgraft_dim right) noexcept {
  auto& program = *static_cast<ShapeProgram*>(context);
  program.steps.push_back({DimOperation{operation}, left, right});
  return {-1, std::ssize(program.sources) + std::ssize(program.steps) - 1};
}

}  // namespace

ShapeProgram Instance::shape_program(const InputShapes& inputs) const {
  ShapeProgram program;
  const std::vector<opgraft_shape> shapes = encode(op(), inputs, program.sources);
  std::vector<opgraft_shape> outputs(output_count());
  const opgraft_shape_call call{.size = sizeof(opgraft_shape_call),
                                .inputs = shapes.data(),
                                .input_count = shapes.size(),
                                .outputs = outputs.data(),
                                .output_count = outputs.size(),
                                .context = &program,
                                .apply = record_step,
                                .last_operation = OPGRAFT_DIM_BROADCAST};
  CallLog log(op());
  log.check(op().descriptor().infer_shapes(bound_->handle.get(), &call, log.get()) == 0);

  for (std::size_t output = 0; output < outputs.size(); ++output) {
    const opgraft_shape& shape = outputs[output];
    const opgraft_port& port = op().outputs()[output];
    check_rank(op(), "the shape rule's output", port, shape.rank);
    for (const opgraft_dim dim : program.outputs.emplace_back(shape.dims, shape.dims + shape.rank)) {
      if (dim.symbol < 0 && dim.value < 0) {
        refuse(op().name(), ": output '", port.name, "' would have an extent of ", dim.value);
      }
    }
  }
  return program;
}

std::vector<Shape> Instance::output_shapes(const InputShapes& inputs) const {
  const auto unknown = [](auto... /*operands*/) { return std::int64_t{-1}; };
  return shape_program(inputs).replay<std::int64_t>(std::identity(), unknown, unknown);
}

std::vector<Tensor> Instance::describe_outputs(std::span<const Tensor> inputs) const {
  std::vector<Shape> shapes = output_shapes(shapes_of(inputs));
  std::vector<Type> input_types;
  for (const Tensor& input : inputs) input_types.push_back(input.type);

  std::vector<Tensor> outputs;
  for (const Type type : output_types(input_types)) outputs.push_back({type, std::move(shapes[outputs.size()])});
  return outputs;
}

std::size_t Instance::workspace_size(Device device, const InputShapes& inputs) const {
  std::vector<ShapeProgram::Source> unknown;
  const std::vector<opgraft_shape> shapes = encode(op(), inputs, unknown);
  if (!unknown.empty()) refuse(op().name(), ": the size of its workspace needs every extent");

  std::size_t bytes = 0;
  CallLog log(op());
  log.check(op().descriptor().workspace_size(bound_->handle.get(), static_cast<std::int32_t>(device), shapes.data(),
                                             shapes.size(), &bytes, log.get()) == 0);
  // No host promises an aligned workspace, so Context::run rounds its address up.
  return bytes == 0 ? 0 : bytes + OPGRAFT_WORKSPACE_ALIGNMENT;
}

}  // namespace opgraft::op
