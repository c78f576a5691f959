#include "kit/hosts/onnxruntime/custom_op.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "kit/hosts/onnxruntime/kernel.hpp"
#include "kit/hosts/onnxruntime/shape_inference.hpp"

namespace opgraft::hosts::onnxruntime {
namespace {

const CustomOp& self(const OrtCustomOp* table) { return static_cast<const CustomOp&>(*table); }
const op::Operator& schema(const OrtCustomOp* table) { return self(table).versions.front(); }

OrtCustomOpInputOutputCharacteristic characteristic(const opgraft_port& port) {
  if (port.kind == OPGRAFT_PORT_REQUIRED) return INPUT_OUTPUT_REQUIRED;
  return port.kind == OPGRAFT_PORT_VARIADIC ? INPUT_OUTPUT_VARIADIC : INPUT_OUTPUT_OPTIONAL;
}

OrtCustomOp function_table() {
  using Op = const OrtCustomOp*;
  OrtCustomOp table{};
  table.version = oldest_api;
  table.GetName = [](Op op) { return self(op).name.c_str(); };
  table.GetExecutionProviderType = [](Op op) -> const char* {
    return self(op).device == op::Device::cuda ? "CUDAExecutionProvider" : "CPUExecutionProvider";
  };

  table.GetInputTypeCount = [](Op op) { return schema(op).inputs().size(); };
  table.GetInputType = [](Op op, std::size_t i) { return static_cast<ONNXTensorElementDataType>(self(op).types[i]); };
  table.GetInputCharacteristic = [](Op op, std::size_t i) { return characteristic(schema(op).inputs()[i]); };
  table.GetInputMemoryType = [](Op op, std::size_t i) {
    return schema(op).input_role(i) == op::Role::shape ? OrtMemTypeCPUInput : OrtMemTypeDefault;
  };
  table.GetOutputTypeCount = [](Op op) { return schema(op).outputs().size(); };
  table.GetOutputType = [](Op op, std::size_t i) {
    return static_cast<ONNXTensorElementDataType>(self(op).types[schema(op).inputs().size() + i]);
  };
  table.GetOutputCharacteristic = [](Op op, std::size_t i) { return characteristic(schema(op).outputs()[i]); };
  table.GetVariadicInputMinArity = table.GetVariadicOutputMinArity = [](Op) { return 1; };
  table.GetVariadicInputHomogeneity = table.GetVariadicOutputHomogeneity = [](Op) { return 1; };

  table.InferOutputShapeFn = [](Op op, OrtShapeInferContext* node) -> OrtStatus* {
    // ONNX Runtime drops a status from here. The kernel meets the same mistake, and reports it.
    const Api& api = self(op).api;
    api.succeeds(api.guard([&] { infer_outputs(api, self(op).versions, *node); }));
    return nullptr;
  };
  table.CreateKernelV2 = [](Op op, const OrtApi*, const OrtKernelInfo* node, void** kernel) {
    return self(op).api.guard([&] { *kernel = new Kernel(self(op).api, self(op).versions, self(op).device, *node); });
  };
  table.KernelComputeV2 = [](void* erased, OrtKernelContext* call) {
    auto& kernel = *static_cast<Kernel*>(erased);
    return kernel.api().guard([&] { kernel.compute(*call); });
  };
  table.KernelDestroy = [](void* kernel) { delete static_cast<Kernel*>(kernel); };
  return table;
}

// The callback that pairs inputs with outputs is not told the operator, so there is one for each set of inputs. Only
// the first few inputs can be in a set; a later one is copied.
constexpr std::size_t reusable_inputs = 4;

std::size_t list_pairs(unsigned input_bits, int** inputs, int** outputs) {
  static constexpr auto first_outputs = std::to_array({0, 1, 2, 3});
  static constexpr auto inputs_by_bits = [] {
    std::array<std::array<int, reusable_inputs>, 1U << reusable_inputs> lists{};
    for (unsigned bits = 0; bits < lists.size(); ++bits) {
      int* next = lists[bits].data();
      for (unsigned rest = bits; rest != 0; rest &= rest - 1) *next++ = std::countr_zero(rest);
    }
    return lists;
  }();
  *inputs = const_cast<int*>(inputs_by_bits[input_bits].data());
  *outputs = const_cast<int*>(first_outputs.data());
  return std::popcount(input_bits);
}

/// ONNX Runtime then gives the output its input's memory, if nothing else reads that and it is not the caller's.
template <unsigned... Bits>
void allow_in_place(OrtCustomOp& table, const op::Operator& op, std::integer_sequence<unsigned, Bits...> /*sets*/) {
  constexpr std::array callbacks{+[](int** inputs, int** outputs) { return list_pairs(Bits, inputs, outputs); }...};
  unsigned bits = 0;
  for (std::size_t i = 0; i < reusable_inputs; ++i) bits |= op.input_role(i) == op::Role::in_place ? 1U << i : 0;
  if (bits == 0) return;
  table.GetMayInplace = callbacks[bits];
  table.ReleaseMayInplace = [](int* /*inputs*/, int* /*outputs*/) {};
}

bool share_a_schema(const op::Operator& a, const op::Operator& b) {
  return std::ranges::equal(a.roles(), b.roles()) &&
         std::ranges::equal(a.inputs(), b.inputs(), {}, &opgraft_port::kind, &opgraft_port::kind) &&
         std::ranges::equal(a.outputs(), b.outputs(), {}, &opgraft_port::kind, &opgraft_port::kind);
}

/// Older releases crash on their way to the callback if a node leaves an input's name empty.
bool may_infer_shapes(const Api& api, const op::Operator& op) {
  constexpr std::uint32_t survives_absent_inputs = 26;
  const auto is_optional = [](const opgraft_port& port) { return characteristic(port) == INPUT_OUTPUT_OPTIONAL; };
  return api.release() >= survives_absent_inputs || std::ranges::none_of(op.inputs(), is_optional);
}

std::vector<op::Type> types_of(const op::Operator& op, const opgraft_signature& signature) {
  std::vector<op::Type> types;
  for (const auto& input : std::span(signature.inputs, op.inputs().size())) types.push_back(op::Type{input.type});
  for (const auto& output : std::span(signature.outputs, op.outputs().size())) types.push_back(op::Type{output.type});
  return types;
}

std::list<CustomOp> kernels_of(const Api& api, const std::string& name, const std::vector<op::Operator>& versions) {
  OrtCustomOp table = function_table();
  if (!may_infer_shapes(api, versions.front())) table.InferOutputShapeFn = nullptr;
  allow_in_place(table, versions.front(), std::make_integer_sequence<unsigned, 1U << reusable_inputs>());

  std::list<CustomOp> kernels;
  for (const op::Operator& op : versions) {
    for (const op::Device device : {op::Device::cpu, op::Device::cuda}) {
      if (!op.runs_on(device)) continue;
      for (const opgraft_signature& signature : op.signatures()) {
        std::vector<op::Type> types = types_of(op, signature);
        const auto same = [&](const CustomOp& kernel) { return kernel.device == device && kernel.types == types; };
        if (std::ranges::any_of(kernels, same)) continue;
        kernels.push_back({table, api, name, device, std::move(types), versions});
      }
    }
  }
  return kernels;
}

}  // namespace

Catalog make_catalog(const Api& api) {
  std::map<op::Name, std::vector<op::Operator>> by_name;
  for (const op::Operator& op : op::operators_of(op::this_library())) {
    for (const op::Name& name : op.onnx_names()) {
      std::vector<op::Operator>& versions = by_name[name];
      if (versions.empty() || share_a_schema(versions.front(), op)) versions.push_back(op);
    }
  }
  Catalog catalog;
  for (const auto& [name, versions] : by_name) catalog[name] = kernels_of(api, name.name, versions);
  return catalog;
}

}  // namespace opgraft::hosts::onnxruntime
