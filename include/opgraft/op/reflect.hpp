// Reads an operator's struct at compile time: its kernels, their ports, and what is wrong with it.
#pragma once

#include <opgraft/op/device.hpp>
#include <opgraft/op/elementwise.hpp>
#include <opgraft/op/identity.hpp>
#include <opgraft/op/shape.hpp>
#include <opgraft/op/view.hpp>

#include <array>
#include <type_traits>
#include <utility>

namespace opgraft::kit::detail {

// Only nvcc can make a GPU kernel of a shared body. A separate cuda() may be defined in another file.
#ifdef __CUDACC__
inline constexpr bool compiles_device_code = true;
#else
inline constexpr bool compiles_device_code = false;
#endif
#ifdef OPGRAFT_CUDA
inline constexpr bool links_cuda = true;
#else
inline constexpr bool links_cuda = false;
#endif

template <class... T>
struct Types {
  static constexpr std::size_t size = sizeof...(T);
};

template <class Result, class Op, class... Arguments>
Types<std::remove_cvref_t<Arguments>...> parameters(Result (Op::*)(Arguments...) const);
template <class Result, class... Arguments>
Types<std::remove_cvref_t<Arguments>...> parameters(Result (*)(Arguments...));

/// A function as a type. nvcc takes a pointer to a member that a constexpr function returns for device code.
template <auto Function>
struct Named {
  using Pointer = decltype(Function);
};

template <class Function>
concept ConstFunction = requires(typename Function::Pointer pointer) { parameters(pointer); };
template <class Function>
using Parameters = decltype(parameters(typename Function::Pointer{}));

template <class T>
concept IsPort = requires { T::port.is_output; };

/// Drops what precedes the first port: the device and its state.
template <class... T>
constexpr auto from_first_port(Types<T...> /*all*/) {
  return Types<T...>{};
}
template <class First, class... Rest>
  requires(!IsPort<First>)
constexpr auto from_first_port(Types<First, Rest...> /*all*/) {
  return from_first_port(Types<Rest...>{});
}

template <class Kernel>
using PortsOf = decltype(from_first_port(Parameters<Kernel>{}));

template <class... Ports>
constexpr std::array<Port, sizeof...(Ports)> port_table(Types<Ports...> /*ports*/) {
  return {Ports::port...};
}

/// Calls a member function, a static one, or one that takes the operator first.
template <auto Function, class Op, class... Arguments>
  requires std::is_invocable_v<decltype(Function), const Op&, Arguments...> ||
           std::is_invocable_v<decltype(Function), Arguments...>
decltype(auto) call_on(Named<Function> /*function*/, [[maybe_unused]] const Op& op, Arguments&&... arguments) {
  if constexpr (std::is_member_function_pointer_v<decltype(Function)>) {
    const auto member = Function;  // GCC wrongly warns of aliasing when a base's member is called directly.
    return (op.*member)(std::forward<Arguments>(arguments)...);
  } else if constexpr (std::is_invocable_v<decltype(Function), Arguments...>) {
    return Function(std::forward<Arguments>(arguments)...);
  } else {
    return Function(op, std::forward<Arguments>(arguments)...);
  }
}

template <class Op>
concept IsElementwise = requires { parameters(&Op::operator()); };

template <class Op>
constexpr std::size_t ignored_inputs() {
  if constexpr (requires { Op::ignored_inputs; }) {
    return Op::ignored_inputs;
  } else {
    return 0;
  }
}

template <class Op>
using ElementwiseOf = Elementwise<Op, std::make_index_sequence<Parameters<Named<&Op::operator()>>::size>,
                                  std::make_index_sequence<ignored_inputs<Op>()>>;

// nvcc rejects a function template's bare address as a requirement, but takes it as an argument.
template <class Function>
void exists(Function);

/// The body that serves `Device` with the types `T`, or nullptr.
template <class Op, class Device, class... T>
constexpr auto kernel_of(Mix<T...> /*types*/) {
  constexpr bool on_cpu = std::is_same_v<Device, Cpu>;
  constexpr bool on_cuda = !on_cpu && links_cuda;
  constexpr bool shared = on_cpu || compiles_device_code || (on_cuda && requires { requires Op::launches_kernels; });
  if constexpr (on_cpu && requires { exists(&Op::template cpu<T...>); }) {
    return Named<&Op::template cpu<T...>>{};
  } else if constexpr (on_cpu && requires { &Op::cpu; }) {
    return Named<&Op::cpu>{};
  } else if constexpr (on_cuda && requires { exists(&Op::template cuda<T...>); }) {
    return Named<&Op::template cuda<T...>>{};
  } else if constexpr (on_cuda && requires { &Op::cuda; }) {
    return Named<&Op::cuda>{};
  } else if constexpr (shared && requires { exists(&Op::template run<Device, T...>); }) {
    return Named<&Op::template run<Device, T...>>{};
  } else if constexpr (shared && sizeof...(T) == 0 && requires { exists(&Op::template run<Device>); }) {
    return Named<&Op::template run<Device>>{};
  } else if constexpr (shared && IsElementwise<Op> && sizeof...(T) == 1) {
    return Named<&ElementwiseOf<Op>::template run<Device, T...>>{};
  } else {
    return nullptr;
  }
}

template <class Op, class Device, class Alternative>
using KernelOf = decltype(kernel_of<Op, Device>(Alternative{}));
template <class Op, class Device, class Alternative>
inline constexpr bool has_kernel = !std::is_null_pointer_v<KernelOf<Op, Device, Alternative>>;
/// The kernel whose parameters declare the ports.
template <class Op, class Alternative>
using LeadKernel = KernelOf<Op, std::conditional_t<has_kernel<Op, Cpu, Alternative>, Cpu, Cuda>, Alternative>;

template <class T>
Mix<T> as_mix(T*);
template <class... T>
Mix<T...> as_mix(Mix<T...>*);
template <class... T>
auto as_mixes(OneOf<T...>) -> Types<decltype(as_mix(static_cast<T*>(nullptr)))...>;

/// The operator's Dtypes, each as a Mix.
template <class Op>
constexpr auto alternatives() {
  if constexpr (requires { typename Op::Dtypes; }) {
    return decltype(as_mixes(typename Op::Dtypes{})){};
  } else if constexpr (has_kernel<Op, Cpu, Mix<>> || has_kernel<Op, Cuda, Mix<>>) {
    return Types<Mix<>>{};
  } else {
    return Types<Mix<float>, Mix<Half>>{};
  }
}

/// A kernel of the operator's own may do anything, and expects inputs of one shape.
template <class Op, class... T>
constexpr bool has_own_kernel(Mix<T...> /*types*/) {
  return requires { &Op::cpu; } || requires { &Op::cuda; } || requires { exists(&Op::template cpu<T...>); } ||
         requires { exists(&Op::template cuda<T...>); } || requires { exists(&Op::template run<Cpu, T...>); };
}

template <class Op, class... Alternatives>
constexpr bool is_only_elementwise(Types<Alternatives...> /*alternatives*/) {
  return IsElementwise<Op> && !HasShapeRule<Op> && !(has_own_kernel<Op>(Alternatives{}) || ...);
}

template <class Op>
constexpr auto shape_rule() {
  if constexpr (HasShapeRule<Op>) {
    return Named<&Op::shape>{};
  } else if constexpr (is_only_elementwise<Op>(alternatives<Op>())) {
    return Named<&ElementwiseOf<Op>::broadcast_shape>{};
  } else if constexpr (IsElementwise<Op>) {
    return Named<&ElementwiseOf<Op>::shape>{};
  } else {
    return nullptr;
  }
}

template <class Op, class Device>
constexpr auto workspace_rule() {
  if constexpr (std::is_same_v<Device, Cuda> && requires { &Op::cuda_workspace; }) {
    return Named<&Op::cuda_workspace>{};
  } else if constexpr (requires { &Op::workspace; }) {
    return Named<&Op::workspace>{};
  } else {
    return nullptr;
  }
}

/// A pointer to the per-context state's type, or void* if there is none.
template <class Op, class Device>
constexpr auto state_tag() {
  if constexpr (std::is_same_v<Device, Cpu> && requires { typename Op::CpuState; }) {
    return static_cast<typename Op::CpuState*>(nullptr);
  } else if constexpr (std::is_same_v<Device, Cuda> && requires { typename Op::CudaState; }) {
    return static_cast<typename Op::CudaState*>(nullptr);
  } else {
    return static_cast<void*>(nullptr);
  }
}

template <class Op, class Device>
using StateOf = std::remove_pointer_t<decltype(state_tag<Op, Device>())>;

}  // namespace opgraft::kit::detail
