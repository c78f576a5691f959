// Builds and runs TensorRT engines. TensorRT is loaded when first used; its absence is an Error that says what to
// install.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "opgraft/cuda.hpp"
#include "opgraft/detector_info.hpp"
#include "opgraft/tensor.hpp"

namespace opgraft {

struct LoweringReport;
struct Model;

/// The version of the TensorRT that this process uses, such as "10.16.1".
std::string tensorrt_version();

/// The shapes that an input may take or, element by element, its values. Kernels are chosen for `opt`.
struct ShapeRange {
  Dims min;
  Dims opt;
  Dims max;

  bool operator==(const ShapeRange&) const = default;
};

/// An optimization profile: ranges by input name.
using Profile = std::map<std::string, ShapeRange, std::less<>>;

/// Reads specifications such as "images=1x3x640x640:4x3x640x640:8x3x640x640", or "images=4x3x640x640" for one shape.
/// Naming an input again starts another profile.
std::vector<Profile> parse_profiles(std::span<const std::string> specifications);

/// Ranges of values by input name, for the inputs whose values decide a shape, as a Reshape's second input does.
using ValueRanges = std::map<std::string, ShapeRange, std::less<>>;

/// Reads specifications such as "size=-1x2:-1x4:-1x8", or "size=-1x4" for one value of each element.
ValueRanges parse_value_ranges(std::span<const std::string> specifications);

/// How far a build has come.
struct BuildProgress {
  std::string phase;
  /// Steps of the whole build. The total is 0 while it is unknown.
  std::size_t done = 0;
  std::size_t total = 0;

  double fraction() const { return total == 0 ? 0 : static_cast<double>(done) / static_cast<double>(total); }
};

/// How build_engine() builds.
struct BuildOptions {
  /// Computes in half precision, except for norms' statistics, large reductions and coordinates.
  bool fp16 = false;
  /// Lets TensorRT 8 and 10 choose int8 for the tensors named here, each with the magnitude that 127 stands for.
  /// A model with QuantizeLinear nodes needs none of this.
  std::map<std::string, float, std::less<>> int8_ranges;
  /// An input that is left out must have a fixed shape, or only a dynamic batch, which then ranges from 1 to 8.
  std::vector<Profile> profiles;
  /// For every profile. A range is ignored if its input decides no shape.
  ValueRanges value_ranges;
  /// An input that decides a shape and has no range takes exactly the values that it has here.
  Tensors sample_inputs;
  /// Operator or plugin libraries to load beside the built-in one.
  std::vector<std::filesystem::path> plugins;
  /// Read if it exists, and written back with the new timings.
  std::filesystem::path timing_cache;
  /// Leaves NMS nodes to NVIDIA's plugins, so that the engine runs without opgraft.
  bool stock_plugins = false;
  /// Lets TensorRT 8 and 10 use cuBLAS and cuDNN, which some hand-written plugins and unusual layers need.
  /// That costs start-up time and device memory.
  bool cublas_and_cudnn = false;
  /// Called from the builder's threads, one at a time. An exception cancels the build where TensorRT allows that.
  std::function<void(const BuildProgress&)> progress;
  /// Told what lowering changed, before TensorRT starts on the model.
  std::function<void(const LoweringReport&)> on_lowered;
  /// Whether a build from file to file ends as compare_engine() does, with seeded inputs.
  bool compare = true;
  /// The GPU to build on, and for; by default the calling thread's.
  std::optional<int> device = {};
  /// Replaces exported deformable attention with one operator, once the two agree on seeded inputs.
  bool fuse_attention = true;
};

/// Returns a plain TensorRT plan. A converted detector's names and pre-processing travel inside it.
std::vector<std::byte> build_engine(const Model& model, const BuildOptions& options = {});
/// From file to file. `engine` appears only when it is complete and, unless `compare` is off, agrees with ONNX Runtime.
/// If that cannot run the model, a warning says so.
void build_engine(const std::filesystem::path& model, const std::filesystem::path& engine,
                  const BuildOptions& options = {});

/// The shell command that times an engine in NVIDIA's trtexec, with the libraries and shapes that it was built with.
std::string trtexec_command(const std::filesystem::path& engine, const BuildOptions& options = {});

/// Whether a file starts as a TensorRT plan does. Needs no TensorRT.
bool is_engine(const std::filesystem::path& path);

/// How an Engine is loaded.
struct EngineOptions {
  /// Operator or plugin libraries to load beside the built-in one.
  std::vector<std::filesystem::path> plugins;
  /// The GPU to load it on; by default the calling thread's.
  std::optional<int> device = {};
};

/// A loaded plan. Copies share it, and any thread may use it, whatever that thread's GPU.
/// An engine is code: load only those you trust.
class Engine {
 public:
  explicit Engine(const std::filesystem::path& path, const EngineOptions& options = {});
  explicit Engine(std::span<const std::byte> plan, const EngineOptions& options = {});

  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;
  /// At least one, and each has a range for every input, fixed or not.
  const std::vector<Profile>& profiles() const;
  /// For each profile, the ranges of the inputs whose values decide a shape.
  const std::vector<ValueRanges>& value_ranges() const;
  /// Nothing unless the engine was built from a converted detector.
  const std::optional<DetectorInfo>& detector_info() const;
  /// Its GPU, which streams and memory for its contexts must be on.
  int device() const;

 private:
  friend class ExecutionContext;
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

/// One run of an engine at a time, with its own scratch memory. Make one for each thread; it keeps the engine alive.
class ExecutionContext {
 public:
  explicit ExecutionContext(const Engine& engine, std::size_t profile = 0);
  ExecutionContext(ExecutionContext&&) noexcept;
  ExecutionContext& operator=(ExecutionContext&&) noexcept;
  ~ExecutionContext();

  /// From host tensors to host tensors. Shapes that come twice in a row are replayed as a CUDA graph from then on.
  /// An int64 or float64 tensor serves for an input that TensorRT has narrowed to 32 bits, if its values fit.
  /// This replaces any earlier set_shape() and bind().
  Tensors run(const Tensors& inputs);

  // For data that is already on the GPU: set each dynamic input's shape, bind every input and output, and enqueue.

  /// An Error if the shape is outside the profile.
  void set_shape(std::string_view input, const Dims& dims);
  /// An input's shape, or the output's that follows from the inputs'.
  Dims shape(std::string_view tensor) const;
  /// `data` is device memory, aligned to 256 bytes. An input whose values decide a shape is in pinned host memory
  /// instead, and must be filled and bound before shape() can tell an output's.
  void bind(std::string_view tensor, void* data);
  /// Does not wait. After one ordinary call at the current shapes, a cuda::Graph can record this.
  void enqueue(cuda::StreamHandle stream);

  /// Given the name of one of TensorRT's layers, and the time that it took.
  using LayerReport = std::function<void(std::string_view layer, float milliseconds)>;
  /// From now on each run waits for the GPU, reports each layer, and cannot be recorded. `report` must not throw.
  void profile(LayerReport report);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace opgraft
