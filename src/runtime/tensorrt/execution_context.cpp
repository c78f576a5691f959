#include <fmt/ranges.h>

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "runtime/tensorrt/loaded_plan.hpp"
#include "runtime/tensorrt/log.hpp"
#include "runtime/tensorrt/narrowing.hpp"
#include "runtime/tensorrt/profiles.hpp"
#include "runtime/tensorrt/staging.hpp"
#include "tensorrt/abi/runtime.hpp"

namespace opgraft {
namespace {

namespace context_method = trt::context_method;

const TensorInfo* find_tensor(const std::vector<TensorInfo>& tensors, std::string_view name) {
  const auto found = std::find_if(tensors.begin(), tensors.end(), [&](const auto& each) { return each.name == name; });
  return found != tensors.end() ? &*found : nullptr;
}

[[noreturn]] void refuse_name(std::string_view name, std::string_view role, const std::vector<TensorInfo>& tensors) {
  std::vector<std::string> names;
  for (const TensorInfo& tensor : tensors) names.push_back(printable(tensor.name));
  fail("the engine has no {} '{}'; it has {}", role, printable(name), fmt::join(names, ", "));
}

std::string describe_range(const ShapeRange& range, std::string (*spell)(const Dims&)) {
  return range.min == range.max ? spell(range.min) : spell(range.min) + " to " + spell(range.max);
}

/// to_string() would show a negative value as an unknown extent.
std::string spell_values(const Dims& values) { return fmt::format("[{}]", fmt::join(values, ",")); }

/// Whether the engine's shapes stay as they are when this input takes this value.
bool keeps_shapes(const trt::Staging& input, const Tensor& value) {
  return input.tensor.dims == value.dims() &&
         (!input.stays_on_host || std::equal(value.bytes().begin(), value.bytes().end(), input.host.data()));
}

bool is_known(const Dims& dims) {
  return std::all_of(dims.begin(), dims.end(), [](std::int64_t extent) { return extent >= 0; });
}

template <trt::Major M>
class LayerReporter final : public trt::Profiler<M> {
 public:
  explicit LayerReporter(const ExecutionContext::LayerReport& report) : report_(&report) {}

  void layer_ran(const char* layer, float milliseconds) noexcept override {
    if (*report_) (*report_)(layer, milliseconds);
  }

 private:
  const ExecutionContext::LayerReport* report_;
};

}  // namespace

struct ExecutionContext::Impl {
  /// How run() will execute next. TensorRT must run once at new shapes before it can be recorded.
  enum class Next { rebind, run, record, replay, run_always };

  Impl(const Engine& engine, std::size_t profile) : lease(engine.impl_, profile) {
    for (const TensorInfo& input : engine.inputs()) inputs.push_back({input, is_on_host(input.name)});
    for (const TensorInfo& output : engine.outputs()) outputs.push_back({output, is_on_host(output.name)});
    home.device = engine.device();
  }
  ~Impl() { home.enter_for_good(); }

  cuda::Home home;

  bool is_on_host(std::string_view name) const { return lease.engine().host_tensors.contains(name); }

  const TensorInfo& tensor(std::string_view name) const {
    if (const TensorInfo* input = find_tensor(lease.engine().inputs, name)) return *input;
    if (const TensorInfo* output = find_tensor(lease.engine().outputs, name)) return *output;
    std::vector<TensorInfo> all = lease.engine().inputs;
    all.insert(all.end(), lease.engine().outputs.begin(), lease.engine().outputs.end());
    refuse_name(name, "tensor", all);
  }

  void set_shape(std::string_view input, const Dims& dims) {
    const auto found = lease.profile().find(input);
    if (found == lease.profile().end()) refuse_name(input, "input", lease.engine().inputs);
    const ShapeRange& range = found->second;
    if (!trt::is_within(range, dims)) {
      fail("the input '{}' has the shape {}, but the engine takes {}", printable(input), to_string(dims),
           describe_range(range, to_string));
    }
    // An input that decides a shape has a fixed one itself.
    if (is_on_host(input) && is_known(tensor(input).dims)) return;
    const trt::LogScope log;
    if (!trt::set_input_shape(lease.context(), found->first.c_str(), dims)) {
      fail("TensorRT refuses the shape {} for the input '{}': {}", to_string(dims), printable(input), log.error());
    }
  }

  void check_values(const std::string& input, const Tensor& given) const {
    const auto found = lease.value_ranges().find(input);
    if (found == lease.value_ranges().end()) return;
    const Dims values = given.to_vector<std::int64_t>();
    if (trt::is_within(found->second, values)) return;
    fail("the input '{}' holds {}, but the engine takes {}: build it with a wider --values", printable(input),
         spell_values(values), describe_range(found->second, spell_values));
  }

  Dims shape(std::string_view name) const {
    const trt::LogScope log;
    const std::optional<Dims> dims = lease.context().call(context_method::shape, tensor(name).name.c_str());
    if (!dims) fail("the input shapes give '{}' no shape: {}", printable(name), log.error());
    return *dims;
  }

  void bind(std::string_view name, void* data) {
    const std::string& known = tensor(name).name;
    const trt::LogScope log;
    if (!lease.context().call(context_method::set_address, known.c_str(), data)) {
      fail("TensorRT refuses the address of '{}': {}", printable(name), log.error());
    }
  }

  void enqueue(cuda::StreamHandle on) const {
    const trt::LogScope log;
    // TensorRT 8 reports success although a plugin has failed.
    if (!lease.context().call(context_method::enqueue, on) || log.has_errors()) {
      fail("TensorRT cannot run the engine: {}", log.error());
    }
  }

