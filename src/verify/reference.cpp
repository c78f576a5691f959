#include "verify/reference.hpp"

#include <memory>

#include "opgraft/session.hpp"

namespace opgraft::verify {

Runnable open_reference(const Model& model, const PluginPaths& plugins) {
  SessionOptions options;
  options.plugins = plugins;
  options.optimize = false;
  return [session = std::make_shared<Session>(model, options)](const Tensors& inputs) { return session->run(inputs); };
}

}  // namespace opgraft::verify
