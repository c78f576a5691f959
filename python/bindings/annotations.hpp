// What the type stub says of a value where its C++ type says too little.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <filesystem>

namespace opgraft::python {

template <std::size_t size>
struct Annotation {
  constexpr Annotation(const char (&literal)[size]) { std::copy_n(literal, size, text); }
  char text[size]{};
};

/// A T, whose Python type is `annotation`. Names are qualified, or come from stub.patterns.
template <class T, Annotation annotation>
struct Annotated {
  T value;
};

}  // namespace opgraft::python

namespace nanobind::detail {

template <class T, opgraft::python::Annotation annotation>
struct type_caster<opgraft::python::Annotated<T, annotation>> {
  using Annotated = opgraft::python::Annotated<T, annotation>;
  NB_TYPE_CASTER(Annotated, const_name(annotation.text))

  bool from_python(handle source, std::uint32_t flags, cleanup_list* cleanup) noexcept {
    make_caster<T> caster;
    if (!caster.from_python(source, flags_for_local_caster<T>(flags), cleanup)) return false;
    value.value = caster.operator cast_t<T>();
    return true;
  }

  static handle from_cpp(const Annotated& source, rv_policy policy, cleanup_list* cleanup) noexcept {
    return make_caster<T>::from_cpp(source.value, policy, cleanup);
  }
};

/// nanobind's own leaves PathLike without its parameter, which a strict type checker refuses.
template <>
struct type_caster<std::filesystem::path> {
  NB_TYPE_CASTER(std::filesystem::path, io_name("str | os.PathLike[str]", "str"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    PyObject* encoded = nullptr;
    if (PyUnicode_FSConverter(source.ptr(), static_cast<void*>(&encoded)) == 0) {
      PyErr_Clear();
      return false;
    }
    value = steal<bytes>(encoded).c_str();
    return true;
  }

  static handle from_cpp(const std::filesystem::path& path, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return PyUnicode_DecodeFSDefault(path.c_str());
  }
};

}  // namespace nanobind::detail
