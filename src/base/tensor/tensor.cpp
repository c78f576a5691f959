#include "opgraft/tensor.hpp"

#include <algorithm>
#include <limits>

#include "base/fail.hpp"

namespace opgraft {
namespace {

std::size_t byte_count(DataType type, const Dims& dims) {
  if (size_of(type) == 0) fail("a tensor cannot hold elements of type {}", to_string(type));
  return element_count(dims) * size_of(type);
}

}  // namespace

std::string to_string(const Dims& dims) {
  std::string text = "[";
  for (const std::int64_t extent : dims) {
    if (text.size() > 1) text += ',';
    text += extent < 0 ? "?" : std::to_string(extent);
  }
  return text + ']';
}

std::size_t element_count(const Dims& dims) {
  // Leaves room to multiply by the size of any element.
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max() / 8;
  std::int64_t product = 1;
  bool empty = false;
  for (const std::int64_t extent : dims) {
    if (extent < 0) fail("the shape {} has an unknown or negative extent", to_string(dims));
    if (extent > most / product) fail("the shape {} has too many elements", to_string(dims));
    empty |= extent == 0;
    product *= std::max<std::int64_t>(extent, 1);
  }
  return empty ? 0 : static_cast<std::size_t>(product);
}

Tensor::Tensor(DataType type, Dims dims) {
  // Never a null pointer, which runtimes read as a missing tensor rather than an empty one.
  const std::size_t count = byte_count(type, dims);
  const auto owner = std::make_shared<std::vector<std::byte>>(std::max<std::size_t>(count, 1));
  *this = wrap(type, std::move(dims), {owner->data(), count}, owner);
}

Tensor Tensor::wrap(DataType type, Dims dims, std::span<std::byte> bytes, const std::shared_ptr<void>& owner) {
  if (const std::size_t expected = byte_count(type, dims); expected != bytes.size()) {
    fail("a {} tensor of shape {} takes {} bytes, not {}", to_string(type), to_string(dims), expected, bytes.size());
  }
  Tensor tensor;
  tensor.type_ = type;
  tensor.dims_ = std::move(dims);
  tensor.size_ = bytes.size() / size_of(type);
  tensor.data_ = std::shared_ptr<std::byte>(owner, bytes.data());
  return tensor;
}

Tensor Tensor::copy_of(DataType type, Dims dims, std::span<const std::byte> bytes) {
  const auto owner = std::make_shared<std::vector<std::byte>>(bytes.begin(), bytes.end());
  return wrap(type, std::move(dims), *owner, owner);
}

Tensor Tensor::reshaped(Dims dims) const {
  if (element_count(dims) != size_) fail("cannot reshape {} to {}", to_string(dims_), to_string(dims));
  Tensor tensor = *this;
  tensor.dims_ = std::move(dims);
  return tensor;
}

Tensor Tensor::clone() const { return type_ == DataType::undefined ? Tensor() : copy_of(type_, dims_, bytes()); }

void* Tensor::data_as(DataType type) const {
  if (type != type_) fail("expected a {} tensor, not {}", to_string(type), to_string(type_));
  return data_.get();
}

}  // namespace opgraft
