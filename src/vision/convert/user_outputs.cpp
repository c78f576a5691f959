#include "vision/convert/user_outputs.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "vision/convert/forms/forms.hpp"

namespace opgraft::conversion {
namespace {

bool holds_indices(const GraphIndex& index, std::string value) {
  constexpr std::size_t position = 4;
  const Node* node = index.producer(value);
  for (; node != nullptr && node->is("Identity"); node = index.producer(value)) value = node->input(0);
  return node != nullptr && node->op_type == "Detect" && node->outputs.size() > position &&
         node->outputs[position] == value;
}

}  // namespace

UserOutputs::UserOutputs(const Model& model, const DetectorOutputs& names, const Settings& settings)
    : written_(output_names(settings)), current_(names) {
  const GraphIndex index(model.graph);
  const Strings known{names.count, names.boxes, names.scores, names.classes};
  for (const ValueInfo& output : model.graph.outputs) {
    if (std::ranges::count(known, output.name) != 0) continue;
    if (!holds_indices(index, output.name)) {
      fail(
          "the model has gained the output '{}' since it was converted, which these flags would drop: convert the "
          "original, then edit it",
          printable(output.name));
    }
    indices_ = output.name;
  }
}

void UserOutputs::restore(Model& model, const PluginPaths& plugins) const {
  const DetectorOutputs fresh = detector_info(model).value().outputs;
  Renames renames;
  for (const auto role :
       {&DetectorOutputs::count, &DetectorOutputs::boxes, &DetectorOutputs::scores, &DetectorOutputs::classes}) {
    const bool chosen = current_.*role != written_.*role && !(fresh.*role).empty();
    if (chosen && current_.*role != fresh.*role) renames[fresh.*role] = current_.*role;
  }
  if (indices_ != "indices" && GraphIndex(model.graph).is_output("indices")) renames["indices"] = indices_;
  if (!renames.empty()) rename_tensors(model, renames, plugins);
}

}  // namespace opgraft::conversion
