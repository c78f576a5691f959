// What the checker asks of its worker process, and what the worker writes in its journal.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "check/driver/example.hpp"
#include "opgraft/check.hpp"
#include "tensorrt/abi/types.hpp"
#include "tensorrt/abi/version.hpp"

namespace opgraft::check {

/// The checks in the order of the report, then the worker's other jobs.
enum class Job : std::int32_t {
  discoverable,
  entry_points,
  identity,
  attributes,
  fields_copied,
  clones,
  resources,
  round_trip,
  formats,
  stream,
  capture,
  workspace,
  empty_tensors,
  arbitrary_data,
  shapes,
  cuda_vs_cpu,
  describe,
  trace,
  /// The second half of round_trip.
  reload,
  /// The second half of cuda_vs_cpu.
  repeat_on_cpu,
};

inline constexpr std::array<std::string_view, 16> check_names{
    "discoverable",  "entry-points",   "identity", "attributes", "fields-copied", "clones",
    "resources",     "round-trip",     "formats",  "stream",     "capture",       "workspace",
    "empty-tensors", "arbitrary-data", "shapes",   "cuda-vs-cpu"};

constexpr std::string_view name_of(Job check) { return check_names.at(static_cast<std::size_t>(check)); }

inline constexpr const char* needs_example = "needs inputs and attributes: give --model, or --input and --attr";

/// Where enqueue runs.
enum class Device : std::int32_t { none, cpu, cuda };

enum class GpuKernel : std::int32_t { present, not_built, not_written };

struct Identity {
  std::string name;
  std::string version;
  std::string name_space;

  bool operator==(const Identity&) const = default;
  auto members() { return std::tie(name, version, name_space); }
};

struct Task {
  Job job = Job::describe;
  std::string library;
  trt::Major major = trt::Major::v8;
  std::string model;
  Identity plugin;
  /// The same operator under other names.
  std::vector<Identity> aliases;
  Example example;
  Device device = Device::none;
  bool has_cpu_kernel = false;
  GpuKernel gpu_kernel = GpuKernel::present;
  std::string lacked_type;
  /// What an earlier job left for this one.
  std::string handover;

  auto members() {
    return std::tie(job, library, major, model, plugin, aliases, example, device, has_cpu_kernel, gpu_kernel,
                    lacked_type, handover);
  }
};

struct DeclaredField {
  std::string name;
  trt::FieldType type = trt::FieldType::bytes;

  auto members() { return std::tie(name, type); }
};

struct PluginDescription {
  Identity identity;
  std::vector<Identity> aliases;
  /// "V2" or "V3".
  std::string interface;
  std::vector<DeclaredField> fields;
  /// Only an opgraft operator has these: its own, or a guess.
  std::vector<std::string> examples;
  /// From the model, if there is one.
  std::vector<Example> nodes;
  bool runs_on_cpu = false;
  GpuKernel gpu_kernel = GpuKernel::present;
  /// A type of an opgraft operator that this TensorRT does not have, if there is one.
  std::string lacked_type;
  /// The positions of an opgraft operator's inputs that decide a shape.
  std::vector<std::size_t> shape_inputs;

  auto members() {
    return std::tie(identity, aliases, interface, fields, examples, nodes, runs_on_cpu, gpu_kernel, lacked_type,
                    shape_inputs);
  }
};

/// The handover of Job::describe.
struct LibraryDescription {
  std::vector<PluginDescription> plugins;
  bool has_gpu = false;

  auto members() { return std::tie(plugins, has_gpu); }
};

/// The part of a finding that is known before anything goes wrong.
struct Advice {
  /// The check that reports this fault when several run into it.
  Job owner = Job::describe;
  std::string expected;
  std::string fix;

  auto members() { return std::tie(owner, expected, fix); }
};

struct Verdict {
  CheckOutcome outcome = CheckOutcome::passed;
  /// What happened if the check failed, otherwise a note.
  std::string text;
  Advice advice;
  /// Whether the plugin's last words help to explain `text`.
  bool quote = false;
  std::string handover;

  auto members() { return std::tie(outcome, text, advice, quote, handover); }
};

/// "enqueue" for "p3 enqueue(float32[2])".
constexpr std::string_view method_of(std::string_view call) {
  call = call.substr(0, call.find('('));
  return call.substr(call.rfind(' ') + 1);
}

/// The journal is a sequence of these, each after its size. They are written at once, so a crash loses none.
struct Entry {
  enum class Kind : std::int32_t { phase, call, result, verdict, error };

  Kind kind = Kind::phase;
  /// A phase's title, a call, its result, an encoded Verdict, or a message.
  std::string text;
  /// What to say if this call never returns.
  Advice advice;
  /// How many bytes the process had printed by then.
  std::uint64_t printed = 0;

  auto members() { return std::tie(kind, text, advice, printed); }
};

}  // namespace opgraft::check
