#include "check/worker/plugin.hpp"

#include "tensorrt/abi/plugin_v2.hpp"
#include "tensorrt/abi/plugin_v3.hpp"

namespace opgraft::check {
namespace {

int plugins_made = 0;

}  // namespace

Plugin::Plugin(std::shared_ptr<const Loan> loan)
    : label_('p' + std::to_string(plugins_made++)), loan_(std::move(loan)) {}

void Plugin::restart_labels() { plugins_made = 0; }

void Plugin::fail_to_clone() {
  find_fault("it returned null or the object itself",
             {Job::clones, "a new plugin object", "return a copy that has every member of the original"});
}

std::unique_ptr<Creator> Creator::of(trt::Major major, void* creator) {
  if (major == trt::Major::v8) return wrap_v2_creator(major, creator);
  begin_call(Job::discoverable, "creator getInterfaceInfo");
  const std::string kind = static_cast<trt::Versioned*>(creator)->interface_info().kind;
  end_call(kind);
  if (kind == trt::creator_v3_kind) return wrap_v3_creator(creator);
  return kind == trt::creator_v2_kind ? wrap_v2_creator(major, creator) : nullptr;
}

std::optional<std::vector<DeclaredField>> declared_in(const trt::FieldList* list) {
  if (list == nullptr || list->count < 0 || (list->count > 0 && list->fields == nullptr)) return std::nullopt;
  std::vector<DeclaredField> declared;
  for (const trt::Field& field : std::span(list->fields, static_cast<std::size_t>(list->count))) {
    if (field.name == nullptr) return std::nullopt;
    declared.push_back({field.name, field.type});
  }
  return declared;
}

std::string names_of(const Fields& fields) {
  constexpr std::size_t max_names = 4;
  if (fields.size() > max_names) return std::to_string(fields.size()) + " fields";
  std::string names;
  for (const OwnedField& field : fields) names += (names.empty() ? "" : ", ") + field.name;
  return fields.empty() ? "no fields" : names;
}

std::unique_ptr<Plugin> end_call_with(std::unique_ptr<Plugin> plugin) {
  end_call(plugin ? plugin->label() : "null");
  return plugin;
}

int end_call_with(int status) {
  end_call(status == 0 ? "" : "status " + std::to_string(status));
  return status;
}

}  // namespace opgraft::check
