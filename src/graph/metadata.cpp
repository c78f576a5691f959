#include "graph/metadata.hpp"

#include <nlohmann/json.hpp>
#include <set>
#include <vector>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/onnx/schemas.hpp"

namespace opgraft::graph {
namespace {

using Json = nlohmann::json;

Json parse_entry(std::string_view key, const std::string& text) {
  // Writing JSON recurses, so its depth must be bounded.
  const auto bounded = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > 32) fail("the metadata '{}' is damaged: it is nested too deeply", printable(key));
    return true;
  };
  Json entry = Json::parse(text, bounded, false);
  if (!entry.is_object()) fail("the metadata '{}' is damaged: it is no JSON object", printable(key));
  return entry;
}

std::string entry_text(const Json& entry) { return entry.dump(-1, ' ', false, Json::error_handler_t::replace); }

void list_tensors(Json& value, bool is_top, std::vector<std::string*>& names) {
  for (const auto& [key, member] : value.items()) {
    if (key == "tensor" || key == "tensors" || (is_top && (key == "input" || key == "outputs"))) {
      // A lone value iterates as a list of itself.
      for (Json& name : member) {
        if (name.is_string()) names.push_back(name.get_ptr<std::string*>());
      }
    } else if (member.is_structured()) {
      list_tensors(member, false, names);
    }
  }
}

std::vector<std::string*> tensors_named_in(Json& entry) {
  std::vector<std::string*> names;
  list_tensors(entry, true, names);
  return names;
}

/// Numbers keep their values. Of other attributes, which may be long, only the presence is told.
Json describe_plugin(const Node& node) {
  Json attributes = Json::object();
  for (const Attribute& attribute : node.attributes) {
    Json& value = attributes[attribute.name];
    if (const auto* integer = std::get_if<std::int64_t>(&attribute.value)) value = *integer;
    if (const auto* real = std::get_if<float>(&attribute.value)) value = *real;
  }
  return {{"type", node.op_type}, {"attributes", std::move(attributes)}};
}

}  // namespace

void rename_in_metadata(Model& model, const Renames& renames) {
  for (auto& [key, text] : model.metadata) {
    if (!key.starts_with("opgraft.") || !text.starts_with('{')) continue;
    Json entry = parse_entry(key, text);
    bool changed = false;
    for (std::string* name : tensors_named_in(entry)) {
      const auto renamed = renames.find(*name);
      if (renamed == renames.end()) continue;
      *name = renamed->second;
      changed = true;
    }
    if (changed) text = entry_text(entry);
  }
}

std::string portable_interface(const Model& model) {
  const std::optional<std::string> text = model.find_metadata(interface_key);
  if (!text) return {};
  Json entry = parse_entry(interface_key, *text);
  const GraphIndex index(model.graph);
  std::set<const Node*> seen;
  Json plugins = Json::array();
  for (const std::string* name : tensors_named_in(entry)) {
    const Node* node = index.producer(*name);
    while (node != nullptr && seen.insert(node).second) {
      if (!is_standard_operator(node->op_type)) plugins.push_back(describe_plugin(*node));
      if (!node->is("Identity")) break;
      node = index.producer(node->input(0));
    }
  }
  if (!plugins.empty()) entry["plugins"] = std::move(plugins);
  return entry_text(entry);
}

std::optional<std::pair<double, double>> input_range(const Model& model) {
  const std::optional<std::string> text = model.find_metadata(interface_key);
  if (!text) return std::nullopt;
  const Json entry = parse_entry(interface_key, *text);
  const auto number = [&](const char* path, float by_default) {
    const Json::json_pointer at(path);
    return entry.contains(at) && entry[at].is_number() ? entry[at].get<float>() : by_default;
  };
  const float mean = number("/preprocessing/mean/0", 0);
  const float deviation = number("/preprocessing/deviation/0", 255);
  return std::pair(-mean / deviation, (255 - mean) / deviation);
}

}  // namespace opgraft::graph
