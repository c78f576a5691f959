#include "cli/build_output.hpp"

#include <fmt/format.h>

#include <cctype>

#include "opgraft/lower.hpp"

namespace opgraft::cli {

void show_builds(BuildOptions& options, Progress& progress, std::FILE* stream) {
  options.progress = [&progress](const BuildProgress& build) { progress.update(build.fraction(), build.phase); };
  options.on_lowered = [&progress, stream](const LoweringReport& report) {
    progress.clear();
    fmt::print(stream, "{}", report.summary());
    std::fflush(stream);
  };
}

std::string as_sentence(std::string message) {
  message.at(0) = static_cast<char>(std::toupper(static_cast<unsigned char>(message.at(0))));
  return message + '.';
}

}  // namespace opgraft::cli
