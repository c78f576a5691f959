// Conformance checks for TensorRT plugin libraries, whoever wrote them. The checker plays TensorRT's part.
#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace opgraft {

/// What check_library() checks, and with which inputs.
struct CheckOptions {
  /// Plugin names; empty for every plugin in the library.
  std::vector<std::string> plugins;
  /// Check names; empty for all of them.
  std::vector<std::string> checks;

  /// An ONNX model. Each of its nodes that the library serves supplies attributes and input shapes.
  std::filesystem::path model;
  /// One "[TYPE:]DIM,DIM,...[@LOW..HIGH]" per input. A DIM is a number, or the name of a dynamic extent.
  std::vector<std::string> inputs;
  /// "NAME=VALUE[,VALUE...]". These replace the model's or the operator's own.
  std::vector<std::string> attributes;
  /// "NAME=LOW..HIGH" for a dynamic extent.
  std::vector<std::string> ranges;

  /// The TensorRT major version to play; 0 takes it from the library.
  int tensorrt = 0;
  /// Whether to use a GPU that is there.
  bool use_gpu = true;
  /// How long one check may take before it counts as a hang.
  std::chrono::milliseconds time_limit = std::chrono::seconds(30);
  /// Processes at once; 0 is one per core, up to eight, or up to two on a GPU.
  unsigned jobs = 0;
  /// Whether to record each plugin's lifecycle in CheckSubject::trace.
  bool trace = false;
  /// Called after each check, never concurrently. The total may grow.
  std::function<void(std::size_t done, std::size_t total)> progress;
  /// The GPU to use, which then must be there; by default the first.
  std::optional<int> device = {};
};

/// A failed check: the call, what should have come of it, what did, and how to mend that.
struct CheckFinding {
  std::string called;
  std::string expected;
  std::string happened;
  std::string fix;
};

enum class CheckOutcome { passed, failed, skipped };

/// One check of one subject.
struct CheckResult {
  std::string check;
  CheckOutcome outcome = CheckOutcome::skipped;
  /// Why the check was skipped, or what it covered.
  std::string note;
  /// Empty unless the check failed.
  CheckFinding finding;
};

/// The library as one TensorRT version loads it, or one plugin with one set of attributes and inputs.
struct CheckSubject {
  /// Empty for the library itself.
  std::string plugin;
  /// "V2" or "V3"; empty for the library itself.
  std::string interface;
  int tensorrt = 0;
  /// The inputs and attributes, in the syntax of CheckOptions.
  std::string example;
  /// Where enqueue ran: "cuda", "cpu", or empty if it could not.
  std::string device;
  std::vector<CheckResult> results;
  std::vector<std::string> trace;
};

/// What check_library() found.
struct CheckReport {
  std::filesystem::path library;
  std::vector<CheckSubject> subjects;

  std::size_t count(CheckOutcome outcome) const;
};

/// Runs each check in a child process; the library is never loaded into this one. A crash or a hang is a finding.
/// Bad options, and a file that is no plugin library, are an Error.
CheckReport check_library(const std::filesystem::path& library, const CheckOptions& options = {});

/// The report for people: traces, a table, then the findings.
std::string to_string(const CheckReport& report);
/// What `opgraft check --json` prints.
std::string to_json(const CheckReport& report);

}  // namespace opgraft
