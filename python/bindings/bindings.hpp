// The extension module opgraft._core. Its type stub is written from these bindings and stub.patterns.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "annotations.hpp"
#include "base/url.hpp"
#include "opgraft/convert.hpp"

namespace opgraft::python {

namespace nb = nanobind;
using nb::literals::operator""_a;

void bind_operators(nb::module_& module);
void bind_graph(nb::module_& module);
void bind_lowering(nb::module_& module, nb::class_<Model>& model);
void bind_convert(nb::module_& module);
void bind_quantize(nb::module_& module);
void bind_detection(nb::module_& module);
void bind_detector(nb::module_& module);
void bind_compare(nb::module_& module);
void bind_engine(nb::module_& module);
void bind_reports(nb::module_& module);

/// A copy of a NumPy array.
Tensor to_tensor(const nb::object& array);

using Arrays = std::map<std::string, Annotated<nb::object, "numpy.typing.ArrayLike">>;
Tensors tensors_of(const Arrays& arrays);

/// A __repr__ of the form Type(member=value, ...).
nb::object describe_members(nb::handle self, std::initializer_list<const char*> members);

/// The keywords of `convert`, which Detector takes too.
ConvertOptions convert_options(const nb::kwargs& keywords);

/// Makes a struct picklable, as a tuple of these members.
template <class T, class... Members>
void pickle_members(nb::class_<T>& type, Members T::*... members) {
  const auto pack = []<class Member>(const Member& member) {
    if constexpr (std::is_enum_v<Member>) {
      return nb::cast(static_cast<int>(member));
    } else {
      return nb::cast(member, nb::rv_policy::copy);
    }
  };
  const auto unpack = []<class Member>(nb::handle item, Member& member) {
    member = static_cast<Member>(nb::cast<std::conditional_t<std::is_enum_v<Member>, int, Member>>(item));
  };
  type.def("__getstate__", [=](const T& self) { return nb::make_tuple(pack(self.*members)...); });
  type.def("__setstate__", [=](T* self, const nb::tuple& state) {
    T restored;
    std::size_t position = 0;
    (unpack(state[position++], restored.*members), ...);
    new (self) T(std::move(restored));
  });
}

[[noreturn]] inline void fail_type(const std::string& what, nb::handle value) {
  const std::string shown = url_without_secrets(nb::repr(value).c_str());
  throw nb::type_error(nb::str("{} cannot be {:.100}").format(what, shown).c_str());
}

}  // namespace opgraft::python
