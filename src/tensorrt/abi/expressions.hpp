// Symbolic extents, with which a plugin states its output shapes. Plugins call these; a host implements the Impl
// classes.
#pragma once

#include <array>
#include <cstdint>

#include "tensorrt/abi/interface.hpp"
#include "tensorrt/abi/types.hpp"

namespace opgraft::trt {

enum class Operation : std::int32_t {
  sum = 0,
  product = 1,
  max = 2,
  min = 3,
  subtract = 4,
  equal = 5,
  less = 6,
  floor_divide = 7,
  ceil_divide = 8,
};

/// TensorRT's own objects are a table with only a destructor, and a pointer to what does the work.
template <class Impl>
class Facade : Pinned {
 public:
  explicit Facade(Impl* impl) : impl_(impl) {}
  virtual ~Facade() = default;

  Impl& impl() const { return *impl_; }

 private:
  Impl* impl_;
};

template <class E>
class ExpressionImpl : Pinned {
 public:
  virtual ~ExpressionImpl() = default;
  virtual bool is_constant() const noexcept = 0;
  virtual E constant_value() const noexcept = 0;
  /// From TensorRT 10.
  virtual bool is_size_tensor() const noexcept { return false; }
};

template <class E>
using Expression = Facade<ExpressionImpl<E>>;

template <class E>
class ExpressionBuilderImpl : Pinned {
 public:
  virtual ~ExpressionBuilderImpl() = default;
  virtual const Expression<E>* constant(E value) noexcept = 0;
  virtual const Expression<E>* operation(Operation operation, const Expression<E>& first,
                                         const Expression<E>& second) noexcept = 0;
  /// From TensorRT 10: an extent that the plugin writes to a scalar output at run time.
  virtual const Expression<E>* declare_size_tensor(std::int32_t output, const Expression<E>& optimum,
                                                   const Expression<E>& bound) noexcept = 0;
};

template <class E>
using ExpressionBuilder = Facade<ExpressionBuilderImpl<E>>;

template <class E>
struct SymbolicExtents {
  std::int32_t rank;
  std::array<const Expression<E>*, max_rank> extent;
};

}  // namespace opgraft::trt
