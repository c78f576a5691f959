#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/scaffold/project.hpp"

namespace opgraft::cli {
namespace {

struct NewArguments {
  std::filesystem::path folder;
  std::string domain = "custom";
  std::string from;
  std::string module;
  PluginPaths plugins;
};

scaffold::Subject subject_of(const NewArguments& arguments) {
  const std::string& from = arguments.from;
  if (!arguments.module.empty()) return scaffold::module_subject(from, arguments.module, arguments.plugins);
  // A path and a node's name may both hold colons.
  for (std::size_t colon = from.find(':'); colon != std::string::npos; colon = from.find(':', colon + 1)) {
    if (std::filesystem::is_regular_file(from.substr(0, colon)) || colon == from.rfind(':')) {
      return scaffold::node_subject(from.substr(0, colon), from.substr(colon + 1), arguments.plugins);
    }
  }
  throw CLI::ValidationError("--from", "expected MODEL:NODE, or a model and --module");
}

void start_project(NewArguments arguments) {
  if (arguments.from.empty()) {
    if (arguments.folder.empty()) throw CLI::RequiredError("name");
    scaffold::write_project(arguments.folder, arguments.domain);
  } else {
    const scaffold::Subject subject = subject_of(arguments);
    if (arguments.folder.empty()) arguments.folder = scaffold::name_for(subject);
    scaffold::write_project(arguments.folder, arguments.domain, subject);
    if (!subject.why_unrecorded.empty()) {
      fmt::print("Its case has inputs, but no outputs: {}\n", subject.why_unrecorded);
    }
  }
  fmt::print(
      "Wrote {}. Build and check it there with:\n  cmake -B build && cmake --build build && ctest --test-dir build\n",
      arguments.folder.string());
}

}  // namespace

void add_new_command(CLI::App& app) {
  const auto arguments = std::make_shared<NewArguments>();
  CLI::App& command = *app.add_subcommand("new", "Start a project for an operator of your own");
  command.add_option("name", arguments->folder, "The operator's name, which is also the new folder's");
  command.add_option("--domain", arguments->domain, "Its ONNX domain and TensorRT namespace")->capture_default_str();
  CLI::Option* from =
      command.add_option("--from", arguments->from, "The node that it stands for, by its name or its operator")
          ->type_name("MODEL[:NODE]");
  command.add_option("--module", arguments->module, "The PyTorch module that it stands for, in place of a node")
      ->type_name("PATH")
      ->needs(from);
  command.add_option("--plugin", arguments->plugins, "An operator library that the model needs")
      ->type_name("LIBRARY")
      ->allow_extra_args(false)
      ->needs(from);
  command.callback([arguments] { start_project(*arguments); });
}

}  // namespace opgraft::cli
