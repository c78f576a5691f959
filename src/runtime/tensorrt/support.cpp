#include "runtime/tensorrt/support.hpp"

#include "runtime/tensorrt/library.hpp"
#include "runtime/tensorrt/log.hpp"

namespace opgraft::trt {

std::function<bool(const Node&)> plugin_finder(const PluginPaths& plugins) {
  return [plugins](const Node& node) {
    const TensorRt& tensorrt = TensorRt::get();
    tensorrt.load_plugins(plugins);
    const std::string version = node.get<std::string>("plugin_version").value_or("1");
    const std::string name_space = node.get<std::string>("plugin_namespace").value_or("");
    const LogScope quiet;
    return tensorrt.registry().find(node.op_type.c_str(), version.c_str(), name_space.c_str()) != nullptr;
  };
}

}  // namespace opgraft::trt
