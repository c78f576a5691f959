#include "runtime/tensorrt/build.hpp"

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/folder.hpp"
#include "graph/rows/independence.hpp"
#include "opgraft/engine.hpp"
#include "runtime/cuda/device_scope.hpp"
#include "runtime/tensorrt/build_monitor.hpp"
#include "runtime/tensorrt/engine_file.hpp"
#include "runtime/tensorrt/label.hpp"
#include "runtime/tensorrt/log.hpp"
#include "runtime/tensorrt/network.hpp"
#include "runtime/tensorrt/profiles.hpp"
#include "runtime/tensorrt/support.hpp"
#include "tensorrt/abi/builder.hpp"

namespace opgraft {
namespace trt {
namespace fs = std::filesystem;
namespace {

std::string_view contents(Handle host_memory) {
  return {static_cast<const char*>(host_memory.call(host_memory_method::data)),
          host_memory.call(host_memory_method::size)};
}

void choose_precisions(Handle config, Network& network, const PreparedModel& prepared) {
  bool is_reduced = false;
  const auto allow = [&](bool wanted, PerMajor flag) {
    if (!wanted || !flag.exists(config.major())) return;
    config.call(config_method::set_flag, flag[config.major()]);
    is_reduced = true;
  };
  allow(prepared.fp16, builder_flag::fp16);
  allow(prepared.bf16, builder_flag::bf16);
  allow(prepared.int8, builder_flag::int8);
  if (is_reduced && network.keep_in_float32(prepared.float32_nodes)) {
    config.call(config_method::set_flag, builder_flag::prefer_precisions[config.major()]);
  }
}

void choose_tactic_sources(Handle config, bool cublas_and_cudnn) {
  const Major major = config.major();
  std::uint32_t sources = mask(tactic_source::edge_mask_convolutions, major);
  // TensorRT 8's compiled convolutions need NVRTC, which its pip package does not bring.
  if (major != Major::v8) sources |= mask(tactic_source::jit_convolutions, major);
  if (cublas_and_cudnn) {
    for (const PerMajor source : {tactic_source::cublas, tactic_source::cublas_lt, tactic_source::cudnn}) {
      sources |= mask(source, major);
    }
  }
  config.call(config_method::set_tactic_sources, sources);
}

void add_profile(Handle builder, Handle config, const Profile& ranges, const ValueRanges& values) {
  const LogScope log;
  const Handle profile = builder.sibling(builder.call(builder_method::create_profile));
  bool valid = static_cast<bool>(profile);
  for (const auto& [input, range] : ranges) {
    valid = valid && set_profile_bound(profile, input.c_str(), ProfileBound::min, range.min) &&
            set_profile_bound(profile, input.c_str(), ProfileBound::opt, range.opt) &&
            set_profile_bound(profile, input.c_str(), ProfileBound::max, range.max);
  }
  const Version tensorrt = TensorRt::get().version();
  for (const auto& [input, range] : values) {
    valid = valid && set_profile_values(profile, tensorrt, input.c_str(), ProfileBound::min, range.min) &&
            set_profile_values(profile, tensorrt, input.c_str(), ProfileBound::opt, range.opt) &&
            set_profile_values(profile, tensorrt, input.c_str(), ProfileBound::max, range.max);
  }
  if (!valid || config.call(config_method::add_profile, profile.get()) < 0) {
    fail("TensorRT refuses the input shapes: {}", log.error());
  }
}

OwnedHandle serialized(Handle cache) {
  return OwnedHandle(cache.sibling(cache ? cache.call(timing_cache_method::serialize) : nullptr));
}

/// TensorRT 8 takes any other file for an empty cache, which would then be written over it.
bool was_read_from(Handle cache, std::string_view file) {
  constexpr std::size_t magic_bytes = 4;
  const OwnedHandle bytes = serialized(cache);
  return file.empty() || (bytes && file.starts_with(contents(bytes).substr(0, magic_bytes)));
}

OwnedHandle load_timing_cache(Handle config, const fs::path& path) {
  if (path.empty()) return {};
  const std::string saved = fs::exists(path) ? read_file(path) : "";
  const LogScope log;
  OwnedHandle cache(config.sibling(config.call(config_method::create_timing_cache, saved.data(), saved.size())));
  // Timings from a similar GPU make a slower engine at worst, and save minutes.
  constexpr bool ignore_mismatch = true;
  if (!cache || !was_read_from(cache, saved) ||
      !config.call(config_method::set_timing_cache, cache.get(), ignore_mismatch)) {
    fail("{} is not a timing cache of this TensorRT: remove it or name another file", path.string());
  }
  return cache;
}

/// An engine that took minutes is not thrown away over its cache.
void save_timing_cache(Handle config, const fs::path& path) {
  const OwnedHandle bytes = serialized(config.sibling(config.call(config_method::timing_cache)));
  try {
    if (!bytes) fail("TensorRT cannot serialize it");
    write_file(path, contents(bytes), files_like("a timing cache", {}, {std::string(contents(bytes).substr(0, 4))}));
  } catch (const Error& error) {
    warn("the timing cache was not updated: {}", error.what());
  }
}

}  // namespace

std::vector<std::byte> build_plan(const PreparedModel& prepared, const BuildOptions& options) {
  const std::vector<ValueInfo> inputs = prepared.model.graph.required_inputs();
  const std::vector<Profile> profiles = complete_profiles(inputs, options.profiles);
  const TensorRt& tensorrt = TensorRt::get();
  tensorrt.load_plugins(options.plugins);

  const OwnedHandle builder = tensorrt.create_builder();
  Network network(tensorrt, builder);
  network.parse(prepared.model);
  const ValueRanges values = complete_value_ranges(network.shape_deciding(inputs), options);
  network.set_int8_ranges(options.int8_ranges);
  network.handle().call(network_method::set_name, prepared.network_name.c_str());

  // These two outlive the configuration, which points at them.
  BuildMonitor monitor(options.progress);
  OwnedHandle timing_cache;
  const OwnedHandle config(builder.sibling(builder.call(builder_method::create_config)));
  if (!config) fail("TensorRT cannot configure its builder");
  choose_precisions(config, network, prepared);
  choose_tactic_sources(config, options.cublas_and_cudnn);
  if (prepared.aliases) {
    config.call(config_method::set_preview_feature, preview_feature::aliased_plugin_io[tensorrt.major()], true);
  }
  for (const Profile& profile : profiles) add_profile(builder, config, profile, values);
  timing_cache = load_timing_cache(config, options.timing_cache);
  const bool has_monitor = config_method::set_progress_monitor.slot.exists(tensorrt.major());
  if (has_monitor) config.call(config_method::set_progress_monitor, &monitor);

  LogScope log([&](std::string_view message) {
    if (!has_monitor) monitor.read_log(message);
  });
  const OwnedHandle plan(
      builder.sibling(builder.call(builder_method::build_plan, network.handle().get(), config.get())));
  monitor.rethrow();
  if (timing_cache) save_timing_cache(config, options.timing_cache);
  if (!plan) {
    const std::string message =
        fmt::format("TensorRT {} cannot build the engine: {}", tensorrt.version().text(), log.error());
    if (message.find("any implementation for node {ForeignNode") != std::string::npos) throw NoFusedKernel(message);
    fail("{}", message);
  }
  log.pass_on_warnings();
  const std::span<const std::byte> bytes = std::as_bytes(std::span(contents(plan)));
  return {bytes.begin(), bytes.end()};
}

}  // namespace trt

std::vector<std::byte> build_engine(const Model& model, const BuildOptions& options) {
  // A mistake in the ranges is told at once, not after TensorRT has started.
  const std::vector<ValueInfo> inputs = model.graph.required_inputs();
  trt::complete_profiles(inputs, options.profiles);
  trt::check_value_ranges(inputs, options.value_ranges);
  const cuda::DeviceScope scope(options.device);
  const trt::TensorRt& tensorrt = trt::TensorRt::get();
  tensorrt.require_builder();
  const bool has_independent_rows = rows::why_not_independent(model, options.plugins).empty();
  lowering::BuilderFacts builder{.has_plugin = trt::plugin_finder(options.plugins),
                                 .may_use_cudnn = options.cublas_and_cudnn};
  const auto build = [&](const BuildOptions& given) {
    trt::PreparedModel prepared = trt::prepare(model, given, tensorrt.version(), builder);
    if (has_independent_rows) prepared.network_name += trt::Label::independent_rows_mark;
    return trt::build_plan(prepared, given);
  };
  builder.own_products = tensorrt.major() == trt::Major::v8 && !tensorrt.has_cublas_lt();
  if (tensorrt.major() != trt::Major::v8 || builder.own_products) return build(options);

  // Which products its compiler fuses, and which it has kernels of its own for, shows only in trying.
  const TemporaryFolder folder;
  BuildOptions cached = options;
  if (cached.timing_cache.empty()) cached.timing_cache = folder.path() / "timings";
  try {
    return build(cached);
  } catch (const trt::NoFusedKernel&) {
    builder.own_products = true;
    return build(cached);
  }
}

}  // namespace opgraft
