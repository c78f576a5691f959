// An operator's attributes. Each is a member that copies as plain bytes, so the whole operator can go to a CUDA kernel.
#pragma once

#include <opgraft/descriptor.h>

#include <opgraft/op/device.hpp>
#include <opgraft/op/list.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>
#include <vector>

namespace opgraft::kit {
namespace detail {

template <std::size_t Size>
struct FixedString {
  constexpr FixedString(const char (&literal)[Size]) { std::copy_n(literal, Size, text); }
  char text[Size] = {};
};

/// Any number, as a template argument. nvcc hands the host compiler `Bound{value}`, so that must mean the same.
struct Bound {
  template <class Number>
  constexpr Bound(Number bound) : value(static_cast<double>(bound)) {}
  double value;
};

}  // namespace detail

// Rules for an Attr. On a list, a bound holds for every element.

/// An attribute's lowest allowed value.
template <detail::Bound Min>
struct AtLeast {
  static constexpr void apply(opgraft_attribute& attribute) { attribute.min = Min.value; }
};

/// An attribute's highest allowed value.
template <detail::Bound Max>
struct AtMost {
  static constexpr void apply(opgraft_attribute& attribute) { attribute.max = Max.value; }
};

/// Allows only values above zero.
struct Positive {
  static constexpr void apply(opgraft_attribute& attribute) {
    attribute.min = attribute.type == OPGRAFT_TYPE_INT64 ? 1 : std::numeric_limits<float>::denorm_min();
  }
};

namespace detail {

/// How an attribute of type T is made of elements.
template <class T>
struct Form {
  using Element = T;
  static constexpr std::int32_t kind = OPGRAFT_ATTRIBUTE_SCALAR;
  static constexpr std::int32_t length = 1;
};

template <class T, std::size_t Length>
struct Form<std::array<T, Length>> {
  using Element = T;
  static constexpr std::int32_t kind = OPGRAFT_ATTRIBUTE_LIST;
  static constexpr std::int32_t length = Length;
};

template <class T>
struct Form<List<T>> {
  using Element = T;
  static constexpr std::int32_t kind = OPGRAFT_ATTRIBUTE_LIST;
  static constexpr std::int32_t length = -1;
};

template <class T>
struct Form<Weights<T>> : Form<List<T>> {
  static constexpr std::int32_t kind = OPGRAFT_ATTRIBUTE_TENSOR;
};

/// Reads and writes a T as an opgraft_value.
template <class T>
struct Codec : Form<T> {
  using Element = typename Form<T>::Element;
  static constexpr bool is_text = std::is_same_v<T, std::string_view>;
  static constexpr bool is_real = std::is_same_v<Element, float>;
  static constexpr bool is_integer =
      std::is_same_v<Element, int> || std::is_same_v<Element, std::int64_t> || std::is_same_v<T, bool>;
  using Wire = std::conditional_t<is_text, const char*, std::conditional_t<is_real, float, std::int64_t>>;

  static constexpr opgraft_attribute declare(const char* name) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    constexpr std::int32_t number = is_real ? OPGRAFT_TYPE_FLOAT32 : OPGRAFT_TYPE_INT64;
    opgraft_attribute attribute{
        name, is_text ? OPGRAFT_TYPE_STRING : number, Form<T>::kind, 0, Form<T>::length, -infinity, infinity, {}};
    if constexpr (is_integer && sizeof(Element) < sizeof(std::int64_t)) {
      attribute.min = std::numeric_limits<Element>::min();
      attribute.max = std::numeric_limits<Element>::max();
    }
    return attribute;
  }

  static opgraft_value read(const void* member, Storage& storage) {
    const T& value = *static_cast<const T*>(member);
    std::vector<Wire> wire;
    const auto append = [&](const Element& element) {
      if constexpr (is_text) {
        wire.push_back(storage.keep(std::string(element)).c_str());
      } else {
        wire.push_back(element);
      }
    };
    if constexpr (Form<T>::kind == OPGRAFT_ATTRIBUTE_SCALAR) {
      append(value);
    } else {
      for (const Element& element : value) append(element);
    }
    const auto& kept = storage.keep(std::move(wire));
    return {kept.data(), kept.size()};
  }

  static void write(void* member, opgraft_value value, [[maybe_unused]] Storage& storage) {
    T& target = *static_cast<T*>(member);
    const auto* wire = static_cast<const Wire*>(value.data);
    if constexpr (Form<T>::kind == OPGRAFT_ATTRIBUTE_SCALAR) {
      target = static_cast<T>(*wire);
    } else if constexpr (Form<T>::length >= 0) {
      for (std::size_t i = 0; i < target.size(); ++i) target[i] = static_cast<Element>(wire[i]);
    } else {
      target = T(std::span<const Element>(storage.keep(std::vector<Element>(wire, wire + value.count))));
    }
  }

  static void upload([[maybe_unused]] void* member, [[maybe_unused]] Storage& storage) {
    if constexpr (Form<T>::kind == OPGRAFT_ATTRIBUTE_TENSOR) static_cast<T*>(member)->upload(storage);
  }
};

struct Field {
  opgraft_attribute attribute;
  opgraft_value (*read)(const void* member, Storage& storage);
  void (*write)(void* member, opgraft_value value, Storage& storage);
  void (*upload)(void* member, Storage& storage);
};

/// The kit finds an operator's attributes by constructing it once and listening.
void announce(const void* member, const Field& field);

template <class T>
struct Scalar {
  OPGRAFT_HD operator T() const { return value; }
  T value;
};

template <class T>
using AttrBase = std::conditional_t<std::is_class_v<T>, T, Scalar<T>>;

}  // namespace detail

/// An attribute that acts as its T; `*attribute` is the T itself. The member's initialiser is the default. Without one
/// the attribute is required, except that a List is empty.
///
/// T is int, int64_t, bool, float, std::string_view, a List or std::array of numbers, or Weights.
template <detail::FixedString Name, class T, class... Rules>
class Attr : public detail::AttrBase<T> {
  using Base = detail::AttrBase<T>;
  using Codec = detail::Codec<T>;
  using Element = typename Codec::Element;
  static_assert(
      Codec::is_text || Codec::is_real || Codec::is_integer,
      "an Attr holds int, int64_t, bool, float, std::string_view, or a List, std::array or Weights of numbers");

 public:
  Attr() : Base{} { announce(!std::is_same_v<T, List<Element>>); }

  template <std::convertible_to<T> Default>
    requires(!std::is_base_of_v<Base, Default> || std::is_same_v<Default, T>)
  Attr(const Default& value) : Base{static_cast<T>(value)} {
    announce(false);
  }

  Attr(std::initializer_list<Element> values)
    requires(Codec::length < 0)
      : Base(values) {
    announce(false);
  }

  template <std::convertible_to<Element>... Defaults>
    requires(Codec::length > 1 && sizeof...(Defaults) == Codec::length)
  Attr(const Defaults&... values) : Base{static_cast<Element>(values)...} {
    announce(false);
  }

  OPGRAFT_HD const T& operator*() const {
    if constexpr (std::is_class_v<T>) {
      return *this;
    } else {
      return this->value;
    }
  }

 private:
  void announce(bool required) const {
    opgraft_attribute attribute = Codec::declare(Name.text);
    attribute.required = required ? 1 : 0;
    (Rules::apply(attribute), ...);
    detail::announce(&**this, {attribute, &Codec::read, &Codec::write, &Codec::upload});
  }
};

}  // namespace opgraft::kit
