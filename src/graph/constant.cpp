#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <memory>
#include <span>

#include "base/fail.hpp"
#include "graph/storage.hpp"

namespace opgraft {
namespace {

std::shared_ptr<Constant::Storage> storage_of(const Tensor& tensor) {
  auto storage = std::make_shared<Constant::Storage>();
  storage->type = tensor.type();
  storage->dims = tensor.dims();
  storage->bytes = tensor.bytes();
  storage->owner = std::make_shared<Tensor>(tensor);
  return storage;
}

}  // namespace

Constant::Constant(const Tensor& tensor) : storage_(storage_of(tensor)) {}

DataType Constant::type() const { return storage_->type; }
const Dims& Constant::dims() const { return storage_->dims; }
std::size_t Constant::size() const { return element_count(storage_->dims); }

Tensor Constant::tensor() const {
  const std::size_t element_size = size_of(type());
  if (element_size == 0) fail("cannot read the elements of a {} constant", to_string(type()));
  const auto bytes = storage_->bytes;
  // External data may start at any offset in its file.
  if (bytes.empty() || reinterpret_cast<std::uintptr_t>(bytes.data()) % element_size != 0) {
    return Tensor::copy_of(type(), dims(), bytes);
  }
  // NOLINTNEXTLINE(*-const-cast): Tensor has no read-only form
  return Tensor::wrap(type(), dims(), {const_cast<std::byte*>(bytes.data()), bytes.size()}, storage_->owner);
}

Floats Constant::floats() const { return tensor().to_vector<float>(); }
Ints Constant::ints() const { return tensor().to_vector<std::int64_t>(); }

Constant graph::with_elements(const Constant& original, const Tensor& elements) {
  auto storage = storage_of(elements);
  storage->source = original.storage().source;
  storage->extras = original.storage().extras;
  return Constant(std::move(storage));
}

void graph::page_out(const Constant& constant) {
  const Constant::Storage& storage = constant.storage();
  if (storage.source.empty()) return;
  const std::size_t into_page = reinterpret_cast<std::uintptr_t>(storage.bytes.data()) % getpagesize();
  // NOLINTNEXTLINE(*-const-cast): this advice changes no content
  madvise(const_cast<std::byte*>(storage.bytes.data()) - into_page, storage.bytes.size() + into_page, MADV_PAGEOUT);
}

}  // namespace opgraft
