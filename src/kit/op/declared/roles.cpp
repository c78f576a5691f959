#include "kit/op/declared/roles.hpp"

#include <cstring>

#include "kit/op/operator.hpp"

namespace opgraft::kit::detail {
namespace {

std::size_t bytes_of(const opgraft_tensor& tensor) {
  return op::byte_size({op::Type{tensor.type}, {tensor.dims, tensor.dims + tensor.rank}});
}

constexpr GpuMemory memory_of_cpu{
    [](void* to, const void* from, std::size_t bytes, void* /*stream*/) { std::memcpy(to, from, bytes); },
    [](void* data, std::size_t bytes, void* /*stream*/) { std::memset(data, 0, bytes); }};

void require_one_bound(const op::Operator& op, const Shapes& shapes) {
  const Shape<>* first = nullptr;
  for (std::size_t output = 0; output < shapes.size(); ++output) {
    if (op.output_role(output) != op::Role::counted) continue;
    const Shape<>& shape = shapes[output];
    if (first == nullptr) first = &shape;
    require(shape.rank() > 0, "a CountedOut needs a first axis");
    require(may_equal((*first)[0], shape[0]), "CountedOuts share their first extent, but shape() gives ", *first,
            " and ", shape);
    require(!shape[0].known() || shape[0].value() <= INT32_MAX, "a RowCount cannot reach ", shape[0]);
  }
}

}  // namespace

Shapes complete_shapes(const Descriptor& descriptor, RawShapes inputs, const Shapes& given, std::size_t output_count) {
  const op::Operator op(descriptor);
  Shapes shapes;
  while (const auto input = op.updated_input(shapes.size())) shapes.emplace_back(inputs[*input]);
  const std::size_t implied = shapes.size() + (op.counts_rows() ? 1 : 0);
  require(given.size() + implied >= output_count && given.size() + implied <= descriptor.output_count,
          "shape() returns ", given.size(), " shapes for ", output_count - implied, " outputs",
          implied == 0 ? "" : "; it leaves out InOuts and the RowCount");
  shapes.insert(shapes.end(), given.begin(), given.end());
  if (op.counts_rows()) {
    require_one_bound(op, shapes);
    shapes.emplace_back();
  }
  return shapes;
}

void run_with_roles(const Descriptor& descriptor, bool on_cuda, const void* op, void* state, opgraft_run_call call) {
  const op::Operator declared(descriptor);
  const GpuMemory& memory = on_cuda ? descriptor.declaration().gpu_memory : memory_of_cpu;
  std::vector<opgraft_tensor> inputs(call.inputs, call.inputs + call.input_count);
  std::size_t updated = 0;
  for (std::size_t position = 0; position < call.output_count; ++position) {
    const opgraft_tensor& output = call.outputs[position];
    const std::size_t bytes = bytes_of(output);
    if (const auto index = declared.updated_input(position)) {
      opgraft_tensor& input = inputs.at(*index);
      require(input.scale == output.scale, "an InOut has one int8 scale, not ", input.scale, " and ", output.scale);
      if (bytes > 0 && input.data != output.data) memory.copy(output.data, input.data, bytes, call.stream);
      input = output;
      ++updated;
    } else if (bytes > 0 && declared.output_role(position) != op::Role::data) {
      memory.clear(output.data, bytes, call.stream);
    }
  }
  call.inputs = inputs.data();
  call.outputs += updated;
  call.output_count -= updated;
  const Variant& variant = descriptor.variant(call.signature);
  (on_cuda ? variant.cuda : variant.cpu)(op, state, call);
}

}  // namespace opgraft::kit::detail
