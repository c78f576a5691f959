// How a tensor with a role is stored, in a detector's info and in its recipe.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "opgraft/detector_info.hpp"

namespace opgraft {

/// The first version of either format with such a list. Boxes alone need none.
inline constexpr int roles_version = 2;

void to_json(nlohmann::json& json, Space value);
void from_json(const nlohmann::json& json, Space& value);
void to_json(nlohmann::json& json, const RoleTensor& tensor);
void from_json(const nlohmann::json& json, RoleTensor& tensor);

}  // namespace opgraft
