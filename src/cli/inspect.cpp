#include "cli/inspect/inspect.hpp"
#include "cli/session_options.hpp"

#include <fmt/format.h>

#include "cli/commands.hpp"

namespace opgraft::cli {

void add_inspect_command(CLI::App& app) {
  struct Arguments {
    std::filesystem::path file;
    inspect::Options options;
  };
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command = *app.add_subcommand("inspect", "List what a model, an engine or an operator library holds");
  command.add_option("file", arguments->file, "An .onnx, a Darknet .cfg, an .engine or a library")->required();
  command.add_option("--plugin", arguments->options.plugins, "An operator library to load; may be repeated")
      ->type_name("LIBRARY")
      ->allow_extra_args(false);
  command
      .add_option("--tensorrt", arguments->options.tensorrt, "Give each node's verdict for this release, such as 10.3")
      ->type_name("MAJOR.MINOR")
      ->check(tensorrt_release());
  add_device_option(command, arguments->options.device);
  command.add_flag("--json", arguments->options.json, "Print JSON");
  command.callback([arguments] { fmt::print("{}", inspect::inspect(arguments->file, arguments->options)); });
}

}  // namespace opgraft::cli
