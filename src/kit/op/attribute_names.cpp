#include "kit/op/attribute_names.hpp"

#include <algorithm>

#include "kit/op/refuse.hpp"

namespace opgraft::op {

void require_declared(const Operator& op, std::string_view attribute) {
  if (is_lookup_attribute(attribute) || op.find_attribute(attribute) != nullptr) return;
  std::string shown(attribute);
  std::ranges::replace_if(shown, [](unsigned char byte) { return byte < ' '; }, '?');
  const auto name_of = [](const opgraft_attribute& declared) { return declared.name; };
  refuse(op.name(), " has no attribute '", shown, "'; it has ",
         op.attributes().empty() ? "none" : join(op.attributes(), ", ", name_of));
}

}  // namespace opgraft::op
