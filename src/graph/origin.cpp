#include "graph/origin.hpp"

#include "base/text.hpp"
#include "graph/onnx/tools.hpp"

namespace opgraft::graph {
namespace {

/// The default exporter lists each module from the outermost in, and then the call: "['', 'a', 'a.b', 'relu']".
std::string module_in_scopes(std::string_view scopes) {
  const std::vector<std::string_view> pieces = split(scopes, '\'');
  return pieces.size() >= 5 ? std::string(pieces[pieces.size() - 4]) : "";
}

/// The TorchScript exporter names a node "/a/b/b.0/Conv": the child of a container repeats the container's name.
std::string module_in_name(std::string_view name) {
  if (!name.starts_with('/')) return {};
  std::vector<std::string_view> scopes = split(name.substr(1), '/');
  scopes.pop_back();
  std::string module;
  for (std::size_t i = 0; i < scopes.size(); ++i) {
    if (i + 1 < scopes.size() && scopes[i + 1].starts_with(std::string(scopes[i]) + '.')) continue;
    module.append(module.empty() ? "" : ".").append(scopes[i]);
  }
  return module;
}

}  // namespace

std::string module_of(const Node& node) {
  const std::string scopes = node_metadata(node, "pkg.torch.onnx.name_scopes");
  return scopes.empty() ? module_in_name(node.name) : module_in_scopes(scopes);
}

std::string_view without_call_number(std::string_view name) {
  const std::size_t mark = name.find_last_not_of("0123456789");
  return mark != std::string_view::npos && mark + 1 < name.size() && name[mark] == '_' ? name.substr(0, mark) : "";
}

ValueInfo without_invented_extents(ValueInfo info) {
  if (!info.shape) return info;
  for (Dimension& extent : *info.shape) {
    if (without_call_number(extent.name).ends_with("_dim")) extent = Dimension();
  }
  return info;
}

}  // namespace opgraft::graph
