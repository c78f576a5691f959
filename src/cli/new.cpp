#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/scaffold/project.hpp"

namespace opgraft::cli {

void add_new_command(CLI::App& app) {
  struct Arguments {
    std::filesystem::path folder;
    std::string domain = "custom";
  };
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command = *app.add_subcommand("new", "Start a project for an operator of your own");
  command.add_option("name", arguments->folder, "The operator's name, which is also the new folder's")->required();
  command.add_option("--domain", arguments->domain, "Its ONNX domain and TensorRT namespace")->capture_default_str();
  command.callback([arguments] {
    scaffold::write_project(arguments->folder, arguments->domain);
    fmt::print(
        "Wrote {}. Build and check it there with:\n  cmake -B build && cmake --build build && ctest --test-dir build\n",
        arguments->folder.string());
  });
}

}  // namespace opgraft::cli
