#include "lower/fold.hpp"

#include <algorithm>
#include <cstring>

namespace opgraft::lowering {
namespace {

constexpr std::size_t small_count = 256;

Dims strides_of(const Dims& dims) {
  Dims strides(dims.size(), 1);
  for (std::size_t axis = dims.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * dims[axis];
  return strides;
}

Tensor strided_copy(const Tensor& source, const Dims& dims, const Dims& strides, std::int64_t offset = 0) {
  Tensor result(source.type(), dims);
  const std::size_t width = size_of(source.type());
  Dims index(dims.size());
  for (std::size_t i = 0; i < result.size(); ++i) {
    std::memcpy(&result.bytes()[i * width], &source.bytes()[offset * width], width);
    for (std::size_t axis = dims.size(); axis-- > 0;) {
      offset += strides[axis];
      if (++index[axis] < dims[axis]) break;
      offset -= strides[axis] * dims[axis];
      index[axis] = 0;
    }
  }
  return result;
}

Tensor broadcast_to(const Tensor& source, const Dims& dims) {
  Dims padded = source.dims();
  padded.insert(padded.begin(), dims.size() - padded.size(), 1);
  Dims strides = strides_of(padded);
  for (std::size_t axis = 0; axis < dims.size(); ++axis) strides[axis] *= padded[axis] == 1 ? 0 : 1;
  return strided_copy(source, dims, strides);
}

Tensor transposed(const Site& at, const Tensor& x) {
  const Dims original = strides_of(x.dims());
  Dims strides(original.rbegin(), original.rend());
  const Ints order = at.has("perm") ? at.list("perm", at[0].rank(), 0) : Ints();
  for (std::size_t axis = 0; axis < order.size(); ++axis) strides[axis] = original[at[0].axis(order[axis])];
  return strided_copy(x, at.output().dims(), strides);
}

Tensor sliced(const Site& at, const Tensor& x) {
  const Ints starts = at[1].ints();
  const Ints axes = at[3] ? at[3].ints() : axes_between(0, std::ssize(starts));
  const Ints steps = at[4] ? at[4].ints() : Ints(starts.size(), 1);
  Dims strides = strides_of(x.dims());
  std::int64_t offset = 0;
  for (std::size_t i = 0; i < starts.size() && x.size() != 0; ++i) {
    const std::int64_t axis = at[0].axis(axes.at(i));
    const std::int64_t extent = x.dims()[axis];
    offset += strides[axis] * std::clamp<std::int64_t>(starts[i] < 0 ? starts[i] + extent : starts[i], 0, extent - 1);
    strides[axis] *= std::clamp(steps.at(i), -extent, extent);
  }
  return strided_copy(x, at.output().dims(), strides, offset);
}

Tensor combined(const Site& at) {
  Tensor result = broadcast_to(at[0].constant()->tensor(), at.output().dims());
  const Tensor other = broadcast_to(at[1].constant()->tensor(), at.output().dims());
  const char op = at.node().op_type.front();
  const auto values = result.values<float>();
  std::ranges::transform(values, other.values<float>(), values.begin(), [&](float left, float right) {
    if (op == 'A' || op == 'S') return op == 'A' ? left + right : left - right;
    return op == 'M' ? left * right : left / right;
  });
  return result;
}

}  // namespace

std::optional<Constant> fold(const Site& at, bool weights) {
  const auto is_known = [](Value input) {
    return !input || (input.constant() != nullptr && size_of(input.type()) != 0);
  };
  if (!at[0] || !is_known(at[0]) || !std::ranges::all_of(at.inputs(), is_known)) return {};
  if (at.node().outputs.size() != 1 || !at.output().is_static() || size_of(at.output().type()) == 0) return {};
  const Dims dims = at.output().dims();
  const std::size_t given = at[0].constant()->size();
  const std::size_t count = element_count(dims);
  const bool only_renames = at.is("Reshape") || at.is("Squeeze") || at.is("Unsqueeze") || at.is("Flatten");
  if (!only_renames && count > (weights ? std::max(given, small_count) : small_count)) return {};

  const Tensor x = at[0].constant()->tensor();
  if (only_renames) return count == given ? std::optional<Constant>(x.reshaped(dims)) : std::nullopt;
  if (at.is("Cast")) return x.cast(at.output().type());
  if (at.is("Transpose")) return transposed(at, x);
  if (at.is("Slice")) return sliced(at, x);
  if (at.is("Expand")) return broadcast_to(x, dims);
  const bool is_arithmetic = at.is("Add") || at.is("Sub") || at.is("Mul") || at.is("Div");
  if (is_arithmetic && x.type() == DataType::float32) return combined(at);
  return {};
}

}  // namespace opgraft::lowering
