#include "kit/hosts/tensorrt/layer.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "opgraft/error.hpp"

namespace opgraft::trt {
namespace {

std::atomic<op::Device> device{op::Device::cuda};

/// A layer's state is this header and then the instance's bytes.
struct StateHeader {
  static constexpr std::uint32_t current_version = 1;

  std::uint32_t version;
  std::uint32_t input_count;
};

bool has_known_encoding(const Described& tensor) {
  return to_onnx<op::Type>(tensor.type) != op::Type::none &&
         (tensor.format == TensorFormat::linear || tensor.format == TensorFormat::hwc8);
}

op::Tensor to_tensor(const Described& tensor, const void* data = nullptr) {
  if (!tensor.shape) return {};
  return {.type = to_onnx<op::Type>(tensor.type),
          .shape = *tensor.shape,
          .data = const_cast<void*>(data),
          .format = tensor.format == TensorFormat::hwc8 ? op::Format::hwc8 : op::Format::linear,
          .scale = tensor.type == ElementType::int8 ? tensor.scale : 1};
}

bool is_real(op::Type type) {
  return type == op::Type::float32 || type == op::Type::float16 || type == op::Type::bfloat16 || type == op::Type::int8;
}

/// A builder that chooses precisions asks about float32 even if the operator takes only float16 or int8. This gives
/// the input types of the first signature that the builder can reach from there, or `given` if none is closer.
std::vector<op::Type> nearest_signature(const op::Instance& instance, const std::vector<op::Type>& given) {
  std::optional<std::vector<op::Type>> nearest;
  for (const int index : instance.signatures()) {
    const opgraft_signature& signature = instance.op().signatures()[static_cast<std::size_t>(index)];
    std::vector<op::Type> taken = given;
    bool reachable = true;
    for (std::size_t input = 0; input < given.size(); ++input) {
      const auto type = static_cast<op::Type>(signature.inputs[instance.op().input_port(input)].type);
      if (type != op::Type::none && instance.op().input_role(input) != op::Role::shape) taken[input] = type;
      reachable = reachable && (taken[input] == given[input] || (is_real(type) && is_real(given[input])));
    }
    if (taken == given) return given;
    if (reachable && !nearest) nearest = taken;
  }
  return nearest.value_or(given);
}

Operation to_operation(op::DimOperation operation) {
  switch (operation) {
    case op::DimOperation::add: return Operation::sum;
    case op::DimOperation::subtract: return Operation::subtract;
    case op::DimOperation::multiply: return Operation::product;
    case op::DimOperation::floor_divide: return Operation::floor_divide;
    case op::DimOperation::ceil_divide: return Operation::ceil_divide;
    case op::DimOperation::min: return Operation::min;
    case op::DimOperation::max: return Operation::max;
    case op::DimOperation::broadcast: break;
  }
  throw Error("unknown operation on extents");
}

template <class E>
std::optional<op::Shape> known_part(const SymbolicExtents<E>& dims) {
  if (dims.rank < 0 || dims.rank > max_rank) return std::nullopt;
  op::Shape shape;
  for (const Expression<E>* extent : std::span(dims.extent).first(static_cast<std::size_t>(dims.rank))) {
    shape.push_back(extent->impl().is_constant() ? extent->impl().constant_value() : -1);
  }
  return shape;
}

template <class E>
bool depends_on_data(const SymbolicExtents<E>& dims) {
  const auto is_count = [](const Expression<E>* extent) { return extent->impl().is_size_tensor(); };
  return known_part(dims) && std::ranges::any_of(std::span(dims.extent).first(as_size(dims.rank)), is_count);
}

}  // namespace

void run_layers_on_cpu() noexcept { device = op::Device::cpu; }

Layer::Layer(const Entry& entry, op::Instance instance, std::size_t input_count)
    : entry_(&entry), instance_(std::move(instance)), input_count_(input_count) {}

Layer::Layer(const Entry& entry, const FieldList* fields) : Layer(entry, entry.bind(fields), 0) {}

std::string Layer::serialize() const {
  const StateHeader header{StateHeader::current_version, static_cast<std::uint32_t>(input_count_)};
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + instance_.serialize();
}

Layer Layer::deserialize(const Entry& entry, std::string_view state) {
  StateHeader header{};
  if (state.size() < sizeof header) throw Error(entry.op().name() + ": its saved state is cut short");
  std::memcpy(&header, state.data(), sizeof header);
  if (header.version != StateHeader::current_version) {
    throw Error(entry.op().name() + ": its saved state has version " + std::to_string(header.version) +
                ", so it comes from a newer opgraft or from another plugin of this name; rebuild the engine");
  }
  if (header.input_count > 0) entry.op().input_port(header.input_count - 1);
  return {entry, op::Instance::deserialize(entry.op(), state.substr(sizeof header)), header.input_count};
}

std::vector<ElementType> Layer::output_types(std::span<const ElementType> inputs) const {
  std::vector<op::Type> given;
  for (const ElementType type : inputs) given.push_back(to_onnx<op::Type>(type));
  const std::vector<op::Type> taken = chooses_precision(entry_->major()) ? nearest_signature(instance_, given) : given;

  std::vector<ElementType> outputs;
  for (const op::Type type : instance_.output_types(taken)) {
    const std::optional<ElementType> output = from_onnx(taken != given && is_real(type) ? op::Type::float32 : type);
    if (!output || !has_type(entry_->major(), *output)) {
      throw Error(entry_->op().name() + ": this TensorRT has no " + to_string(type) + " for its output");
    }
    outputs.push_back(*output);
  }
  return outputs;
}

template <class E>
std::vector<SymbolicExtents<E>> Layer::output_shapes(std::span<const SymbolicExtents<E>> inputs,
                                                     ExpressionBuilder<E>& builder) const {
  op::InputShapes known;
  for (const SymbolicExtents<E>& input : inputs) known.push_back(known_part(input));

  const auto require = [&](const Expression<E>* extent) {
    if (extent == nullptr) throw Error(entry_->op().name() + ": TensorRT cannot express an output extent");
    return extent;
  };
  const auto constant = [&](std::int64_t value) {
    return require(std::in_range<E>(value) ? builder.impl().constant(static_cast<E>(value)) : nullptr);
  };
  const auto apply = [&](Operation operation, const Expression<E>* left, const Expression<E>* right) {
    return require(builder.impl().operation(operation, *left, *right));
  };
  auto shapes = instance_.shape_program(known).replay<const Expression<E>*>(
      constant, [&](std::size_t input, std::size_t axis) { return inputs[input].extent[axis]; },
      [&](op::DimOperation operation, const Expression<E>* left, const Expression<E>* right) {
        if (operation != op::DimOperation::broadcast) return apply(to_operation(operation), left, right);
        if (left == right) return left;
        // The larger, except that 0 with 1 gives 0.
        return apply(Operation::product, apply(Operation::max, left, right),
                     apply(Operation::min, apply(Operation::min, left, right), constant(1)));
      });

  const Expression<E>* count = nullptr;
  for (std::size_t output = 0; output < shapes.size() && entry_->major() != Major::v8; ++output) {
    if (entry_->op().output_role(output) != op::Role::counted) continue;
    const Expression<E>*& rows = shapes[output].at(0);
    if (count == nullptr) {
      // The extent that later layers are tuned for may not follow from another count.
      const Expression<E>* optimum = std::ranges::any_of(inputs, depends_on_data<E>) ? constant(0) : rows;
      count =
          require(builder.impl().declare_size_tensor(static_cast<std::int32_t>(shapes.size()) - 1, *optimum, *rows));
    }
    rows = count;
  }

  std::vector<SymbolicExtents<E>> outputs;
  for (const auto& shape : shapes) {
    SymbolicExtents<E>& output = outputs.emplace_back();
    output.rank = static_cast<std::int32_t>(shape.size());
    std::copy(shape.begin(), shape.end(), output.extent.begin());
  }
  return outputs;
}

template std::vector<SymbolicExtents<std::int32_t>> Layer::output_shapes(std::span<const SymbolicExtents<std::int32_t>>,
                                                                         ExpressionBuilder<std::int32_t>&) const;
template std::vector<SymbolicExtents<std::int64_t>> Layer::output_shapes(std::span<const SymbolicExtents<std::int64_t>>,
                                                                         ExpressionBuilder<std::int64_t>&) const;

bool Layer::supports(std::span<const Described> decided, std::size_t input_count) const {
  if (!std::all_of(decided.begin(), decided.end(), has_known_encoding)) return false;
  std::vector<op::Tensor> tensors;
  for (const Described& tensor : decided) tensors.push_back(to_tensor(tensor));
  return instance_.supports(tensors, input_count);
}

std::size_t Layer::workspace_size(std::span<const Described> inputs) const {
  op::InputShapes shapes;
  for (const Described& input : inputs) shapes.push_back(input.shape);
  return instance_.workspace_size(device, shapes);
}

void Layer::require_kernel() const {
  if (device == op::Device::cuda && !entry_->op().runs_on(op::Device::cuda)) {
    throw Error(entry_->op().name() + ": it has no CUDA kernel; build its library where nvcc is installed");
  }
}

void Layer::attach() {
  require_kernel();
  if (!context_) context_ = std::make_unique<op::Context>(instance_, device);
}

void Layer::enqueue(std::span<const Described> input_descs, std::span<const Described> output_descs,
                    const void* const* inputs, void* const* outputs, const op::RunOptions& options) {
  const auto tensors = [](std::span<const Described> descs, const void* const* data) {
    std::vector<op::Tensor> result;
    result.reserve(descs.size());
    for (std::size_t i = 0; i < descs.size(); ++i) result.push_back(to_tensor(descs[i], data[i]));
    return result;
  };
  attach();
  const std::vector<op::Tensor> given = tensors(input_descs, inputs);
  std::vector<op::Tensor> results = tensors(output_descs, outputs);
  if (entry_->op().counts_rows()) {
    // TensorRT has allocated the bound, whatever extent it describes before there is a count.
    const std::vector<op::Shape> bounds = instance_.output_shapes(op::shapes_of(given));
    for (std::size_t output = 0; output < results.size(); ++output) {
      if (entry_->op().output_role(output) == op::Role::counted) results[output].shape.at(0) = bounds.at(output).at(0);
    }
  }
  context_->run(given, results, options);
}

}  // namespace opgraft::trt
