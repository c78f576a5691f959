#pragma once

#include <type_traits>
#include <utility>

namespace opgraft::lowering {

/// Gives a variable another value until the end of the block.
template <class T>
class Scoped {
 public:
  Scoped(T& variable, std::type_identity_t<T> value)
      : variable_(&variable), saved_(std::exchange(variable, std::move(value))) {}
  ~Scoped() { *variable_ = std::move(saved_); }
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;

 private:
  T* variable_;
  T saved_;
};

}  // namespace opgraft::lowering
