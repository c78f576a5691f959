// Shapes whose extents may be unknown until run time. One rule serves TensorRT's builder, ONNX and PyTorch's tracing.
#pragma once

#include <opgraft/descriptor.h>

#include <opgraft/op/messages.hpp>

#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace opgraft::kit {

inline constexpr int any_rank = OPGRAFT_ANY_RANK;

class Dim;

namespace detail {
/// Of two extents that are equal, or of which one is 1.
Dim broadcast(Dim a, Dim b);
}  // namespace detail

/// An extent. Arithmetic works whether or not it is known; comparisons need may_equal() or known().
class Dim {
 public:
  Dim() = default;
  /// Not a fraction, nor an Attr<float> or a Half, which would be cut.
  template <std::convertible_to<std::int64_t> Integer>
    requires std::is_integral_v<decltype(+std::declval<const Integer&>())>
  Dim(const Integer& value) : dim_{static_cast<std::int64_t>(value), -1} {}
  explicit Dim(opgraft_dim dim) : dim_(dim) {}

  bool known() const { return dim_.symbol < 0; }
  /// Fails unless known(). Every extent is known in workspace().
  std::int64_t value() const;
  opgraft_dim raw() const { return dim_; }
  std::string to_string() const;

  friend Dim operator+(Dim a, Dim b) { return apply(OPGRAFT_DIM_ADD, a, b); }
  friend Dim operator-(Dim a, Dim b) { return apply(OPGRAFT_DIM_SUBTRACT, a, b); }
  friend Dim operator*(Dim a, Dim b) { return apply(OPGRAFT_DIM_MULTIPLY, a, b); }
  /// Rounds down.
  friend Dim operator/(Dim a, Dim b) { return apply(OPGRAFT_DIM_FLOOR_DIVIDE, a, b); }
  friend Dim operator%(Dim a, Dim b) { return a - (a / b * b); }
  friend Dim ceil_div(Dim a, Dim b) { return apply(OPGRAFT_DIM_CEIL_DIVIDE, a, b); }
  friend Dim min(Dim a, Dim b) { return apply(OPGRAFT_DIM_MIN, a, b); }
  friend Dim max(Dim a, Dim b) { return apply(OPGRAFT_DIM_MAX, a, b); }

  /// False only if both are known and differ. The rule runs again with every extent known before a kernel does.
  friend bool may_equal(Dim a, Dim b) { return !a.known() || !b.known() || a.dim_.value == b.dim_.value; }

 private:
  friend Dim detail::broadcast(Dim a, Dim b);
  static Dim apply(std::int32_t operation, Dim a, Dim b);

  opgraft_dim dim_{0, -1};
};

namespace detail {

/// The part of Shape that does not depend on its declared rank.
class Extents {
 public:
  Extents() = default;
  explicit Extents(std::span<const Dim> dims);
  explicit Extents(const opgraft_shape& shape);

  int rank() const { return rank_; }
  /// A negative axis counts from the end.
  Dim& operator[](int axis) { return dims_[position(axis)]; }
  const Dim& operator[](int axis) const { return dims_[position(axis)]; }
  const Dim* begin() const { return dims_.data(); }
  const Dim* end() const { return dims_.data() + rank_; }
  /// The number of elements.
  Dim count() const;
  std::string to_string() const;

  friend bool may_equal(const Extents& a, const Extents& b);

 protected:
  void append(Dim dim);

 private:
  std::size_t position(int axis) const;

  std::array<Dim, OPGRAFT_MAX_RANK> dims_;
  int rank_ = 0;
};

}  // namespace detail

/// With a fixed rank it unpacks: `auto [n, c, h, w] = x;`.
template <int Rank = any_rank>
class Shape : public detail::Extents {
 public:
  template <std::convertible_to<Dim>... Dims>
    requires(Rank == any_rank || sizeof...(Dims) == Rank)
  Shape(const Dims&... dims) : Extents(std::array<Dim, sizeof...(Dims)>{Dim(dims)...}) {}

  template <int Other>
    requires(Rank == any_rank || Other == any_rank)
  Shape(const Shape<Other>& other) : Extents(other) {
    require(Rank == any_rank || rank() == Rank, "expected a shape of rank ", Rank, ", not ", other);
  }

  explicit Shape(const opgraft_shape& shape) : Extents(shape) {}

  void push_back(Dim dim)
    requires(Rank == any_rank)
  {
    append(dim);
  }

  template <std::size_t Axis>
  Dim get() const {
    return (*this)[Axis];
  }
};

/// The shapes of several outputs, or of the tensors in an Inputs<>.
using Shapes = std::vector<Shape<>>;

}  // namespace opgraft::kit

template <int Rank>
  requires(Rank >= 0)
struct std::tuple_size<opgraft::kit::Shape<Rank>> : std::integral_constant<std::size_t, Rank> {};

template <std::size_t Axis, int Rank>
struct std::tuple_element<Axis, opgraft::kit::Shape<Rank>> {
  using type = opgraft::kit::Dim;
};
