#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/folder.hpp"
#include "base/tensor/npy.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/input_files.hpp"
#include "cli/session_options.hpp"
#include "opgraft/convert.hpp"
#include "verify/values.hpp"
#include "verify/verify.hpp"

namespace opgraft::cli {
namespace {

namespace fs = std::filesystem;

struct RunArguments {
  fs::path model;
  std::vector<std::string> inputs;
  fs::path output;
  std::vector<std::string> runtimes;
  SessionOptions options;
  verify::Tolerance tolerance;
};

SessionOptions exactly_for(const Tensors& inputs, SessionOptions options) {
  options.build.sample_inputs = inputs;
  Profile& exact_shapes = options.build.profiles.emplace_back();
  for (const auto& [name, tensor] : inputs) exact_shapes[name] = {tensor.dims(), tensor.dims(), tensor.dims()};
  return options;
}

Session open_session(const fs::path& path, SessionOptions options, const Tensors& inputs) {
  Progress progress;
  options = showing_builds(exactly_for(inputs, std::move(options)), progress);
  return extension_of(path) == ".cfg" ? Session(convert(path), options) : Session(path, options);
}

/// Says where a runtime's outputs depart from the CPU's, or that only rounding and near-ties part them.
void explain_difference(const RunArguments& arguments, const std::string& name, const Tensors& inputs,
                        const Tensors& outputs) {
  Progress progress;
  SessionOptions options = showing_builds(exactly_for(inputs, arguments.options), progress);
  options.runtime = parse_runtime(name);
  options.build.on_lowered = nullptr;
  const auto rebuild = [&](const Model& model) -> verify::Runnable {
    return [session = std::make_shared<Session>(model, options)](const Tensors& feeds) { return session->run(feeds); };
  };
  BuildOptions build = options.build;
  build.plugins = options.plugins;
  const fs::path& path = arguments.model;
  const std::vector<verify::Trial> trials{{.given = inputs, .seeded = {}}};
  const ComparisonReport report =
      verify::verify(extension_of(path) == ".cfg" ? convert(path) : Model::load(path),
                     {.run = [&](const Tensors& /*feeds*/) { return outputs; }, .rebuild = rebuild}, trials, build);
  progress.clear();
  if (report.outcome == ComparisonReport::Outcome::agrees) {
    fmt::print("{}: rounding and near-ties explain its differences from cpu\n", name);
  } else {
    fmt::print("{}: {}\n", name, report.summary());
  }
}

/// An output's name is any text, such as "/head/Concat_output_0"; its file must still be in the folder.
void save_outputs(const Tensors& outputs, const fs::path& folder, const InputFiles& input_files) {
  std::map<fs::path, const Tensor*> files;
  for (const auto& [name, tensor] : outputs) {
    std::string stem = name.substr(0, 200);
    std::ranges::replace(stem, '/', '_');
    fs::path path = folder / (stem + ".npy");
    for (int number = 2; !files.emplace(path, &tensor).second; ++number) {
      path = folder / fmt::format("{}-{}.npy", stem, number);
    }
    for (const auto& [input, file] : input_files) refuse_overwriting(file, path);
    check_output(path, tensor::own_npy_files());
  }
  make_folders(folder);
  for (const auto& [path, values] : files) tensor::write_npy(*values, path, tensor::own_npy_files());
}

void run_model(RunArguments& arguments) {
  const auto input_files = parse_inputs(arguments.inputs);
  const Tensors inputs = load_inputs(input_files);

  const bool uses_gpu = std::ranges::any_of(arguments.runtimes, [](const auto& name) { return name != "cpu"; });
  std::vector<TensorInfo> declared;
  std::vector<Tensors> results;
  do {
    if (!arguments.runtimes.empty()) arguments.options.runtime = parse_runtime(arguments.runtimes[results.size()]);
    SessionOptions options = arguments.options;
    if (options.runtime == Runtime::cpu && uses_gpu) options.device.reset();
    const Session session = open_session(arguments.model, options, inputs);
    if (results.empty()) declared = session.outputs();
    results.push_back(session.run(inputs));
  } while (results.size() < arguments.runtimes.size());
  if (!arguments.output.empty()) save_outputs(results.front(), arguments.output, input_files);

  std::set<std::string> differing;
  std::set<std::size_t> disputed;
  for (const TensorInfo& output : declared) {
    const Tensor& reference = results.front().at(output.name);
    fmt::print("{}  {}\n", printable(output.name), verify::summarize(reference));
    for (std::size_t i = 1; i < results.size(); ++i) {
      const auto [agrees, summary] = verify::compare(reference, results[i].at(output.name), arguments.tolerance);
      fmt::print("  {} against {}: {}\n", arguments.runtimes[i], arguments.runtimes.front(), summary);
      if (agrees) continue;
      differing.insert(output.name);
      disputed.insert({0, i});
    }
  }
  for (const std::size_t i : disputed) {
    if (arguments.runtimes[i] == "cpu" || is_engine(arguments.model)) continue;
    explain_difference(arguments, arguments.runtimes[i], inputs, results[i]);
  }
  if (!differing.empty()) fail("the runtimes differ in {} of {} outputs", differing.size(), declared.size());
}

}  // namespace

void add_run_command(CLI::App& app) {
  const auto arguments = std::make_shared<RunArguments>();
  CLI::App& command = *app.add_subcommand("run", "Run any model on .npy files, and compare runtimes");
  command.add_option("model", arguments->model, "An .onnx, an .engine or a Darknet .cfg")->required();
  command.add_option("--input", arguments->inputs, "One for each of the model's inputs")
      ->type_name("NAME=FILE.npy")
      ->allow_extra_args(false);
  command.add_option("--output", arguments->output, "Write the first runtime's outputs there, as NAME.npy")
      ->type_name("DIR");
  command.add_option("--runtime", arguments->runtimes, "Repeat it to compare the others with the first")
      ->check(CLI::IsMember({"cpu", "cuda", "tensorrt"}))
      ->allow_extra_args(false);
  command.add_option("--atol", arguments->tolerance.absolute, "Absolute tolerance")->capture_default_str();
  command.add_option("--rtol", arguments->tolerance.relative, "Relative tolerance")->capture_default_str();
  command.add_flag("--fp16", arguments->options.build.fp16, "Let TensorRT compute in half precision");
  add_session_options(command, arguments->options);
  command.callback([arguments] { run_model(*arguments); });
}

}  // namespace opgraft::cli
