// The C++ of an operator that stands for a part of a model.
#pragma once

#include <string>

#include "cli/scaffold/subject.hpp"

namespace opgraft::scaffold {

/// The members of its struct after the Id: names, types, attributes, a shape rule, and a kernel that writes zeros.
std::string members_for(const Subject& subject);

/// A C++ string literal, whatever bytes the text has.
std::string cpp_literal(std::string_view text);

}  // namespace opgraft::scaffold
