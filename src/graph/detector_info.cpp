#include "opgraft/detector_info.hpp"

#include "graph/stored_json.hpp"

namespace opgraft {

// The member names below are the stored format: renaming one needs a new format version.
NLOHMANN_JSON_SERIALIZE_ENUM(Fit, {{Fit::stretch, "stretch"}, {Fit::letterbox, "letterbox"}, {Fit::corner, "corner"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Preprocessing, width, height, channels, fit, bgr, border, mean, deviation)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DetectorOutputs, count, boxes, scores, classes, normalized)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DetectorInfo, family, input, names, preprocessing, outputs)

std::string DetectorInfo::to_json() const { return stored::write(*this); }

DetectorInfo DetectorInfo::from_json(std::string_view json) {
  auto info = stored::read<DetectorInfo>(json, metadata_key);
  const Preprocessing& input = info.preprocessing;
  if (!stored::is_side(input.width) || !stored::is_side(input.height) || (input.channels != 1 && input.channels != 3)) {
    fail("the metadata '{}' is damaged: it describes an input of {}x{} with {} channels", metadata_key, input.width,
         input.height, input.channels);
  }
  return info;
}

std::optional<DetectorInfo> detector_info(const Model& model) {
  const auto text = model.find_metadata(DetectorInfo::metadata_key);
  return text ? std::optional(DetectorInfo::from_json(*text)) : std::nullopt;
}

}  // namespace opgraft
