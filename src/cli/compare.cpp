#include "opgraft/compare.hpp"

#include <fmt/format.h>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/build_output.hpp"
#include "cli/commands.hpp"
#include "cli/input_files.hpp"
#include "cli/table_flags.hpp"
#include "opgraft/convert.hpp"
#include "runtime/tensorrt/option_table.hpp"

namespace opgraft::cli {
namespace {

struct CompareArguments {
  std::filesystem::path model;
  std::vector<std::string> inputs;
  CompareOptions options;
  bool json = false;
};

void compare_model(CompareArguments arguments) {
  const std::filesystem::path& path = arguments.model;
  if (is_engine(path)) fail("{} is an engine: name its ONNX model, and the engine with --engine", path.string());
  arguments.options.inputs = load_inputs(parse_inputs(arguments.inputs));
  Progress bar;
  show_builds(arguments.options.build, bar, stderr);
  const ComparisonReport report =
      compare_engine(extension_of(path) == ".cfg" ? convert(path) : Model::load(path), arguments.options);
  bar.clear();
  const bool agrees = report.outcome == ComparisonReport::Outcome::agrees;
  if (arguments.json) {
    fmt::print("{}\n", report.to_json());
  } else {
    for (const OutputComparison& output : report.outputs) {
      fmt::print("{}  {}\n", printable(output.name), output.summary);
    }
    if (agrees) fmt::print("{}\n", as_sentence(report.summary()));
  }
  if (!agrees) fail("{}", report.summary());
}

}  // namespace

void add_compare_command(CLI::App& app) {
  const auto arguments = std::make_shared<CompareArguments>();
  CompareOptions& options = arguments->options;
  CLI::App& command = *app.add_subcommand("compare", "Check an engine against ONNX Runtime, and find where it departs");
  command.add_option("model", arguments->model, "An .onnx or a Darknet .cfg")->required();
  command.add_option("--engine", options.engine, "Its engine; by default one is built")->type_name("FILE");
  command.add_option("--input", arguments->inputs, "Use this rather than seeded values")
      ->type_name("NAME=FILE.npy")
      ->allow_extra_args(false);
  command.add_option("--seed", options.seed, "Chooses the seeded values")->type_name("N");
  add_flags(command, trt::option_table().without("compare"), options.build);
  command.add_flag("--json", arguments->json, "Print JSON");
  command.callback([arguments] { compare_model(*arguments); });
}

}  // namespace opgraft::cli
