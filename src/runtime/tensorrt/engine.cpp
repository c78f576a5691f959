#include <algorithm>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "kit/op/instance.hpp"
#include "registry/find_operator.hpp"
#include "runtime/tensorrt/engine_file.hpp"
#include "runtime/tensorrt/label.hpp"
#include "runtime/tensorrt/library.hpp"
#include "runtime/tensorrt/loaded_plan.hpp"
#include "runtime/tensorrt/log.hpp"
#include "tensorrt/abi/plan.hpp"
#include "tensorrt/abi/runtime.hpp"

namespace opgraft {
namespace {

using trt::Handle;
namespace engine_method = trt::engine_method;

[[noreturn]] void refuse_version(std::string_view built_by, trt::Version ours) {
  fail("the engine was built by TensorRT {}, but this is TensorRT {}: build it again from the model", built_by,
       ours.text());
}

/// What can be told without a GPU. A plan without our label may be version-compatible, so TensorRT judges most.
void check_version(const trt::PlanHeader& header, const std::optional<trt::Label>& label, trt::Version ours) {
  if (label && label->tensorrt != ours.text()) refuse_version(label->tensorrt, ours);
  if (!header.version && ours >= trt::release_8_6) refuse_version("8.5 or older", ours);
  if (header.version && header.version->major > ours.major) refuse_version(header.version->text(), ours);
  if (header.version && ours < trt::release_8_6) refuse_version(header.version->text(), ours);
}

/// TensorRT 8 does not say which plugin it lacks, but an opgraft operator's saved state does.
[[noreturn]] void refuse_missing_plugin(std::string_view plan, std::span<const std::filesystem::path> plugins,
                                        std::string_view error) {
  const std::vector<OperatorLibrary> libraries = OperatorLibrary::builtin_and(plugins);
  for (const auto& [domain, name] : op::saved_names(plan)) {
    if (find_operator(libraries, domain, name)) continue;
    fail("the engine needs the operator {}::{}: name its library with --plugin", printable(domain), printable(name));
  }
  fail("the engine needs a library that --plugin did not name: {}", error);
}

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

bool is_dynamic(const TensorInfo& tensor) {
  return std::any_of(tensor.dims.begin(), tensor.dims.end(), [](std::int64_t extent) { return extent < 0; });
}

ShapeRange range_of(Handle engine, const TensorInfo& input, std::int32_t profile) {
  const auto bound = [&](trt::ProfileBound which) {
    if (!is_dynamic(input)) return input.dims;
    return engine.call(engine_method::profile_bound, input.name.c_str(), profile, which).value_or(input.dims);
  };
  return {bound(trt::ProfileBound::min), bound(trt::ProfileBound::opt), bound(trt::ProfileBound::max)};
}

std::optional<ShapeRange> values_of(Handle engine, const TensorInfo& input, std::int32_t profile) {
  if (is_dynamic(input)) return std::nullopt;
  const trt::LogScope quiet;
  const auto bound = [&](trt::ProfileBound which) {
    return trt::profile_values(engine, trt::TensorRt::get().version(), input.name.c_str(), element_count(input.dims),
                               profile, which);
  };
  const std::optional<Dims> min = bound(trt::ProfileBound::min);
  const std::optional<Dims> opt = bound(trt::ProfileBound::opt);
  const std::optional<Dims> max = bound(trt::ProfileBound::max);
  if (!min || !opt || !max) return std::nullopt;
  return ShapeRange{*min, *opt, *max};
}

}  // namespace

Engine::Impl::Impl(std::span<const std::byte> plan, const EngineOptions& options) : plugins_(options.plugins) {
  plan = plan.last(trt::plan_in(as_text(plan)).size());
  const std::optional<trt::PlanHeader> header = trt::PlanHeader::read(as_text(plan));
  if (!header) fail("this is not a TensorRT engine");
  if (header->bytes && *header->bytes != plan.size()) {
    fail("the engine should have {} bytes, but has {}", *header->bytes, plan.size());
  }
  std::optional<trt::Label> label = trt::Label::find(as_text(plan));
  const trt::TensorRt& tensorrt = trt::TensorRt::get();
  check_version(*header, label, tensorrt.version());
  tensorrt.load_plugins(options.plugins);
  runtime_ = tensorrt.create_runtime();
  home.device = cuda::current_device().index;

  const Handle engine = add_copy(plan).engine;
  describe_tensors(engine);
  const auto varies = [&](const TensorInfo& input) { return is_dynamic(input) || host_tensors.contains(input.name); };
  if (!trt::shares_profiles(tensorrt.major()) && std::ranges::any_of(inputs, varies)) {
    plan_.assign(plan.begin(), plan.end());
  }
  // In case a release stores its names in another form.
  if (!label) label = trt::Label::find(engine.call(engine_method::name));
  if (label) interface = std::move(label->interface);
}

Engine::Impl::Copy& Engine::Impl::add_copy(std::span<const std::byte> plan) {
  trt::LogScope log;
  trt::OwnedHandle engine = trt::load_plan(runtime_, plan);
  if (!engine) {
    const std::string error = log.error();
    const trt::Version ours = trt::TensorRt::get().version();
    const std::optional<trt::Version> built_by = trt::PlanHeader::read(as_text(plan))->version;
    if (built_by && *built_by != ours) refuse_version(built_by->text(), ours);
    if (error.find("Version tag does not match") != std::string::npos) refuse_version("of another version", ours);
    if (error.find("find plugin") != std::string::npos || error.find("Plugin Registry") != std::string::npos) {
      refuse_missing_plugin(as_text(plan), plugins_, error);
    }
    fail("TensorRT cannot load the engine: {}", error);
  }
  log.pass_on_warnings();
  const auto profile_count = static_cast<std::size_t>(engine.call(engine_method::profile_count));
  return copies_.emplace_back(Copy{std::move(engine), std::vector<bool>(profile_count)});
}

void Engine::Impl::describe_tensors(Handle engine) {
  for (std::int32_t i = 0; i < engine.call(engine_method::tensor_count); ++i) {
    const char* name = engine.call(engine_method::tensor_name, i);
    const TensorInfo tensor{name, trt::to_onnx<DataType>(engine.call(engine_method::type, name)),
                            engine.call(engine_method::shape, name).value_or(Dims{})};
    const bool is_input = engine.call(engine_method::role, name) == trt::TensorRole::input;
    (is_input ? inputs : outputs).push_back(tensor);
    if (size_of(tensor.type) == 0 || engine.call(engine_method::format, name) != trt::TensorFormat::linear) {
      unusual_tensor = name;
    }
    if (engine.call(engine_method::location, name) == trt::TensorLocation::host ||
        (is_input && engine.call(engine_method::is_shape_tensor, name))) {
      host_tensors.insert(name);
    }
  }
  for (std::int32_t index = 0; index < engine.call(engine_method::profile_count); ++index) {
    Profile& profile = profiles.emplace_back();
    ValueRanges& values = value_ranges.emplace_back();
    for (const TensorInfo& input : inputs) {
      profile[input.name] = range_of(engine, input, index);
      if (!host_tensors.contains(input.name)) continue;
      if (const std::optional<ShapeRange> range = values_of(engine, input, index)) values[input.name] = *range;
    }
  }
}

Engine::Impl::Copy& Engine::Impl::copy_for(std::size_t profile) {
  if (plan_.empty()) return copies_.front();
  const auto is_free = [&](const Copy& copy) { return !copy.profile_in_use[profile]; };
  const auto found = std::find_if(copies_.begin(), copies_.end(), is_free);
  return found != copies_.end() ? *found : add_copy(plan_);
}

Engine::Impl::Lease::Lease(std::shared_ptr<Impl> owner, std::size_t profile)
    : owner_(std::move(owner)), profile_(profile) {
  if (profile >= owner_->profiles.size()) {
    fail("the engine has no profile {}; it has {}, counted from 0", profile, owner_->profiles.size());
  }
  const std::lock_guard lock(owner_->mutex_);
  copy_ = &owner_->copy_for(profile);
  const trt::LogScope log;
  trt::OwnedHandle context = trt::create_context(copy_->engine);
  const bool must_choose = profile != 0 || !owner_->plan_.empty();
  if (!context || (must_choose && !context.call(trt::context_method::set_profile, static_cast<std::int32_t>(profile),
                                                profile_stream_.get()))) {
    fail("TensorRT cannot make an execution context: {}", log.error());
  }
  profile_stream_.synchronize();
  copy_->profile_in_use[profile] = true;
  context_ = std::move(context);
}

Engine::Impl::Lease::~Lease() {
  const std::lock_guard lock(owner_->mutex_);
  context_ = {};
  copy_->profile_in_use[profile_] = false;
}

Engine::Engine(std::span<const std::byte> plan, const EngineOptions& options) {
  const cuda::DeviceScope scope(options.device);
  impl_ = std::make_shared<Impl>(plan, options);
}

Engine::Engine(const std::filesystem::path& path, const EngineOptions& options) {
  const std::string plan = read_file(path);
  const cuda::DeviceScope scope(options.device);
  try {
    impl_ = std::make_shared<Impl>(std::as_bytes(std::span(plan)), options);
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

const std::vector<TensorInfo>& Engine::inputs() const { return impl_->inputs; }
const std::vector<TensorInfo>& Engine::outputs() const { return impl_->outputs; }
const std::vector<Profile>& Engine::profiles() const { return impl_->profiles; }
const std::vector<ValueRanges>& Engine::value_ranges() const { return impl_->value_ranges; }
int Engine::device() const { return impl_->home.device.value(); }

}  // namespace opgraft
