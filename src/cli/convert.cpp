#include "cli/commands.hpp"
#include "cli/converted_output.hpp"
#include "cli/table_flags.hpp"
#include "vision/convert/option_table.hpp"

namespace opgraft::cli {
namespace {

struct ConvertCommand {
  std::string model;
  std::string output;
  ConvertOptions options;

  void run() {
    write_converted(model, output, options, [&] { return convert(model, options); });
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
