#include "runtime/tensorrt/support.hpp"

#include <mutex>

#include "opgraft/cuda.hpp"
#include "runtime/tensorrt/log.hpp"
#include "runtime/tensorrt/network.hpp"

namespace opgraft::trt {
namespace {

struct IdleParser {
  OwnedHandle builder = TensorRt::get().create_builder();
  Network network{TensorRt::get(), builder};
};

}  // namespace

bool has_plugin(const std::string& name, const std::string& version, const std::string& name_space,
                std::span<const std::filesystem::path> plugins) {
  const TensorRt& tensorrt = TensorRt::get();
  tensorrt.load_plugins(plugins);
  const LogScope quiet;
  return tensorrt.registry().find(name.c_str(), version.c_str(), name_space.c_str()) != nullptr;
}

std::optional<bool> parser_supports(const std::string& op_type) {
  if (!TensorRt::get().has_builder() || !cuda::available()) return std::nullopt;
  // A builder takes seconds to start, so this one is kept. It is not destroyed, since CUDA may end first.
  static const auto* const parser = new IdleParser;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  return parser->network.imports(op_type);
}

}  // namespace opgraft::trt