  /// In the engine's order and types.
  std::vector<Tensor> arrange(const Tensors& given) const {
    for (const auto& [name, value] : given) {
      if (find_tensor(lease.engine().inputs, name) == nullptr) refuse_name(name, "input", lease.engine().inputs);
    }
    std::vector<Tensor> arranged;
    for (const TensorInfo& input : lease.engine().inputs) {
      const auto found = given.find(input.name);
      if (found == given.end()) fail("the input '{}' is missing", printable(input.name));
      arranged.push_back(trt::as_input(input, found->second));
    }
    return arranged;
  }

  /// TensorRT may read `contents` as soon as it has their address.
  void stage(trt::Staging& staging, Dims dims, std::span<const std::byte> contents = {}) {
    staging.tensor.dims = std::move(dims);
    staging.reserve(is_known(staging.tensor.dims) ? staging.bytes() : 0);
    if (staging.stays_on_host) std::ranges::copy(contents, staging.host.data());
    bind(staging.tensor.name, staging.address());
  }

  void allocate_late(trt::Staging& output) const {
    if (output.allocator) return;
    output.allocator = trt::visit(lease.context().major(), [&]<trt::Major M>() -> std::shared_ptr<void> {
      return std::make_shared<trt::StagingAllocator<M>>(output);
    });
    lease.context().call(context_method::set_output_allocator, output.tensor.name.c_str(), output.allocator.get());
  }

  void rebind(const std::vector<Tensor>& values) {
    next = Next::rebind;
    graph.reset();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      set_shape(inputs[i].tensor.name, values[i].dims());
      check_values(inputs[i].tensor.name, values[i]);
      stage(inputs[i], values[i].dims(), values[i].bytes());
    }
    bool data_dependent = false;
    for (trt::Staging& output : outputs) {
      stage(output, shape(output.tensor.name));
      if (!is_known(output.tensor.dims)) allocate_late(output);
      data_dependent = data_dependent || output.allocator;
    }
    next = data_dependent || profiler ? Next::run_always : Next::run;
  }

  void enqueue_with_copies() const {
    for (const trt::Staging& input : inputs) {
      if (!input.stays_on_host) cuda::copy(input.device.data(), input.host.data(), input.bytes(), stream.get());
    }
    enqueue(stream.get());
    for (const trt::Staging& output : outputs) {
      // Such an output's shape arrives by the time the stream has finished.
      if (output.allocator) stream.synchronize();
      if (!output.stays_on_host) cuda::copy(output.host.data(), output.device.data(), output.bytes(), stream.get());
    }
  }

  /// Loops, conditions and data-dependent shapes synchronize, so an engine with them cannot be recorded.
  void try_to_record() {
    try {
      graph.emplace(stream.get(), [&] { enqueue_with_copies(); });
      next = Next::replay;
    } catch (const Error&) {
      next = Next::run_always;
    }
  }

  Tensors run(const Tensors& given) {
    if (const std::string& name = lease.engine().unusual_tensor; !name.empty()) {
      fail("the engine's '{}' is not a plain tensor, so it needs bind()", printable(name));
    }
    const std::vector<Tensor> values = arrange(given);
    if (next == Next::rebind || !std::ranges::equal(inputs, values, keeps_shapes)) rebind(values);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      std::copy(values[i].bytes().begin(), values[i].bytes().end(), inputs[i].host.data());
    }

    if (next == Next::record) try_to_record();
    if (next == Next::replay) {
      graph->launch(stream.get());
    } else {
      enqueue_with_copies();
    }
    stream.synchronize();
    if (next == Next::run) next = Next::record;

    Tensors results;
    for (const trt::Staging& output : outputs) {
      results[output.tensor.name] =
          Tensor::copy_of(output.tensor.type, output.tensor.dims, {output.host.data(), output.bytes()});
    }
    return results;
  }

  // What run() uses. TensorRT's context points into it, and so is declared after it.
  cuda::Stream stream;
  std::vector<trt::Staging> inputs;
  std::vector<trt::Staging> outputs;
  LayerReport report_layer;
  std::shared_ptr<void> profiler;
  Engine::Impl::Lease lease;
  std::optional<cuda::Graph> graph;
  Next next = Next::rebind;
};

ExecutionContext::ExecutionContext(const Engine& engine, std::size_t profile) {
  const cuda::DeviceScope scope(engine.device());
  impl_ = std::make_unique<Impl>(engine, profile);
}
ExecutionContext::ExecutionContext(ExecutionContext&&) noexcept = default;
ExecutionContext& ExecutionContext::operator=(ExecutionContext&&) noexcept = default;
ExecutionContext::~ExecutionContext() = default;

Tensors ExecutionContext::run(const Tensors& inputs) {
  const cuda::DeviceScope scope = impl_->home.enter();
  return impl_->run(inputs);
}

void ExecutionContext::set_shape(std::string_view input, const Dims& dims) {
  impl_->next = Impl::Next::rebind;
  impl_->set_shape(input, dims);
}

Dims ExecutionContext::shape(std::string_view tensor) const { return impl_->shape(tensor); }

void ExecutionContext::bind(std::string_view tensor, void* data) {
  impl_->next = Impl::Next::rebind;
  impl_->bind(tensor, data);
}

void ExecutionContext::enqueue(cuda::StreamHandle stream) {
  const cuda::DeviceScope scope = impl_->home.enter();
  impl_->enqueue(stream);
}

void ExecutionContext::profile(LayerReport report) {
  impl_->report_layer = std::move(report);
  if (impl_->profiler) return;
  impl_->next = Impl::Next::rebind;
  const trt::Handle context = impl_->lease.context();
  impl_->profiler = trt::visit(context.major(), [&]<trt::Major M>() -> std::shared_ptr<void> {
    return std::make_shared<LayerReporter<M>>(impl_->report_layer);
  });
  context.call(context_method::set_profiler, impl_->profiler.get());
}

}  // namespace opgraft
