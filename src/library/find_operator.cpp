#include "library/find_operator.hpp"

namespace opgraft {

std::optional<op::Operator> find_operator(std::span<const OperatorLibrary> libraries, std::string_view domain,
                                          std::string_view name) {
  if (domain == "ai.onnx") domain = {};
  for (const OperatorLibrary& library : libraries) {
    for (const opgraft_operator* descriptor : library.operators()) {
      const op::Operator candidate(*descriptor);
      for (const op::Name& spelling : candidate.onnx_names()) {
        if (spelling.domain == domain && spelling.name == name) return candidate;
      }
    }
  }
  return std::nullopt;
}

}  // namespace opgraft
