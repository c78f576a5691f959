// Finds the first mistake in an operator's struct, so that OPGRAFT_OP reports one line instead of a template backtrace.
#pragma once

#include <opgraft/op/reflect.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace opgraft::kit::detail {

enum class Mistake : std::uint8_t {
  none,
  no_id,
  bad_id,
  standard_name,
  not_constructible,
  no_kernel,
  bad_kernel,
  port_order,
  no_count,
  counted_scalar,
  kernels_differ,
  no_shape,
  needless_shape,
  bad_shape,
};

template <class Op>
constexpr Mistake diagnose_names() {
  constexpr Id id = Op::id;
  if (id.domain == nullptr || id.name == nullptr || *id.domain == 0 || *id.name == 0 || id.version < 1) {
    return Mistake::bad_id;
  }
  if constexpr (requires { Op::aliases; }) {
    for (const Alias& alias : Op::aliases) {
      const std::string_view domain = alias.domain;
      const bool is_apart = !domain.empty() && domain != "ai.onnx" && alias.tensorrt_since == never;
      if (is_standard_name(alias.name) && !is_apart) return Mistake::standard_name;
    }
  }
  return is_standard_name(id.name) ? Mistake::standard_name : Mistake::none;
}

constexpr std::size_t count_role(std::span<const Port> ports, std::int32_t role) {
  std::size_t count = 0;
  for (const Port& port : ports) count += port.role == role ? 1 : 0;
  return count;
}

/// The outputs for which shape() answers.
constexpr std::size_t count_shaped(std::span<const Port> ports) {
  std::size_t count = 0;
  for (const Port& port : ports) count += port.is_output && port.role != OPGRAFT_ROLE_COUNT ? 1 : 0;
  return count;
}

constexpr Mistake diagnose_count(std::span<const Port> ports) {
  const std::size_t counts = count_role(ports, OPGRAFT_ROLE_COUNT);
  if (count_role(ports, OPGRAFT_ROLE_COUNTED) == 0) return counts == 0 ? Mistake::none : Mistake::no_count;
  for (const Port& port : ports) {
    if (port.role == OPGRAFT_ROLE_COUNTED && port.rank == 0) return Mistake::counted_scalar;
    if (port.is_output && port.kind == OPGRAFT_PORT_OPTIONAL) return Mistake::no_count;
  }
  return counts == 1 && ports.back().role == OPGRAFT_ROLE_COUNT ? Mistake::none : Mistake::no_count;
}

constexpr Mistake diagnose_ports(std::span<const Port> ports) {
  if (ports.empty() || ports.front().is_output) return Mistake::bad_kernel;
  if (!ports.back().is_output && count_role(ports, OPGRAFT_ROLE_IN_PLACE) == 0) return Mistake::bad_kernel;
  if (diagnose_count(ports) != Mistake::none) return diagnose_count(ports);
  for (std::size_t i = 1; i < ports.size(); ++i) {
    const Port& before = ports[i - 1];
    const Port& port = ports[i];
    if (before.is_output && !port.is_output) return Mistake::bad_kernel;
    if (before.kind == OPGRAFT_PORT_VARIADIC && !port.is_output) return Mistake::port_order;
    if (before.is_output && before.kind == OPGRAFT_PORT_OPTIONAL && port.kind != before.kind)
      return Mistake::port_order;
  }
  return Mistake::none;
}

template <class Op, class Device, class Kernel, class... Ports>
constexpr bool is_callable(Types<Ports...> /*ports*/) {
  using State = StateOf<Op, Device>;
  if constexpr (!(IsPort<Ports> && ...)) {
    return false;
  } else if constexpr (std::is_void_v<State>) {
    return requires(Kernel kernel, Op op, Device on, Ports... ports) { call_on(kernel, op, on, std::move(ports)...); };
  } else {
    return requires(Kernel kernel, Op op, Device on, State state, Ports... ports) {
      call_on(kernel, op, on, state, std::move(ports)...);
    };
  }
}

template <class Op, class Device, class Alternative>
constexpr Mistake diagnose_kernel() {
  using Kernel = KernelOf<Op, Device, Alternative>;
  if constexpr (!has_kernel<Op, Device, Alternative>) {
    return Mistake::none;
    // NOLINTNEXTLINE(bugprone-branch-clone): the second test compiles only if the first passes.
  } else if constexpr (!ConstFunction<Kernel> || !ConstFunction<LeadKernel<Op, Alternative>>) {
    return Mistake::bad_kernel;
  } else if constexpr (!is_callable<Op, Device, Kernel>(PortsOf<Kernel>{})) {
    return Mistake::bad_kernel;
  } else if constexpr (!std::is_same_v<PortsOf<Kernel>, PortsOf<LeadKernel<Op, Alternative>>>) {
    return Mistake::kernels_differ;
  } else {
    return diagnose_ports(port_table(PortsOf<Kernel>{}));
  }
}

// Whether a rule's parameter can take a port's shape.
template <class Other>
constexpr bool takes(const Other* /*parameter*/, Port /*port*/) {
  return false;
}
template <int Rank>
constexpr bool takes(const Shape<Rank>* /*parameter*/, Port port) {
  return port.kind == OPGRAFT_PORT_REQUIRED && (Rank == any_rank || Rank == port.rank);
}
template <int Rank>
constexpr bool takes(const std::optional<Shape<Rank>>* /*parameter*/, Port port) {
  return port.kind == OPGRAFT_PORT_OPTIONAL && (Rank == any_rank || Rank == port.rank);
}
constexpr bool takes(const Shapes* /*parameter*/, Port port) { return port.kind == OPGRAFT_PORT_VARIADIC; }

