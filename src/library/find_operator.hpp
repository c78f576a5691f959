#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "op/operator.hpp"
#include "opgraft/operator_library.hpp"

namespace opgraft {

/// The first operator that answers to an ONNX node's domain and type, under its own name or an alias.
std::optional<op::Operator> find_operator(std::span<const OperatorLibrary> libraries, std::string_view domain,
                                          std::string_view name);

}  // namespace opgraft
