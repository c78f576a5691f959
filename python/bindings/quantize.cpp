// opgraft.quantize.
#include "opgraft/quantize.hpp"

#include "bindings.hpp"

namespace opgraft::python {
namespace {

namespace fs = std::filesystem;

Model quantize_model(std::variant<fs::path, Model> model, const std::variant<fs::path, std::vector<fs::path>>& photos,
                     const PluginPaths& plugins, int threads, const nb::kwargs& keywords) {
  QuantizeOptions options{.convert = convert_options(keywords), .threads = threads};
  options.convert.plugins = plugins;
  options.progress = [](std::size_t /*done*/, std::size_t /*total*/) {
    const nb::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  };
  const auto* one = std::get_if<fs::path>(&photos);
  const std::vector<fs::path> paths = one != nullptr ? std::vector{*one} : std::get<1>(photos);
  const nb::gil_scoped_release unlocked;
  return std::visit([&](auto& source) { return quantize(std::move(source), paths, options); }, model);
}

}  // namespace

void bind_quantize(nb::module_& module) {
  module.def(
      "quantize", quantize_model, "model"_a, "photos"_a, nb::kw_only(), "plugins"_a = nb::tuple(), "threads"_a = 0,
      "options"_a,
      nb::sig("def quantize(model: str | os.PathLike[str] | Model, "
              "photos: str | os.PathLike[str] | Sequence[str | os.PathLike[str]], *, "
              "plugins: Sequence[str | os.PathLike[str]] = (), threads: int = 0, "
              "**options: typing_extensions.Unpack[_ConvertOptions]) -> Model"),
      "Converts a detector, with the keywords of `convert`, and makes its convolutions INT8. It needs no GPU.\n\n"
      "`photos` are at least 16 image files, or folders of them, like those that the model will see.");
}

}  // namespace opgraft::python
