#include "vision/tasks/task.hpp"

#include <algorithm>

#include "base/stored_json.hpp"

namespace opgraft::tasks {

const RoleTensor& ImageOutputs::output(std::string_view role) const {
  const auto found = std::ranges::find(roles_, role, &RoleTensor::role);
  if (found == roles_.end()) fail("the model's metadata names no output for its {}", role);
  return *found;
}

Tensor ImageOutputs::first(std::string_view role, std::size_t count) const {
  const std::string& name = output(role).tensor;
  Tensor all = batch_.at(name);
  const std::size_t rows = all.dims().empty() ? 0 : all.dims().front();
  if (index_ >= rows || count > all.size() / rows) {
    fail("the output '{}' of shape {} lacks the {} values of image {}", name, to_string(all.dims()), count, index_);
  }
  const auto bytes = all.bytes().subspan(index_ * (all.bytes().size() / rows), count * size_of(all.type()));
  lane_.fetch(bytes);
  return Tensor::wrap(all.type(), {static_cast<std::int64_t>(count)}, bytes);
}

const Dims& ImageOutputs::dims(std::string_view role, std::size_t rank) const {
  const std::string& name = output(role).tensor;
  const Dims& dims = batch_.at(name).dims();
  if (dims.size() != rank) fail("the output '{}' of shape {} should have {} axes", name, to_string(dims), rank);
  return dims;
}

detector::PictureMap ImageOutputs::to_picture(std::string_view role) const {
  return {info_.preprocessing, picture_, output(role).space};
}

std::vector<const Task*> all_tasks() {
  std::vector<const Task*> all = Enrolled<Task>::all();
  std::ranges::stable_partition(all, [](const Task* task) { return task->inputs.empty(); });
  return all;
}

std::vector<const Task*> tasks_of(const DetectorOutputs& outputs) {
  std::vector<const Task*> present = all_tasks();
  std::erase_if(present, [&](const Task* task) {
    return std::ranges::none_of(task->outputs, [&](std::string_view role) { return outputs.find(role).has_value(); });
  });
  for (const RoleTensor& output : outputs.further) {
    const auto gives = [&](const Task* task) { return std::ranges::count(task->outputs, output.role) != 0; };
    if (std::ranges::none_of(present, gives)) stored::refuse_word("role", output.role);
  }
  return present;
}

void append_tasks(conversion::Network& network, const conversion::Settings& settings, const PluginPaths& plugins) {
  const auto is_carried = [&](std::string_view role) { return network.find(role) != nullptr; };
  for (const conversion::Carried& input : network.carried) {
    const auto reads = [&](const Task* task) { return std::ranges::count(task->inputs, input.role) != 0; };
    if (std::ranges::none_of(all_tasks(), reads)) stored::refuse_word("role", input.role);
  }
  // Only Detect says which candidates it kept.
  if (settings[&ConvertOptions::nms] != NmsForm::fused && !network.carried.empty()) {
    if (is_carried("angle")) fail("oriented boxes need --nms fused: the other forms know only upright ones");
    warn("masks and keypoints need --nms fused, so this model gives its boxes alone");
    network.carried.clear();
  }

  conversion::TailBuilder graph(network.model);
  std::vector<ValueInfo>& outputs = network.model.graph.outputs;
  const std::ptrdiff_t heads = std::ssize(outputs);
  for (const Task* task : all_tasks()) {
    if (std::ranges::all_of(task->inputs, is_carried)) task->append(graph, network, settings);
  }
  const auto has_no_role = [&](const ValueInfo& head) {
    return std::ranges::count(network.info.outputs.further, head.name, &RoleTensor::tensor) == 0;
  };
  outputs.erase(std::remove_if(outputs.begin(), outputs.begin() + heads, has_no_role), outputs.begin() + heads);
  tidy(network.model, plugins);
}

std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace opgraft::tasks
