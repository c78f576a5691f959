#include <fmt/format.h>

#include <memory>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "check/bench/grafts.hpp"
#include "check/bench/measure.hpp"
#include "cli/build_output.hpp"
#include "cli/commands.hpp"
#include "cli/input_files.hpp"
#include "cli/table_flags.hpp"
#include "opgraft/convert.hpp"
#include "runtime/cuda/device_scope.hpp"
#include "runtime/tensorrt/option_table.hpp"

namespace opgraft::cli {
namespace {

struct BenchArguments {
  std::vector<std::filesystem::path> files;
  Strings operators;
  Strings inputs;
  BuildOptions options;
  int rounds = 50;
  bool grafts = false;
  bool layers = false;
  bool json = false;
};

Model model_to_time(const std::filesystem::path& path) {
  if (is_engine(path)) fail("{} is an engine, and --grafts needs its ONNX model", path.string());
  return extension_of(path) == ".cfg" ? convert(path) : Model::load(path);
}

std::vector<bench::Subject> grafts_to_time(const BenchArguments& arguments, const Tensors& given) {
  const BuildOptions& options = arguments.options;
  const Model original = model_to_time(arguments.files.front());
  const Model grafted = arguments.files.size() == 2 ? model_to_time(arguments.files.back())
                                                    : bench::with_own_grafts(original, options.plugins);
  return bench::graft_subjects(original, grafted, bench::complete_inputs(original, given, options), options);
}

std::vector<bench::Subject> wholes_to_time(const BenchArguments& arguments) {
  std::vector<bench::Subject> subjects;
  for (const std::filesystem::path& path : arguments.files) {
    subjects.push_back({.name = path.string(), .source = path, .build = arguments.options});
    if (!is_engine(path)) subjects.back().source = model_to_time(path);
  }
  for (const std::string& text : arguments.operators) {
    subjects.push_back(bench::operator_subject(text, arguments.options));
  }
  return subjects;
}

void run_bench(BenchArguments arguments) {
  if (arguments.files.empty() && arguments.operators.empty()) {
    throw CLI::ValidationError("name a model, an engine or an operator (--op) to time");
  }
  if (arguments.grafts && arguments.files.size() > 2) {
    throw CLI::ValidationError("--grafts takes a model, or a model and its grafted copy");
  }
  const cuda::DeviceScope scope(arguments.options.device);
  Progress bar;
  show_builds(arguments.options, bar, stderr);
  arguments.options.on_lowered = nullptr;
  const Tensors given = load_inputs(parse_inputs(arguments.inputs));
  const std::vector<bench::Subject> subjects =
      arguments.grafts ? grafts_to_time(arguments, given) : wholes_to_time(arguments);
  const bench::Timings timings =
      bench::measure(subjects, arguments.grafts ? Tensors() : given, arguments.rounds, arguments.layers);
  bar.clear();
  fmt::print("{}", arguments.json ? timings.json() : timings.text());
}

}  // namespace

void add_bench_command(CLI::App& app) {
  const auto arguments = std::make_shared<BenchArguments>();
  CLI::App& command = *app.add_subcommand("bench", "Time models, engines, operators or grafts on the GPU, in turns");
  command.add_option("files", arguments->files, "Each an .onnx, an .engine or a Darknet .cfg");
  CLI::Option* operators =
      command
          .add_option("--op", arguments->operators, "An operator, as in 'NearestZoom 8,3,64,64 scale=3'; repeatable")
          ->type_name("'NAME [EXAMPLE]'")
          ->allow_extra_args(false);
  command.add_flag("--grafts", arguments->grafts, "Time each graft against the subgraph that it replaces")
      ->excludes(operators);
  command.add_flag("--layers", arguments->layers, "Also time each of TensorRT's layers");
  command.add_option("--input", arguments->inputs, "Use this rather than seeded values")
      ->type_name("NAME=FILE.npy")
      ->allow_extra_args(false);
  command.add_option("--rounds", arguments->rounds, "Turns that each gets")
      ->check(CLI::Range(1, 100000).description(""))
      ->capture_default_str();
  add_flags(command, trt::option_table().without("compare"), arguments->options);
  command.add_flag("--json", arguments->json, "Print JSON");
  command.callback([arguments] { run_bench(*arguments); });
}

}  // namespace opgraft::cli
