#include "opgraft/lower.hpp"

#include <fmt/format.h>

#include <memory>

#include "cli/commands.hpp"
#include "graph/onnx/model_files.hpp"
#include "lower/lowered.hpp"
#include "opgraft/error.hpp"

namespace opgraft::cli {

CLI::Validator tensorrt_release() {
  const auto problem = [](const std::string& text) -> std::string {
    try {
      lowering::parse_release(text);
      return {};
    } catch (const Error& error) {
      return error.what();
    }
  };
  return {problem, ""};
}

void add_lower_command(CLI::App& app) {
  struct Arguments {
    std::filesystem::path model;
    std::filesystem::path output;
    LowerOptions options;
  };
  const auto arguments = std::make_shared<Arguments>();
  LowerOptions& options = arguments->options;
  CLI::App& command = *app.add_subcommand("lower", "Rewrite a model so that one TensorRT release computes it rightly");
  command.add_option("model", arguments->model, "An .onnx file")->required();
  command.add_option("-o,--output", arguments->output, "The lowered model")->required()->type_name("OUT.onnx");
  command.add_option("--tensorrt", options.tensorrt, "The release, such as 8.5 or 10.3")
      ->required()
      ->type_name("MAJOR.MINOR")
      ->check(tensorrt_release());
  command.add_flag("--fp16", options.fp16, "Write half precision into the graph");
  command.add_option("--plugin", options.plugins, "An operator or plugin library that the model uses; may be repeated")
      ->type_name("LIBRARY")
      ->allow_extra_args(false);
  command.add_flag("--stock-plugins", options.stock_plugins, "Leave NVIDIA's plugin nodes to NVIDIA");
  command.add_flag_callback(
      "--no-fuse-attention", [&options] { options.fuse_attention = false; },
      "Leave exported deformable attention to TensorRT's own layers");
  command.callback([arguments] {
    refuse_overwriting(arguments->model, arguments->output);
    check_output(arguments->output, graph::model_files());
    Model model = Model::load(arguments->model);
    const LoweringReport report = lower(model, arguments->options);
    model.save(arguments->output);
    const std::string summary = report.summary();
    fmt::print("{}",
               summary.empty() ? fmt::format("TensorRT {} takes every node as it is\n", report.tensorrt) : summary);
  });
}

}  // namespace opgraft::cli
