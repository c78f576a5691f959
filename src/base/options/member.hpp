// Makes a row's Member from a pointer to a member. Only the files that hold a table include this.
#pragma once

#include <filesystem>
#include <type_traits>

#include "base/options/option.hpp"

namespace opgraft::options {

/// How a member's type maps to a Kind and to the Value that holds it.
template <Kind its_kind, class Held>
struct Mapping {
  static constexpr Kind kind = its_kind;
  using Type = Held;
};
Mapping<Kind::flag, bool> mapping_of(const bool&);
Mapping<Kind::whole, int> mapping_of(const int&);
Mapping<Kind::real, float> mapping_of(const float&);
Mapping<Kind::text, std::string> mapping_of(const std::string&);
Mapping<Kind::path, std::string> mapping_of(const std::filesystem::path&);
Mapping<Kind::reals, Reals> mapping_of(const Reals&);
Mapping<Kind::texts, Texts> mapping_of(const Texts&);
Mapping<Kind::paths, Texts> mapping_of(const std::vector<std::filesystem::path>&);
Mapping<Kind::scores, Scores> mapping_of(const Scores&);
template <class Enum>
  requires std::is_enum_v<Enum>
Mapping<Kind::choice, int> mapping_of(const Enum&);

template <class To, class From>
To converted(const From& from) {
  if constexpr (requires { static_cast<To>(from); }) {
    return static_cast<To>(from);
  } else {
    return To(from.begin(), from.end());
  }
}

template <class T>
T plain_of(const T&);
template <class T>
T plain_of(const std::optional<T>&);
template <class Options, class T>
Options owner_of(T Options::*);

template <auto pointer>
struct Access {
  using Options = decltype(owner_of(pointer));
  using Plain = decltype(plain_of(Options().*pointer));
  using Mapped = decltype(mapping_of(Plain()));
  using Held = typename Mapped::Type;

  static std::optional<Value> get(const void* options) {
    const std::optional<Plain> member = static_cast<const Options*>(options)->*pointer;
    if (!member) return std::nullopt;
    if constexpr (std::is_class_v<Plain>) {
      if (member->empty()) return std::nullopt;
    }
    return converted<Held>(*member);
  }

  static void set(void* options, const Value& value) {
    static_cast<Options*>(options)->*pointer = converted<Plain>(std::get<Held>(value));
  }
};

/// `name` may be qualified.
template <auto pointer>
Member member(std::string_view name, Kind kind = Access<pointer>::Mapped::kind) {
  return {name.substr(name.rfind(':') + 1), kind, Access<pointer>::get, Access<pointer>::set};
}

}  // namespace opgraft::options

/// OPGRAFT_MEMBER(ConvertOptions::score), and a Kind after it where the type does not tell.
#define OPGRAFT_MEMBER(name, ...) opgraft::options::member<&name>(#name __VA_OPT__(, ) __VA_ARGS__)
