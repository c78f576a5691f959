// Serves models with NVIDIA's Triton Inference Server.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "opgraft/convert.hpp"
#include "opgraft/session.hpp"

namespace opgraft {

/// How Triton names a model and schedules its requests.
struct TritonModelOptions {
  /// By default the file's name without its extension.
  std::string name;
  /// The most items in one run; 0 turns batching off. By default it is 8, or what an engine's profiles allow, for a
  /// model whose graph shows that the rows of a batch cannot affect each other, and 0 for any other.
  std::optional<int> max_batch;
  /// How long a request may wait for others to join its batch.
  std::chrono::microseconds queue_delay{100};
  /// How many batches may run at once.
  int instances = 1;
  /// Your word that the rows are independent, where the graph cannot show it. If they are not, clients get answers that
  /// depend on each other's data.
  bool independent_rows = false;
};

/// What write_triton_repository() writes.
struct TritonRepositoryOptions {
  TritonModelOptions model;
  /// Operator libraries to copy beside the built-in one.
  std::vector<std::filesystem::path> plugins;
  /// Keeps an ONNX model off the server's GPUs.
  bool cpu = false;
  /// Class names, one per line, for the first output. A converted detector brings its own.
  std::filesystem::path labels;
  /// Where the server will see the repository, if not where it is written: its mount point in a container.
  std::filesystem::path mounted_at;
  /// Replaces a model of the same name. Its other versions, and files that were put beside it, stay.
  bool overwrite = false;
  /// The one GPU of the server to run on, and to open an engine on here; by default the server uses each.
  std::optional<int> device = {};
};

/// Adds a model to a Triton model repository, which is created if need be: an engine for the tensorrt backend, anything
/// else for the onnxruntime backend. Returns the shell command that starts the server.
std::string write_triton_repository(const std::filesystem::path& model, const std::filesystem::path& repository,
                                    const TritonRepositoryOptions& options = {});

/// What clients send.
enum class ServedInput : std::uint8_t {
  automatic,  ///< Images if the model is a detector, otherwise tensors.
  images,     ///< Image files, answered with detections in source pixels.
  tensors,    ///< The model's own inputs, answered with its own outputs.
};

/// What a Server serves, and where.
struct ServerOptions {
  TritonModelOptions model;
  ServedInput input = ServedInput::automatic;
  /// For a detector that is converted on the fly.
  ConvertOptions convert;
  SessionOptions session;
  std::string host = "127.0.0.1";
  /// HTTP is served here, gRPC on the next port and metrics on the one after.
  int port = 8000;
  /// Called once, when HTTP and gRPC accept requests.
  std::function<void()> on_ready;
  /// Receives Triton's warnings and errors once it is ready, or its whole log if `verbose` is set.
  std::function<void(std::string_view line)> on_log;
  bool verbose = false;
};

/// One model in a Triton process, which is found in the nvidia-pytriton package or through OPGRAFT_TRITON.
class Server {
 public:
  /// Prepares the model, without starting anything.
  explicit Server(const std::filesystem::path& model, ServerOptions options = {});
  Server(Server&&) noexcept;
  Server& operator=(Server&&) noexcept;
  ~Server();

  /// The name that clients ask for.
  [[nodiscard]] const std::string& model_name() const;
  /// Never ServedInput::automatic.
  [[nodiscard]] ServedInput input() const;
  /// The most items that requests are joined into; 0 if they never are.
  [[nodiscard]] int max_batch() const;
  /// Sentences that say why it takes tensors rather than images, and why requests run alone, where that is so.
  [[nodiscard]] const std::vector<std::string>& notes() const;

  /// Serves until stop(), and starts Triton again if it crashes. An Error says why Triton could not start.
  void run();
  /// Gives the requests in flight 7 seconds, then makes run() return. Safe from any thread and in a signal handler.
  void stop() noexcept;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace opgraft
