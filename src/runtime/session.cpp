#include "opgraft/session.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/fail.hpp"
#include "opgraft/graph.hpp"
#include "runtime/cuda/device_scope.hpp"
#include "runtime/executor.hpp"
#include "runtime/tensorrt/narrowing.hpp"

namespace opgraft {
namespace {

bool fits(const Dims& declared, const Dims& given) {
  // ONNX Runtime reports an unknown rank as rank 0, so it alone can judge those inputs.
  return declared.empty() ||
         std::ranges::equal(declared, given, [](auto wanted, auto extent) { return wanted < 0 || wanted == extent; });
}

void check_feeds(const std::vector<TensorInfo>& inputs, const Tensors& feeds, Runtime runtime) {
  for (const auto& [name, tensor] : feeds) {
    if (std::ranges::count(inputs, name, &TensorInfo::name) != 0) continue;
    std::vector<std::string> names;
    for (const TensorInfo& input : inputs) names.push_back(input.name);
    fail("the model has no input '{}'; its inputs are: {}", name, fmt::join(names, ", "));
  }
  for (const auto& [name, type, dims] : inputs) {
    const auto feed = feeds.find(name);
    if (feed == feeds.end()) fail("the input '{}' is missing; it takes {} {}", name, to_string(type), to_string(dims));
    const Tensor& given = feed->second;
    const bool narrowed = runtime == Runtime::tensorrt && trt::narrows_to(given.type(), type);
    if ((given.type() != type && !narrowed) || !fits(dims, given.dims())) {
      fail("the input '{}' takes {} {}, not {} {}", name, to_string(type), to_string(dims), to_string(given.type()),
           to_string(given.dims()));
    }
  }
}

}  // namespace

std::string to_string(Runtime runtime) {
  if (runtime == Runtime::tensorrt) return "tensorrt";
  return runtime == Runtime::cuda ? "cuda" : "cpu";
}

Runtime parse_runtime(std::string_view name) {
  for (const Runtime runtime : {Runtime::cpu, Runtime::cuda, Runtime::tensorrt}) {
    if (name == to_string(runtime)) return runtime;
  }
  fail("unknown runtime '{}'; expected cpu, cuda or tensorrt", name);
}

void runtime::check_device(const SessionOptions& options) {
  if (!options.device) return;
  if (options.runtime.value_or(Runtime::cpu) == Runtime::cpu) {
    fail("--device names a GPU, but the model would run on the CPU: choose the runtime tensorrt or cuda");
  }
  cuda::require_device(*options.device);
}

struct Session::Impl {
  ~Impl() { home.enter_for_good(); }

  /// For ONNX Runtime, which would leave its caller on its own GPU. An engine has its own.
  cuda::Home home;
  Runtime runtime = Runtime::cpu;
  std::unique_ptr<runtime::Executor> executor;
};

Session::Session(const std::filesystem::path& model, const SessionOptions& options) {
  if (is_engine(model)) {
    impl_ = std::make_unique<Impl>();
    impl_->runtime = Runtime::tensorrt;
    impl_->executor = runtime::tensorrt_executor(runtime::open_engine(model, options));
  } else {
    // Through our own reader, so that its limits and its rules for external data hold for every runtime.
    *this = Session(Model::load(model), options);
  }
}

Session::Session(const Model& model, const SessionOptions& options) : impl_(std::make_unique<Impl>()) {
  runtime::check_device(options);
  const cuda::DeviceScope scope(options.device);
  impl_->runtime = options.runtime.value_or(Runtime::cpu);
  impl_->executor = impl_->runtime == Runtime::tensorrt
                        ? runtime::tensorrt_executor(runtime::open_engine(model, options))
                        : runtime::onnxruntime_executor(model, options);
  if (impl_->runtime == Runtime::cuda) impl_->home.device = cuda::current_device().index;
}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

Runtime Session::runtime() const { return impl_->runtime; }
const std::vector<TensorInfo>& Session::inputs() const { return impl_->executor->inputs; }
const std::vector<TensorInfo>& Session::outputs() const { return impl_->executor->outputs; }

Tensors Session::run(const Tensors& inputs) const {
  check_feeds(impl_->executor->inputs, inputs, impl_->runtime);
  const cuda::DeviceScope scope = impl_->home.enter();
  return impl_->executor->run(inputs);
}

}  // namespace opgraft
