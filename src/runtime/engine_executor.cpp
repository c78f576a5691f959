#include <algorithm>
#include <map>
#include <mutex>

#include "base/fail.hpp"
#include "runtime/executor.hpp"
#include "runtime/tensorrt/profiles.hpp"

namespace opgraft::runtime {
namespace {

bool admits(const Engine& engine, std::size_t profile, const Tensors& feeds) {
  const auto has_shape = [&](const auto& entry) { return trt::is_within(entry.second, feeds.at(entry.first).dims()); };
  const auto has_values = [&](const auto& entry) {
    const Tensor& feed = feeds.at(entry.first);
    return trt::is_within(entry.second, feed.to_vector<std::int64_t>());
  };
  return std::ranges::all_of(engine.profiles()[profile], has_shape) &&
         std::ranges::all_of(engine.value_ranges()[profile], has_values);
}

class TensorRtExecutor : public Executor {
 public:
  explicit TensorRtExecutor(const Engine& engine) : engine_(engine) {
    inputs = engine.inputs();
    outputs = engine.outputs();
  }

  Tensors run(const Tensors& feeds) override {
    std::size_t profile = 0;
    while (profile < engine_.profiles().size() && !admits(engine_, profile, feeds)) ++profile;
    // If no profile admits the inputs, the first one's context says why.
    if (profile == engine_.profiles().size()) profile = 0;
    const std::scoped_lock lock(mutex_);
    return contexts_.try_emplace(profile, engine_, profile).first->second.run(feeds);
  }

 private:
  Engine engine_;
  std::mutex mutex_;
  std::map<std::size_t, ExecutionContext> contexts_;
};

}  // namespace

std::unique_ptr<Executor> tensorrt_executor(const Engine& engine) { return std::make_unique<TensorRtExecutor>(engine); }

Engine open_engine(const std::filesystem::path& path, const SessionOptions& options) {
  if (const Runtime asked = options.runtime.value_or(Runtime::tensorrt); asked != Runtime::tensorrt) {
    fail("{} is a TensorRT engine, which the {} runtime cannot run; give it the ONNX model", path.string(),
         to_string(asked));
  }
  return Engine(path, {.plugins = options.plugins, .device = options.device});
}

Engine open_engine(const Model& model, const SessionOptions& options) {
  BuildOptions build = options.build;
  build.plugins.insert(build.plugins.end(), options.plugins.begin(), options.plugins.end());
  if (options.device) build.device = options.device;
  return Engine(build_engine(model, build), {.plugins = build.plugins, .device = build.device});
}

}  // namespace opgraft::runtime
