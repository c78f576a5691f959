#include <algorithm>
#include <map>
#include <mutex>

#include "base/fail.hpp"
#include "runtime/executor.hpp"

namespace opgraft::runtime {
namespace {

bool admits(const Profile& profile, const Tensors& feeds) {
  return std::ranges::all_of(profile, [&](const auto& entry) {
    const auto& [name, range] = entry;
    const Dims& dims = feeds.at(name).dims();
    return std::ranges::equal(range.min, dims, std::less_equal()) &&
           std::ranges::equal(dims, range.max, std::less_equal());
  });
}

class TensorRtExecutor : public Executor {
 public:
  explicit TensorRtExecutor(const Engine& engine) : engine_(engine) {
    inputs = engine.inputs();
    outputs = engine.outputs();
  }

  Tensors run(const Tensors& feeds) override {
    // If no profile admits the shapes, the first one's context says why.
    const std::vector<Profile>& profiles = engine_.profiles();
    const auto found = std::ranges::find_if(profiles, [&](const Profile& each) { return admits(each, feeds); });
    const std::size_t profile = found == profiles.end() ? 0 : found - profiles.begin();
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
  return Engine(path, {.plugins = options.plugins});
}

Engine open_engine(const Model& model, const SessionOptions& options) {
  BuildOptions build = options.build;
  build.plugins.insert(build.plugins.end(), options.plugins.begin(), options.plugins.end());
  return Engine(build_engine(model, build), {.plugins = build.plugins});
}

}  // namespace opgraft::runtime
