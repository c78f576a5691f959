#include "registry/find_operator.hpp"

#include "base/fail.hpp"

namespace opgraft {
namespace {

std::string_view plain_domain(std::string_view domain) { return domain == "ai.onnx" ? std::string_view() : domain; }

}  // namespace

OperatorIndex::OperatorIndex(std::span<const OperatorLibrary> libraries) {
  for (std::size_t library = 0; library < libraries.size(); ++library) {
    for (const opgraft_operator* descriptor : libraries[library].operators()) {
      const op::Operator op(*descriptor);
      for (const op::Name& name : op.onnx_names()) by_name_.emplace(name.name, Spelling{name.domain, library, op});
    }
  }
}

std::optional<op::Operator> OperatorIndex::find(std::optional<std::string_view> domain, std::string_view name,
                                                std::optional<std::string_view> version) const {
  const Spelling* fallback = nullptr;
  for (auto [entry, end] = by_name_.equal_range(name); entry != end; ++entry) {
    const Spelling& spelling = entry->second;
    if (domain && plain_domain(*domain) != plain_domain(spelling.domain)) continue;
    if (version == std::to_string(spelling.op.version())) return spelling.op;
    const bool is_better = fallback == nullptr || (spelling.library == fallback->library &&
                                                   spelling.op.version() == 1 && fallback->op.version() != 1);
    if (is_better) fallback = &spelling;
  }
  return fallback != nullptr ? std::optional(fallback->op) : std::nullopt;
}

op::Operator builtin_operator(std::string_view name) {
  const OperatorLibrary& library = OperatorLibrary::builtin();
  const auto found = find_operator({&library, 1}, "opgraft", name);
  if (!found) fail("{} lacks the {} operator; reinstall opgraft", library.path().string(), name);
  return *found;
}

}  // namespace opgraft
