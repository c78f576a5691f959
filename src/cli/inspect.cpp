#include "inspect/inspect.hpp"

#include <fmt/format.h>

#include "cli/commands.hpp"

namespace opgraft::cli {

void add_inspect_command(CLI::App& app) {
  struct Arguments {
    std::filesystem::path file;
    std::vector<std::filesystem::path> plugins;
    bool json = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command = *app.add_subcommand("inspect", "List what a model, an engine or an operator library holds");
  command.add_option("file", arguments->file, "An .onnx, a Darknet .cfg, an .engine or a library")->required();
  command.add_option("--plugin", arguments->plugins, "An operator library to load; may be repeated")
      ->type_name("LIBRARY")
      ->allow_extra_args(false);
  command.add_flag("--json", arguments->json, "Print JSON");
  command.callback([arguments] {
    const auto style = arguments->json ? inspect::Style::json : inspect::Style::text;
    fmt::print("{}", inspect::inspect(arguments->file, arguments->plugins, style));
  });
}

}  // namespace opgraft::cli