/// A rule has no parameter for an ignored input, and may leave out the last inputs.
template <class... Parameter>
constexpr bool takes_inputs(Types<Parameter...> /*parameters*/, std::span<const Port> ports) {
  std::size_t next = 0;
  [[maybe_unused]] const auto takes_next = [&](const auto* parameter) {
    while (next < ports.size() && ports[next].kind == OPGRAFT_PORT_IGNORED) ++next;
    if (next == ports.size() || ports[next].is_output) return false;
    return takes(parameter, ports[next++]);
  };
  return (takes_next(static_cast<const Parameter*>(nullptr)) && ...);
}

template <class Rule>
constexpr bool fits([[maybe_unused]] std::span<const Port> ports) {
  if constexpr (ConstFunction<Rule>) {
    return takes_inputs(Parameters<Rule>{}, ports);
  } else {
    return std::is_null_pointer_v<Rule>;
  }
}

template <class Op, class Rule, class... Parameter>
auto result_of(Types<Parameter...>)
    -> decltype(call_on(Rule{}, std::declval<const Op&>(), std::declval<Parameter>()...));

template <class Op, class Alternative>
constexpr Mistake diagnose_rules() {
  using Rule = decltype(shape_rule<Op>());
  constexpr auto ports = port_table(PortsOf<LeadKernel<Op, Alternative>>{});
  const std::size_t shaped = count_shaped(ports);
  if constexpr (!ConstFunction<Rule>) {
    if (shaped > 0 || !std::is_null_pointer_v<Rule>) return Mistake::no_shape;
  } else {
    using Result = std::remove_cvref_t<decltype(result_of<Op, Rule>(Parameters<Rule>{}))>;
    if (shaped == 0 && !std::is_void_v<Result>) return Mistake::needless_shape;
    if (shaped > 0 && !std::is_same_v<Result, Shapes> && !(shaped == 1 && std::is_base_of_v<Extents, Result>))
      return Mistake::no_shape;
  }
  const bool all_fit = fits<Rule>(ports) && fits<decltype(workspace_rule<Op, Cpu>())>(ports) &&
                       fits<decltype(workspace_rule<Op, Cuda>())>(ports);
  return all_fit ? Mistake::none : Mistake::bad_shape;
}

template <class Op, class Alternative>
constexpr Mistake diagnose_alternative() {
  if constexpr (!has_kernel<Op, Cpu, Alternative> && !has_kernel<Op, Cuda, Alternative>) {
    return Mistake::no_kernel;
  } else if constexpr (diagnose_kernel<Op, Cpu, Alternative>() != Mistake::none) {
    return diagnose_kernel<Op, Cpu, Alternative>();
  } else if constexpr (diagnose_kernel<Op, Cuda, Alternative>() != Mistake::none) {
    return diagnose_kernel<Op, Cuda, Alternative>();
  } else {
    return diagnose_rules<Op, Alternative>();
  }
}

template <class Op, class... Alternatives>
constexpr Mistake diagnose_all(Types<Alternatives...> /*alternatives*/) {
  for (const Mistake mistake : {diagnose_names<Op>(), diagnose_alternative<Op, Alternatives>()...}) {
    if (mistake != Mistake::none) return mistake;
  }
  return sizeof...(Alternatives) == 0 ? Mistake::no_kernel : Mistake::none;
}

template <class Op>
constexpr Mistake diagnose() {
  if constexpr (!requires { requires std::is_same_v<decltype(Op::id), const Id>; }) {
    return Mistake::no_id;
  } else if constexpr (!std::is_default_constructible_v<Op> || !std::is_copy_constructible_v<Op>) {
    return Mistake::not_constructible;
  } else {
    return diagnose_all<Op>(alternatives<Op>());
  }
}

template <class Op>
constexpr bool is_valid_operator() {
  using enum Mistake;
  constexpr Mistake found = diagnose<Op>();
  static_assert(found != no_id, "an operator needs `static constexpr Id id{domain, name, version};`");
  static_assert(found != bad_id, "an Id needs a domain, a name and a version of at least 1");
  static_assert(found != standard_name, "that name belongs to a standard ONNX operator; choose another");
  static_assert(found != not_constructible, "an operator must be copyable and need no constructor arguments");
  static_assert(found != no_kernel, "an operator needs a const operator(), run, cpu or cuda for each of its Dtypes");
  static_assert(found != bad_kernel, "a kernel is const and takes its device, then In<>s, then Out<>s");
  static_assert(found != port_order, "Inputs<> must be the last input, and OptionalOut<>s the last outputs");
  static_assert(found != no_count, "CountedOut<>s need one RowCount, as the last output, and no OptionalOut<>");
  static_assert(found != counted_scalar, "a CountedOut<> needs a first axis, whose extent is the count");
  static_assert(found != kernels_differ, "cpu and cuda must take the same inputs and outputs");
  static_assert(found != no_shape, "an operator needs a const shape() that returns a Shape, or Shapes for several");
  static_assert(found != needless_shape, "an InOut<> keeps its shape: without Out<>s, shape() returns void");
  static_assert(found != bad_shape,
                "shape() and workspace() take a Shape for each input, of the kernel's rank or a ShapeIn<>'s count");
  return found == none;
}

}  // namespace opgraft::kit::detail
