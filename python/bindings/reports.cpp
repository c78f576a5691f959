// The JSON of `inspect` and `check`, which _inspection.py and _checking.py give types.
#include "bindings.hpp"
#include "cli/inspect/inspect.hpp"
#include "opgraft/check.hpp"

namespace opgraft::python {
namespace {

namespace fs = std::filesystem;

std::string inspect_as_json(const fs::path& file, const PluginPaths& plugins, const std::string& tensorrt,
                            std::optional<int> device) {
  const nb::gil_scoped_release unlocked;
  return inspect::inspect(file, {.plugins = plugins, .tensorrt = tensorrt, .json = true, .device = device});
}

/// The text is bytes, since a plugin's messages need not be UTF-8.
std::tuple<std::string, nb::bytes> check_as_json_and_text(const fs::path& library, const CheckOptions& options) {
  const CheckReport report = [&] {
    const nb::gil_scoped_release unlocked;
    return check_library(library, options);
  }();
  const std::string text = to_string(report);
  return {to_json(report), nb::bytes(text.data(), text.size())};
}

}  // namespace

void bind_reports(nb::module_& module) {
  module.def("inspect_as_json", inspect_as_json, "file"_a, "plugins"_a, "tensorrt"_a, "device"_a.none());
  module.def(
      "check_as_json_and_text",
      [](const fs::path& library, const Strings& names, const Strings& only, const fs::path& model,
         const Strings& inputs, const Strings& attributes, const Strings& ranges, int tensorrt, bool gpu,
         std::int64_t milliseconds, unsigned jobs, bool trace, std::optional<int> device) {
        return check_as_json_and_text(library, {names, only, model, inputs, attributes, ranges, tensorrt, gpu,
                                                std::chrono::milliseconds(milliseconds), jobs, trace, nullptr, device});
      },
      "library"_a, "names"_a, "only"_a, "model"_a, "inputs"_a, "attributes"_a, "ranges"_a, "tensorrt"_a, "gpu"_a,
      "milliseconds"_a, "jobs"_a, "trace"_a, "device"_a.none());
}

}  // namespace opgraft::python
