#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "opgraft/compare.hpp"

namespace opgraft {

std::string to_string(ComparisonReport::Outcome outcome) {
  if (outcome == ComparisonReport::Outcome::agrees) return "agrees";
  return outcome == ComparisonReport::Outcome::differs ? "differs" : "skipped";
}

std::string ComparisonReport::summary() const {
  std::string line = "the engine agrees with ONNX Runtime";
  if (outcome == Outcome::skipped) line = "the engine was not compared with ONNX Runtime";
  if (outcome == Outcome::differs) line = "the engine differs from ONNX Runtime";
  const auto wrong = std::ranges::find(outputs, false, &OutputComparison::agrees);
  if (departure) {
    line += ": " + departure->summary;
  } else if (wrong != outputs.end()) {
    line += ": the output '" + printable(wrong->name) + "' " + wrong->summary;
  }
  for (const std::string& note : notes) {
    line += (outcome == Outcome::skipped && &note == notes.data() ? ": " : "; ") + note;
  }
  return line;
}

std::string ComparisonReport::to_json() const {
  using Json = nlohmann::ordered_json;
  Json json{
      {"outcome", to_string(outcome)}, {"precision", precision}, {"outputs", Json::array()}, {"departure", nullptr}};
  for (const OutputComparison& output : outputs) {
    json["outputs"].push_back(
        {{"name", output.name}, {"agrees", output.agrees}, {"error", output.error}, {"summary", output.summary}});
  }
  if (departure) {
    json["departure"] = {{"tensor", departure->tensor}, {"node", departure->node},   {"op_type", departure->op_type},
                         {"module", departure->module}, {"error", departure->error}, {"summary", departure->summary}};
  }
  json["notes"] = notes;
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace opgraft
