#include "base/text.hpp"
#include "opgraft/engine.hpp"
#include "opgraft/operator_library.hpp"
#include "runtime/tensorrt/profiles.hpp"

namespace opgraft {
namespace {

std::string optimum_shapes(const Profile& profile) {
  std::string shapes;
  for (const auto& [name, range] : profile) {
    // trtexec parts a name from its shape at a colon, unless the name is in quotes.
    const std::string spelled = name.find(':') == std::string::npos ? name : "'" + name + "'";
    shapes += (shapes.empty() ? "" : ",") + spelled + ':' + trt::spell_shape(range.opt);
  }
  return shapes;
}

}  // namespace

std::string trtexec_command(const std::filesystem::path& engine, const BuildOptions& options) {
  std::string command = "trtexec " + shell_quote("--loadEngine=" + engine.string());
  // Newer releases prefer --staticPlugins, but this is the spelling that all of them take.
  for (const OperatorLibrary& library : OperatorLibrary::builtin_and(options.plugins)) {
    command += ' ' + shell_quote("--plugins=" + library.path().string());
  }
  // For an input that decides a shape, trtexec reads values where it would read extents.
  Profile ranges = options.value_ranges;
  if (!options.profiles.empty()) ranges.insert(options.profiles.front().begin(), options.profiles.front().end());
  if (!ranges.empty()) command += ' ' + shell_quote("--shapes=" + optimum_shapes(ranges));
  if (options.device) command += " --device=" + std::to_string(*options.device);
  return command;
}

}  // namespace opgraft
