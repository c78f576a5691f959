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
  return node != nullptr && node->op_type.starts_with("Detect") && node->outputs.size() > position &&
         node->outputs[position] == value;
}

}  // namespace

UserOutputs::UserOutputs(const Model& model, const DetectorOutputs& names, const Settings& settings)
    : written_(output_names(settings)), current_(names) {
  const GraphIndex index(model.graph);
  const std::vector<RoleTensor> known = names.all();
  for (const ValueInfo& output : model.graph.outputs) {
    if (std::ranges::count(known, output.name, &RoleTensor::tensor) != 0) continue;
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
  Renames renames;
  for (const RoleTensor& fresh : detector_info(model).value().outputs.all()) {
    const std::optional<RoleTensor> current = current_.find(fresh.role);
    const std::optional<RoleTensor> written = written_.find(fresh.role);
    const bool chosen = current && (!written || current->tensor != written->tensor);
    if (chosen && current->tensor != fresh.tensor) renames[fresh.tensor] = current->tensor;
  }
  if (indices_ != "indices" && GraphIndex(model.graph).is_output("indices")) renames["indices"] = indices_;
  if (!renames.empty()) rename_tensors(model, renames, plugins);
}

}  // namespace opgraft::conversion
