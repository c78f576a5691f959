// What a Session needs from a runtime.
#pragma once

#include <memory>
#include <vector>

#include "opgraft/session.hpp"

namespace opgraft::runtime {

class Executor {
 public:
  virtual ~Executor() = default;

  /// `feeds` have been checked against `inputs`. Threads may call this at once.
  virtual Tensors run(const Tensors& feeds) = 0;

  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
};

std::unique_ptr<Executor> onnxruntime_executor(const Model& model, const SessionOptions& options);
std::unique_ptr<Executor> tensorrt_executor(const Engine& engine);

/// Refuses a GPU for a model that would run on the CPU, and one that is not there. The model is no engine.
void check_device(const SessionOptions& options);

/// Loads an engine file, unless `options` ask for another runtime.
Engine open_engine(const std::filesystem::path& path, const SessionOptions& options);
/// Builds and loads an engine.
Engine open_engine(const Model& model, const SessionOptions& options);

}  // namespace opgraft::runtime
