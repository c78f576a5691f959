// Erases an operator's struct to plain data and function pointers. The compiled kit makes the C descriptor of those.
#pragma once

#include <opgraft/descriptor.h>

#include <opgraft/op/diagnose.hpp>
#include <opgraft/op/reflect.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>

namespace opgraft::kit {

/// How an operator fares when the graph around it is put in half precision. descriptor.h says what each means.
enum class InHalf : std::uint8_t {
  neutral = OPGRAFT_HALF_NEUTRAL,
  suited = OPGRAFT_HALF_SUITED,
  exact_inputs = OPGRAFT_HALF_EXACT_INPUTS,
  large_outputs = OPGRAFT_HALF_LARGE_OUTPUTS,
  bounded_outputs = OPGRAFT_HALF_BOUNDED_OUTPUTS,
};

}  // namespace opgraft::kit

namespace opgraft::kit::detail {

using RawShapes = std::span<const opgraft_shape>;
using Kernel = void (*)(const void* op, void* state, const opgraft_run_call& call);

/// One entry of Dtypes.
struct Variant {
  std::span<const Port> ports;
  bool (*supported)(const void* op);
  Kernel cpu;
  Kernel cuda;
};

struct DeviceHooks {
  std::size_t (*workspace)(const void* op, RawShapes inputs) = nullptr;
  std::shared_ptr<void> (*make_state)(const void* op) = nullptr;
};

/// The compiled kit links no CUDA runtime, so an operator lends it its own. All work on a stream.
struct GpuMemory {
  void (*copy)(void* to, const void* from, std::size_t bytes, void* stream) = nullptr;
  void (*clear)(void* data, std::size_t bytes, void* stream) = nullptr;
  void (*wait)(void* stream) = nullptr;
};

#ifdef OPGRAFT_CUDA
inline void copy_on_gpu(void* to, const void* from, std::size_t bytes, void* stream) {
  require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, static_cast<cudaStream_t>(stream)));
}
inline void clear_on_gpu(void* data, std::size_t bytes, void* stream) {
  require(cudaMemsetAsync(data, 0, bytes, static_cast<cudaStream_t>(stream)));
}
inline void wait_for_gpu(void* stream) { require(cudaStreamSynchronize(static_cast<cudaStream_t>(stream))); }
#endif

struct Declaration {
  Id id = {};
  int tactics = 1;
  bool independent_rows = false;
  bool selects = false;
  bool broadcasts = false;
  /// Whether a CUDA kernel that `variants` lacks would be missing with nvcc too.
  bool shows_every_kernel = false;
  std::size_t object_size = 0;
  std::span<const Alias> aliases;
  std::span<const char* const> examples;
  std::span<const char* const> input_names;
  std::span<const char* const> output_names;
  std::span<const Variant> variants;
  /// Copies `original`, or constructs an operator if it is null.
  std::shared_ptr<void> (*make)(const void* original) = nullptr;
  void (*validate)(void* op) = nullptr;
  int (*output_count)(const void* op) = nullptr;
  InHalf (*in_half)(const void* op) = nullptr;
  /// Of the outputs other than InOuts and a RowCount.
  Shapes (*shapes)(const void* op, RawShapes inputs) = nullptr;
  DeviceHooks cpu;
  DeviceHooks cuda;
  GpuMemory gpu_memory;
};

using Describe = Declaration (*)();

// A rule's parameter, from the shapes of the inputs from its own onwards.
template <int Rank>
Shape<Rank> shape_argument(const Shape<Rank>* /*type*/, RawShapes rest) {
  return Shape<Rank>(rest.front());
}
template <int Rank>
std::optional<Shape<Rank>> shape_argument(const std::optional<Shape<Rank>>* /*type*/, RawShapes rest) {
  if (rest.empty() || rest.front().rank < 0) return std::nullopt;
  return Shape<Rank>(rest.front());
}
Shapes shape_argument(const Shapes* type, RawShapes rest);

template <class T>
std::span<T> from(std::size_t position, std::span<T> all) {
  return all.subspan(std::min(position, all.size()));
}

