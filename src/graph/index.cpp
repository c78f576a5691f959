#include <unordered_map>

#include "graph/facts.hpp"
#include "graph/names.hpp"
#include "opgraft/graph.hpp"

namespace opgraft {

struct GraphIndex::Entries {
  struct Entry {
    bool defined = false;
    bool is_output = false;
    const Node* producer = nullptr;
    std::vector<const Node*> consumers;
    std::optional<Constant> constant;
    ValueInfo info;
  };

  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard library's name
  };

  Entry& operator[](std::string_view name) {
    const auto found = by_name.find(name);
    return found != by_name.end() ? found->second : by_name[std::string(name)];
  }

  const Entry& at(std::string_view name) const {
    static const Entry absent;
    const auto found = by_name.find(name);
    return found != by_name.end() ? found->second : absent;
  }

  void define_constant(const std::string& name, const Constant& value) {
    Entry& entry = (*this)[name];
    entry.constant = value;
    entry.info = graph::info_of(name, value.type(), value.dims());
  }

  void add(const Node& node) {
    for (const std::string_view name : graph::reads_of(node)) (*this)[name].consumers.push_back(&node);
    for (const std::string& name : node.outputs) {
      if (name.empty()) continue;
      Entry& entry = (*this)[name];
      entry.defined = true;
      entry.producer = &node;
      entry.info.name = name;
    }
    if (node.outputs.size() != 1) return;
    const auto value = node.is("Identity") ? at(node.input(0)).constant : graph::constant_of(node);
    if (value) define_constant(node.outputs.front(), *value);
  }

  std::unordered_map<std::string, Entry, Hash, std::equal_to<>> by_name;
};

GraphIndex::GraphIndex(const Graph& graph) {
  auto built = std::make_shared<Entries>();
  Entries& entries = *built;
  entries.by_name.reserve(graph.nodes.size() + graph.initializers.size());
  for (const auto* list : {&graph.values, &graph.outputs, &graph.inputs}) {
    for (const ValueInfo& value : *list) {
      ValueInfo& info = entries[value.name].info;
      if (info.type == DataType::undefined || value.shape) info = value;
    }
  }
  for (const ValueInfo& output : graph.outputs) entries[output.name].is_output = true;
  for (const std::string_view name : graph::sources_of(graph)) entries[name].defined = true;
  for (const Initializer& initializer : graph.initializers) {
    entries.define_constant(initializer.name, initializer.value);
  }
  for (const Node& node : graph.nodes) entries.add(node);
  entries_ = std::move(built);
}

bool GraphIndex::defines(std::string_view value) const { return entries_->at(value).defined; }
bool GraphIndex::is_output(std::string_view value) const { return entries_->at(value).is_output; }
const Node* GraphIndex::producer(std::string_view value) const { return entries_->at(value).producer; }
std::span<const Node* const> GraphIndex::consumers(std::string_view value) const {
  return entries_->at(value).consumers;
}
const ValueInfo& GraphIndex::info(std::string_view value) const { return entries_->at(value).info; }

const Constant* GraphIndex::constant(std::string_view value) const {
  const auto& constant = entries_->at(value).constant;
  return constant ? &*constant : nullptr;
}

}  // namespace opgraft
