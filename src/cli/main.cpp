#include <fmt/format.h>

#include <cstdio>
#include <exception>
#include <new>
#include <span>
#include <string>

#include "cli/commands.hpp"

#include "base/options/spelling.hpp"
#include "base/url.hpp"

namespace opgraft::cli {
namespace {

constexpr int failure = 1;
constexpr int misuse = 2;

int report(std::span<char*> arguments, std::string message, int status) {
  // Only an argument's own bounds tell where a password with a space in it ends.
  for (const std::string argument : arguments) {
    if (argument.starts_with("--")) message = hide_secrets_of(argument.substr(argument.find('=') + 1), message);
    message = hide_secrets_of(argument, message);
  }
  std::fprintf(stderr, "opgraft: %s\n", text_without_secrets(message).c_str());
  return status;
}

int run(int argc, char** argv) {
  options::set_caller(options::Caller::command);
  CLI::App app("Gets a model into TensorRT right and fast, whatever operators it has.", "opgraft");
  app.set_version_flag("--version", "opgraft " OPGRAFT_VERSION);
  app.require_subcommand(0, 1);
  for (const auto add :
       {add_detect_command, add_convert_command, add_quantize_command, add_lower_command, add_build_command,
        add_compare_command, add_bench_command, add_run_command, add_inspect_command, add_graph_command,
        add_new_command, add_check_command, add_selftest_command, add_triton_command, add_serve_command}) {
    add(app);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::RuntimeError& reported) {
    return reported.get_exit_code();
  } catch (const CLI::ParseError& error) {
    return report({argv, argv + argc}, fmt::format("{} (see --help)", error.what()), misuse);
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return misuse;
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    return report({}, "cannot write to standard output", failure);
  return 0;
}

}  // namespace
}  // namespace opgraft::cli

int main(int argc, char** argv) {
  using namespace opgraft::cli;
  try {
    return run(argc, argv);
  } catch (const std::bad_alloc&) {
    return report({}, "out of memory", failure);
  } catch (const std::exception& error) {
    return report({argv, argv + argc}, error.what(), failure);
  }
}