template <class Op, class Rule, class... Parameter, std::size_t... Position>
auto apply_rule(Rule rule, const void* op, [[maybe_unused]] RawShapes inputs, Types<Parameter...> /*parameters*/,
                std::index_sequence<Position...> /*positions*/) {
  return call_on(rule, *static_cast<const Op*>(op),
                 shape_argument(static_cast<const Parameter*>(nullptr), from(Position, inputs))...);
}

template <class Op, class Rule>
auto apply_rule(Rule rule, const void* op, RawShapes inputs) {
  return apply_rule<Op>(rule, op, inputs, Parameters<Rule>{}, std::make_index_sequence<Parameters<Rule>::size>{});
}

template <class Op>
Shapes shapes_of_outputs([[maybe_unused]] const void* op, [[maybe_unused]] RawShapes inputs) {
  using Rule = decltype(shape_rule<Op>());
  if constexpr (std::is_null_pointer_v<Rule>) {
    return {};
  } else if constexpr (std::is_void_v<decltype(apply_rule<Op>(Rule{}, op, inputs))>) {
    apply_rule<Op>(Rule{}, op, inputs);
    return {};
  } else {
    return Shapes{apply_rule<Op>(Rule{}, op, inputs)};
  }
}

template <class Op, class Device, class Alternative, class... Ports, std::size_t... Position>
void call_kernel(const Op& op, Device on, [[maybe_unused]] void* state, const opgraft_run_call& call,
                 Types<Ports...> /*ports*/, std::index_sequence<Position...> /*positions*/) {
  constexpr auto kernel = kernel_of<Op, Device>(Alternative{});
  constexpr std::size_t input_ports = ((Ports::port.is_output ? 0 : 1) + ...);
  const auto tensors = [&](std::size_t position) {
    return position < input_ports ? from(position, Tensors(call.inputs, call.input_count))
                                  : from(position - input_ports, Tensors(call.outputs, call.output_count));
  };
  if constexpr (std::is_void_v<StateOf<Op, Device>>) {
    call_on(kernel, op, on, Ports(tensors(Position))...);
  } else {
    call_on(kernel, op, on, *static_cast<StateOf<Op, Device>*>(state), Ports(tensors(Position))...);
  }
}

template <class Op, class Device, class Alternative>
void run_kernel(const void* op, void* state, const opgraft_run_call& call) {
  using Ports = PortsOf<KernelOf<Op, Device, Alternative>>;
  const auto run_on = [&](Device on) {
    call_kernel<Op, Device, Alternative>(*static_cast<const Op*>(op), on, state, call, Ports{},
                                         std::make_index_sequence<Ports::size>{});
  };
  const Workspace workspace(call.workspace, call.workspace_size);
  if constexpr (std::is_same_v<Device, Cpu>) {
    run_on(Cpu{workspace, call.threads});
  } else {
#ifdef OPGRAFT_CUDA
    cudaGetLastError();  // An earlier call's failure is not this one's.
    run_on(Cuda{workspace, static_cast<cudaStream_t>(call.stream), call.tactic});
    require(cudaGetLastError());
#endif
  }
}

template <class Op, class Device, class Alternative>
constexpr Kernel erase_kernel() {
  if constexpr (has_kernel<Op, Device, Alternative>) {
    return &run_kernel<Op, Device, Alternative>;
  } else {
    return nullptr;
  }
}

template <class Op, class... T>
bool is_supported([[maybe_unused]] const void* op) {
  if constexpr (requires(const Op& self) { self.template supports<T...>(); }) {
    return static_cast<const Op*>(op)->template supports<T...>();
  } else {
    return true;
  }
}

template <class Op, class... T>
Variant erase_variant(Mix<T...> /*types*/) {
  static constexpr auto ports = port_table(PortsOf<LeadKernel<Op, Mix<T...>>>{});
  return {ports, &is_supported<Op, T...>, erase_kernel<Op, Cpu, Mix<T...>>(), erase_kernel<Op, Cuda, Mix<T...>>()};
}

template <class Op, class... Alternatives>
std::span<const Variant> erase_variants(Types<Alternatives...> /*alternatives*/) {
  static const std::array<Variant, sizeof...(Alternatives)> variants{erase_variant<Op>(Alternatives{})...};
  return variants;
}

