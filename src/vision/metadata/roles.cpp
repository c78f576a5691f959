#include "vision/metadata/roles.hpp"

#include <algorithm>

#include "base/stored_json.hpp"

namespace opgraft {

OPGRAFT_STORED_ENUM(Space, "space", {Space::none, "none"}, {Space::pixels, "pixels"}, {Space::fractions, "fractions"})

void to_json(nlohmann::json& json, const RoleTensor& tensor) {
  json = {{"role", tensor.role}, {"tensor", tensor.tensor}, {"space", tensor.space}};
  if (tensor.point_size != 0) json["point_size"] = tensor.point_size;
}

void from_json(const nlohmann::json& json, RoleTensor& tensor) {
  tensor = {json.at("role"), json.at("tensor"), json.value("space", Space::none)};
  tensor.point_size = json.value("point_size", 0);
}

std::vector<RoleTensor> DetectorOutputs::all() const {
  std::vector<RoleTensor> outputs{{"count", count},
                                  {"boxes", boxes, normalized ? Space::fractions : Space::pixels},
                                  {"scores", scores},
                                  {"classes", classes}};
  outputs.insert(outputs.end(), further.begin(), further.end());
  std::erase_if(outputs, [](const RoleTensor& output) { return output.tensor.empty(); });
  return outputs;
}

std::optional<RoleTensor> DetectorOutputs::find(std::string_view role) const {
  const std::vector<RoleTensor> outputs = all();
  const auto found = std::ranges::find(outputs, role, &RoleTensor::role);
  return found == outputs.end() ? std::nullopt : std::optional(*found);
}

}  // namespace opgraft
