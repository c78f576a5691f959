// An option table as the keywords of a Python function.
#pragma once

#include "base/options/table.hpp"
#include "bindings.hpp"

namespace opgraft::python {

void read_rows(const options::Rows& rows, const nb::dict& keywords, void* given);

/// None counts as not given. An unknown keyword, or a value of the wrong type, is a TypeError.
template <class Options>
Options read_keywords(const options::Table<Options>& table, const nb::dict& keywords) {
  Options given;
  read_rows(table, keywords, &given);
  return given;
}

/// Puts a TypedDict of the keywords into the type stub. `more` is a field that is no row.
void declare_keywords(nb::module_& module, const char* name, const options::Rows& rows, const std::string& more = {});

/// A docstring: `summary`, then a line for each keyword.
std::string with_keywords(const char* summary, const options::Rows& rows);

}  // namespace opgraft::python