template <class Op, class Device>
DeviceHooks erase_device() {
  using State = StateOf<Op, Device>;
  DeviceHooks hooks;
  if constexpr (!std::is_null_pointer_v<decltype(workspace_rule<Op, Device>())>) {
    hooks.workspace = [](const void* op, RawShapes inputs) {
      return Workspace::bytes<std::byte>(apply_rule<Op>(workspace_rule<Op, Device>(), op, inputs));
    };
  }
  if constexpr (!std::is_void_v<State> && (links_cuda || std::is_same_v<Device, Cpu>)) {
    hooks.make_state = []([[maybe_unused]] const void* op) -> std::shared_ptr<void> {
      if constexpr (std::is_default_constructible_v<State>) {
        return std::make_shared<State>();
      } else {
        return std::make_shared<State>(*static_cast<const Op*>(op));
      }
    };
  }
  return hooks;
}

/// Without nvcc, cuda() may be hidden by an #ifdef. CMake defines the macro for a source that has none.
template <class Op, class... T>
constexpr bool shows_every_kernel(Mix<T...> /*types*/) {
#if defined(OPGRAFT_CUDA)
  return true;
#elif defined(OPGRAFT_UNCONDITIONAL_SOURCE)
  return !(
      IsElementwise<Op> || requires { &Op::cuda; } || requires { exists(&Op::template cuda<T...>); } ||
      requires { exists(&Op::template run<Cuda, T...>); });
#else
  return false;
#endif
}

template <class Op, class... Alternatives>
void erase_traits(Declaration& declaration, Types<Alternatives...> /*alternatives*/) {
  declaration.shows_every_kernel = (shows_every_kernel<Op>(Alternatives{}) || ...);
  if constexpr (requires { requires Op::selects; }) declaration.selects = true;
  if constexpr (requires(const Op& op) { InHalf{op.in_half()}; }) {
    declaration.in_half = [](const void* op) { return static_cast<const Op*>(op)->in_half(); };
  }
  declaration.broadcasts = is_only_elementwise<Op>(Types<Alternatives...>{});
  declaration.independent_rows = declaration.broadcasts;
  if constexpr (requires { Op::independent_rows; }) declaration.independent_rows = Op::independent_rows;
}

template <class Op>
void erase_optional_members([[maybe_unused]] Declaration& declaration) {
  if constexpr (requires { Op::tactics; }) declaration.tactics = Op::tactics;
  if constexpr (requires { Op::aliases; }) declaration.aliases = Op::aliases;
  if constexpr (requires { Op::examples; }) declaration.examples = Op::examples;
  if constexpr (requires { Op::input_names; }) declaration.input_names = Op::input_names;
  if constexpr (requires { Op::output_names; }) declaration.output_names = Op::output_names;
  if constexpr (requires { &Op::validate; }) {
    declaration.validate = [](void* op) { static_cast<Op*>(op)->validate(); };
  }
  if constexpr (requires { &Op::output_count; }) {
    declaration.output_count = [](const void* op) -> int { return static_cast<const Op*>(op)->output_count(); };
  }
}

template <class Op>
Declaration describe() {
  Declaration declaration;
  if constexpr (is_valid_operator<Op>()) {
    declaration.id = Op::id;
    declaration.object_size = sizeof(Op);
    declaration.variants = erase_variants<Op>(alternatives<Op>());
    declaration.make = [](const void* original) -> std::shared_ptr<void> {
      return original == nullptr ? std::make_shared<Op>() : std::make_shared<Op>(*static_cast<const Op*>(original));
    };
    declaration.shapes = &shapes_of_outputs<Op>;
    declaration.cpu = erase_device<Op, Cpu>();
    declaration.cuda = erase_device<Op, Cuda>();
#ifdef OPGRAFT_CUDA
    declaration.gpu_memory = {copy_on_gpu, clear_on_gpu, wait_for_gpu};
#endif
    erase_traits<Op>(declaration, alternatives<Op>());
    erase_optional_members<Op>(declaration);
  }
  return declaration;
}

}  // namespace opgraft::kit::detail
