// What the two scatter operators share. Data and updates are rows of one width, and `targets(row)` gives the row of
// the data that a row of the updates goes to, or -1.
#pragma once

#include <opgraft/op.hpp>

#include <cstring>

#include "../common/arithmetic.hpp"
#include "../common/choice.hpp"
#include "../common/index.hpp"

namespace opgraft::ops::scatter {

enum class Reduction : std::uint8_t { none, add, mul, max, min };

struct Attributes {
  kit::Attr<"reduction", std::string_view> reduction_name = "none";
  Reduction reduction = Reduction::none;

  void validate() { reduction = choose<Reduction>("reduction", *reduction_name, {"none", "add", "mul", "max", "min"}); }

  /// For each element of the data: which update wins, or the result in float while the tensors are Half.
  static std::size_t workspace(const kit::Shape<>& data) { return kit::Workspace::bytes<float>(data.count()); }
};

/// NaN wins both max and min.
template <class Number>
OPGRAFT_HD Number reduce(Reduction reduction, Number old, Number update) {
  switch (reduction) {
    case Reduction::add: return plus(old, update);
    case Reduction::mul: return times(old, update);
    case Reduction::max: return exceeds(update, old) ? update : old;
    case Reduction::min: return !(update >= old) && !is_nan(old) ? update : old;
    default: return update;
  }
}

/// Atomic on the GPU. The CPU applies updates one after another.
template <class Number>
OPGRAFT_HD void reduce_into(Reduction reduction, Number* target, Number update) {
#ifdef __CUDA_ARCH__
  using Bits = std::conditional_t<sizeof(Number) == 4, unsigned, unsigned long long>;
  if (reduction == Reduction::add) {
    using Addend = std::conditional_t<std::is_integral_v<Number>, Bits, float>;
    atomicAdd(reinterpret_cast<Addend*>(target), static_cast<Addend>(update));
    return;
  }
  // Most updates of a max or min change nothing, and cost only this load.
  Bits seen = *reinterpret_cast<volatile Bits*>(target);
  while (true) {
    Number number;
    memcpy(&number, &seen, sizeof seen);
    number = reduce(reduction, number, update);
    Bits wanted;
    memcpy(&wanted, &number, sizeof seen);
    if (wanted == seen) return;
    const Bits found = atomicCAS(reinterpret_cast<Bits*>(target), seen, wanted);
    if (found == seen) return;
    seen = found;
  }
#else
  *target = reduce(reduction, *target, update);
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

/// Four elements to a thread, a quarter of the tensor apart, keep enough loads in flight.
template <class Device, class From, class To>
void convert(const Device& on, const From* from, To* to, int count) {
  const int quarter = count / 4;
  on.each(quarter + (count % 4), [=] OPGRAFT_HD(int i) {
    if (i < quarter) {
      const From loaded[] = {from[i], from[i + quarter], from[i + (2 * quarter)], from[i + (3 * quarter)]};
      for (int part = 0; part < 4; ++part) to[i + (part * quarter)] = loaded[part];
    } else {
      to[i + (3 * quarter)] = from[i + (3 * quarter)];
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
  convert(on, tensors.data, results, tensors.size);
  each_update(on, tensors.update_count, [=] OPGRAFT_HD(int index) {
    const Computed<T> update = tensors.updates[index];
    const auto [row, column] = tensors.width.divide(index);
    const int target = targets(row);
    if (target >= 0) reduce_into(reduction, &results[(target * tensors.width.value()) + column], update);
  });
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
    auto* results = on.workspace.template take<float>(tensors.size);
    combine(on, reduction, tensors, targets, results);
    convert(on, results, tensors.y, tensors.size);
  } else {
    combine(on, reduction, tensors, targets, tensors.y);
  }
}

}  // namespace opgraft::ops::scatter
