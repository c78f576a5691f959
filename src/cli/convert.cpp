#include <fmt/format.h>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "cli/commands.hpp"
#include "cli/table_flags.hpp"
#include "graph/onnx/model_files.hpp"
#include "vision/convert/darknet/darknet.hpp"
#include "vision/convert/option_table.hpp"

namespace opgraft::cli {
namespace {

struct ConvertCommand {
  std::string model;
  std::string output;
  ConvertOptions options;

  void run() {
    refuse_overwriting(model, output);
    refuse_overwriting(options.names, output);
    refuse_overwriting(options.layout, output);
    if (extension_of(model) == ".cfg") refuse_overwriting(darknet::weights_path(model, options), output);
    check_output(output, graph::model_files());
    if (has_engine_extension(output)) {
      fail("{} would be an ONNX model: name it .onnx, then run `opgraft build` on it", output);
    }
    // Notes wait for success, so that a refusal stays one line.
    std::string notes;
    options.on_note = [&](const std::string& line) { notes += line + '\n'; };
    convert(model, options).save(output);
    fmt::print(stderr, "{}wrote {}\n", notes, output);
  }
};

}  // namespace

void add_convert_command(CLI::App& app) {
  const auto command = std::make_shared<ConvertCommand>();
  CLI::App* parser = app.add_subcommand("convert", "Turn a detector into an ONNX model that gives detections");
  parser->add_option("model", command->model, "A Darknet .cfg or an .onnx export")->required()->type_name("FILE");
  parser->add_option("-o,--output", command->output, "The .onnx file to write")->required()->type_name("FILE");
  parser->add_option("--plugin", command->options.plugins, "An operator library that the model uses; may be repeated")
      ->type_name("LIBRARY")
      ->allow_extra_args(false);
  add_flags(*parser, conversion::option_table(), command->options);
  parser->callback([command] { command->run(); });
}

}  // namespace opgraft::cli
