#include "opgraft/quantize.hpp"

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/converted_output.hpp"
#include "cli/progress.hpp"
#include "cli/table_flags.hpp"
#include "vision/convert/option_table.hpp"

namespace opgraft::cli {
namespace {

struct QuantizeCommand {
  std::string model;
  std::vector<std::filesystem::path> photos;
  std::string output;
  QuantizeOptions options;

  void run() {
    write_converted(model, output, options.convert, [&] {
      Progress bar;
      options.progress = [&](std::size_t done, std::size_t total) {
        bar.update(static_cast<double>(done) / static_cast<double>(total), "calibrating");
      };
      return quantize(model, photos, options);
    });
  }
};

}  // namespace

void add_quantize_command(CLI::App& app) {
  const auto command = std::make_shared<QuantizeCommand>();
  QuantizeOptions& options = command->options;
  CLI::App* parser = app.add_subcommand("quantize", "Convert a detector to INT8, calibrated on your photos");
  parser->add_option("model", command->model, "A Darknet .cfg or an .onnx")->required()->type_name("FILE");
  parser->add_option("photos", command->photos, "At least 16 image files, or folders of them")->required();
  parser->add_option("-o,--output", command->output, "The .onnx file to write")->required()->type_name("FILE");
  parser->add_option("--plugin", options.convert.plugins, "An operator library that the model uses; may be repeated")
      ->type_name("LIBRARY")
      ->allow_extra_args(false);
  parser->add_option("--threads", options.threads, "ONNX Runtime's threads (default: one per core)")
      ->type_name("N")
      ->check(CLI::Range(1, 4096).description(""));
  add_flags(*parser, conversion::option_table().without("fp16"), options.convert);
  parser->callback([command] { command->run(); });
}

}  // namespace opgraft::cli
