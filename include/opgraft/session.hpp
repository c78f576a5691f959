// Runs any model on host tensors, through ONNX Runtime or TensorRT.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "opgraft/engine.hpp"
#include "opgraft/tensor.hpp"

namespace opgraft {

enum class Runtime {
  cpu,       ///< ONNX Runtime's CPU provider.
  cuda,      ///< ONNX Runtime's CUDA provider.
  tensorrt,  ///< A TensorRT engine, which is built first if the model is not one.
};

/// The name that `--runtime` takes.
std::string to_string(Runtime runtime);
/// The inverse of to_string(); an unknown name is an Error.
Runtime parse_runtime(std::string_view name);

/// Where and how a Session runs its model.
struct SessionOptions {
  /// By default an engine runs in TensorRT and everything else on the CPU.
  std::optional<Runtime> runtime;
  /// Operator libraries to load beside the built-in one.
  std::vector<std::filesystem::path> plugins;
  /// Threads that ONNX Runtime gives one run; 0 is one per core.
  int threads = 0;
  /// Whether ONNX Runtime may fuse and fold nodes.
  bool optimize = true;
  /// For an engine that has to be built first.
  BuildOptions build;
  /// The GPU; by default the calling thread's. It is an Error to name one for the CPU.
  std::optional<int> device = {};
};

/// A model that is ready to run. Several threads may call run() at once.
class Session {
 public:
  /// Opens an ONNX model or a TensorRT engine.
  explicit Session(const std::filesystem::path& model, const SessionOptions& options = {});
  explicit Session(const Model& model, const SessionOptions& options = {});
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  Runtime runtime() const;
  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;

  /// Computes every output. A missing or unknown input, or one of another type or shape, is an Error that names it.
  Tensors run(const Tensors& inputs) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace opgraft
