// Finds a device lambda that has captured `this`, a pointer to host memory. nvcc reports only an implicit capture.
//
// For the host compiler, nvcc replaces such a lambda with a wrapper. Its template arguments are a tag that names the
// enclosing function, and the type of each capture.
#pragma once

#include <type_traits>

namespace opgraft::kit::detail {

/// What `this` is in the function that a tag names.
template <class Tag>
struct EnclosingThis {
  using Type = void;
};
template <template <class Function, Function, unsigned> class Tag, class Member, class Class, Member Class::* Function,
          unsigned Number>
struct EnclosingThis<Tag<Member Class::*, Function, Number>> {
  using Type = const Class*;
};

template <class Capture>
using AsConstPointer = std::conditional_t<std::is_pointer_v<Capture>, const std::remove_pointer_t<Capture>*, Capture>;

template <class Tag, class... Captures>
inline constexpr bool lists_this = (std::is_same_v<typename EnclosingThis<Tag>::Type, AsConstPointer<Captures>> || ...);

template <class Body>
struct CapturesThis : std::false_type {};

/// A __device__ lambda.
template <template <class, class...> class Wrapper, class Tag, class... Captures>
struct CapturesThis<Wrapper<Tag, Captures...>>
    : std::bool_constant<lists_this<Tag, Captures...> || (CapturesThis<std::remove_cv_t<Captures>>::value || ...)> {};

/// An OPGRAFT_HD lambda.
template <template <bool, bool, bool, class, class, class...> class Wrapper, bool A, bool B, bool C, class Tag,
          class Signature, class... Captures>
struct CapturesThis<Wrapper<A, B, C, Tag, Signature, Captures...>>
    : std::bool_constant<lists_this<Tag, Captures...> || (CapturesThis<std::remove_cv_t<Captures>>::value || ...)> {};

template <class Body>
constexpr void refuse_captured_this() {
  static_assert(!CapturesThis<Body>::value, "`this` points to host memory: a kernel's lambda captures by [=, *this]");
}

}  // namespace opgraft::kit::detail
