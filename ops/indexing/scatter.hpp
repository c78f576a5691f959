// What the two scatter operators share. Data and updates are rows of one width, and `targets(row)` gives the row of
// the data that a row of the updates goes to, or -1.
#pragma once

#include <opgraft/op.hpp>

#include <cstdint>

#include "../common/arithmetic.hpp"
#include "../common/choice.hpp"
#include "../common/index.hpp"
#include "../common/unroll.hpp"

namespace opgraft::ops::scatter {

enum class Reduction : std::uint8_t { none, add, mul, max, min };

struct Attributes {
  kit::Attr<"reduction", std::string_view> reduction_name = "none";
  Reduction reduction = Reduction::none;

  void validate() { reduction = choose<Reduction>("reduction", *reduction_name, {"none", "add", "mul", "max", "min"}); }

  /// For each element of the data: which update wins, or the result in float while the tensors are Half.
  static std::size_t workspace(const kit::Shape<>& data) { return kit::Workspace::bytes<float>(data.count()); }
};

/// A GPU has an atomic max and min for integers only, so floats are held as integers of the same order while those
/// reduce them. NaN wins both.
template <class Number>
OPGRAFT_HD Number held(Reduction reduction, Number value) {
  if constexpr (std::is_integral_v<Number>) {
    return value;
  } else {
    if (reduction < Reduction::max) return value;
    const auto bits = kit::detail::bit_cast<std::int32_t>(value);
    const std::int32_t winner = reduction == Reduction::max ? INT32_MAX : INT32_MIN;
    return kit::detail::bit_cast<float>(is_nan(value) ? winner : bits < 0 ? bits ^ INT32_MAX : bits);
  }
}

template <class Number>
OPGRAFT_HD Number released(Reduction reduction, Number value) {
  if constexpr (std::is_integral_v<Number>) {
    return value;
  } else {
    const auto bits = kit::detail::bit_cast<std::int32_t>(value);
    return kit::detail::bit_cast<float>(reduction >= Reduction::max && bits < 0 ? bits ^ INT32_MAX : bits);
  }
}

/// Of held numbers. Atomic on the GPU; the CPU applies updates one after another.
template <class Number>
OPGRAFT_HD void reduce_into(Reduction reduction, Number* target, Number update) {
  using Signed = std::conditional_t<sizeof(Number) == 4, int, long long>;
  const auto order = kit::detail::bit_cast<Signed>(update);
#ifdef __CUDA_ARCH__
  using Bits = std::make_unsigned_t<Signed>;
  using Addend = std::conditional_t<std::is_integral_v<Number>, Bits, float>;
  if (reduction == Reduction::add) {
    atomicAdd(reinterpret_cast<Addend*>(target), static_cast<Addend>(update));
  } else if (reduction == Reduction::max) {
    atomicMax(reinterpret_cast<Signed*>(target), order);
  } else if (reduction == Reduction::min) {
    atomicMin(reinterpret_cast<Signed*>(target), order);
  } else {
    Bits seen = *reinterpret_cast<volatile Bits*>(target);
    for (Bits assumed = ~seen; seen != assumed;) {
      assumed = seen;
      const Number product = times(kit::detail::bit_cast<Number>(seen), update);
      seen = atomicCAS(reinterpret_cast<Bits*>(target), assumed, kit::detail::bit_cast<Bits>(product));
    }
  }
#else
  if (reduction == Reduction::add) {
    *target = plus(*target, update);
  } else if (reduction == Reduction::mul) {
    *target = times(*target, update);
  } else if ((order > kit::detail::bit_cast<Signed>(*target)) == (reduction == Reduction::max)) {
    *target = update;
  }
#endif
}

/// Runs bodies that call reduce_into.
template <class Device, class Body>
void each_update(const Device& on, int count, const Body& body) {
  if constexpr (std::is_same_v<Device, kit::Cpu>) {
    for (int index = 0; index < count; ++index) body(index);
  } else {
    on.each(count, body);
  }
}

/// Elements to a thread, a part of the tensor apart, so that enough loads are in flight.
inline constexpr int in_flight = 4;

enum class Conversion : std::uint8_t { hold, release };

/// It may be in place.
template <Conversion conversion, class Device, class From, class To>
void convert(const Device& on, Reduction reduction, const From* from, To* to, int count) {
  const int part = divide_up(count, in_flight);
  on.each(part, [=] OPGRAFT_HD(int first) {
    Computed<From> loaded[in_flight] = {};
    OPGRAFT_UNROLL
    for (int i = 0; i < in_flight; ++i) {
      if (first + (i * part) < count) loaded[i] = from[first + (i * part)];
    }
    OPGRAFT_UNROLL
    for (int i = 0; i < in_flight; ++i) {
      if (first + (i * part) >= count) break;
      to[first + (i * part)] =
          conversion == Conversion::hold ? held(reduction, loaded[i]) : released(reduction, loaded[i]);
    }
  });
}

template <class T>
struct Tensors {
  const T* data;
  const T* updates;
  T* y;
  int size;
  int update_count;
  Divisor width;
};

/// Of several updates to one place the last wins, so that the result is the same on every run and device.
template <class Device, class T, class Targets>
void replace(Device on, const Tensors<T>& tensors, const Targets& targets) {
  const int rows = tensors.size / tensors.width.value();
  int* winners = on.workspace.template take<int>(rows);
  on.each(rows, [=] OPGRAFT_HD(int row) { winners[row] = -1; });
  each_update(on, tensors.update_count / tensors.width.value(), [=] OPGRAFT_HD(int row) {
    const int target = targets(row);
    if (target < 0) return;
#ifdef __CUDA_ARCH__
    atomicMax(&winners[target], row);
#else
    winners[target] = row;
#endif
  });
  on.each(tensors.size, [=] OPGRAFT_HD(int index) {
    const auto [row, column] = tensors.width.divide(index);
    const int winner = winners[row];
    tensors.y[index] = winner < 0 ? tensors.data[index] : tensors.updates[(winner * tensors.width.value()) + column];
  });
}

template <class Device, class T, class Targets>
void combine(const Device& on, Reduction reduction, const Tensors<T>& tensors, const Targets& targets,
             Computed<T>* results) {
  convert<Conversion::hold>(on, reduction, tensors.data, results, tensors.size);
  // Whole warps stay within cache lines. The CPU keeps the updates' order.
  constexpr int batch = std::is_same_v<Device, kit::Cpu> ? 1 : in_flight;
  const int part = divide_up(tensors.update_count, batch * 32) * 32;
  each_update(on, part, [=] OPGRAFT_HD(int first) {
    T updates[batch];
    OPGRAFT_UNROLL
    for (int i = 0; i < batch; ++i)
      updates[i] = tensors.updates[std::min(first + (i * part), tensors.update_count - 1)];
    int places[batch];
    OPGRAFT_UNROLL
    for (int i = 0; i < batch; ++i) {
      const int index = std::min(first + (i * part), tensors.update_count - 1);
      const auto [row, column] = tensors.width.divide(index);
      const int target = targets(row);
      places[i] = target < 0 || index != first + (i * part) ? -1 : (target * tensors.width.value()) + column;
    }
    OPGRAFT_UNROLL
    for (int i = 0; i < batch; ++i) {
      if (places[i] >= 0) reduce_into(reduction, &results[places[i]], held<Computed<T>>(reduction, updates[i]));
    }
  });
  if constexpr (!std::is_integral_v<T>) {
    if (std::is_same_v<T, float> && reduction < Reduction::max) return;
    convert<Conversion::release>(on, reduction, results, tensors.y, tensors.size);
  }
}

/// The data must not be empty.
template <class Device, class T, class Targets>
void apply(Device on, Reduction reduction, kit::In<T> data, kit::In<T> updates, kit::Out<T> y, std::int64_t width,
           const Targets& targets) {
  const Tensors<T> tensors{data.data(),   updates.data(), y.data(), indexable(data.size()), indexable(updates.size()),
                           Divisor(width)};
  if (reduction == Reduction::none) {
    replace(on, tensors, targets);
  } else if constexpr (std::is_same_v<T, kit::Half>) {
    combine(on, reduction, tensors, targets, on.workspace.template take<float>(tensors.size));
  } else {
    combine(on, reduction, tensors, targets, tensors.y);
  }
}

}  // namespace opgraft::ops::scatter
