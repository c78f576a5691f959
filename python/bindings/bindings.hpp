// The extension module opgraft._core. python/opgraft/_core.pyi gives its types and documentation.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "opgraft/convert.hpp"

namespace opgraft::python {

namespace nb = nanobind;
using nb::literals::operator""_a;

void bind_operators(nb::module_& module);
void bind_graph(nb::module_& module);
void bind_lowering(nb::module_& module, nb::class_<Model>& model);
void bind_convert(nb::module_& module);
void bind_detector(nb::module_& module);
void bind_compare(nb::module_& module);

/// A copy of a NumPy array.
Tensor to_tensor(const nb::object& array);

/// A __repr__ of the form Type(member=value, ...).
nb::object describe_members(nb::handle self, std::initializer_list<const char*> members);

/// An unknown keyword, or a value of the wrong type, is a TypeError.
ConvertOptions convert_options(const nb::kwargs& keywords);

/// A batch size, or "dynamic".
using Batch = std::variant<int, std::string>;
/// Nothing for a dynamic batch.
std::optional<int> fixed_size(const Batch& batch);

[[noreturn]] inline void fail_type(const std::string& what, nb::handle value) {
  throw nb::type_error(nb::str("{} cannot be {!r:.100}").format(what, value).c_str());
}

}  // namespace opgraft::python
