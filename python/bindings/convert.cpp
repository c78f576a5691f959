// opgraft.convert, and its keywords, which opgraft.Detector takes too.
#include "keywords.hpp"
#include "vision/convert/option_table.hpp"

namespace opgraft::python {
namespace {

/// Notes may come while the GIL is released, and the options may be copied or dropped then too.
std::function<void(const std::string&)> to_listener(nb::callable function) {
  const std::shared_ptr<nb::callable> shared(new nb::callable(std::move(function)), [](const nb::callable* held) {
    const nb::gil_scoped_acquire locked;
    delete held;
  });
  return [shared](const std::string& note) {
    const nb::gil_scoped_acquire locked;
    (*shared)(note);
  };
}

}  // namespace

ConvertOptions convert_options(const nb::kwargs& keywords) {
  if (keywords.contains("bgr")) {
    throw nb::type_error(
        "bgr belongs to a call, as in detector(array, bgr=True); model_bgr is the order that the network takes");
  }
  const auto rest = nb::cast<nb::dict>(keywords.attr("copy")());
  const nb::object listener = rest.attr("pop")("on_note", nb::none());
  ConvertOptions options = read_keywords(conversion::option_table(), rest);
  if (listener.is_none()) return options;
  if (!nb::isinstance<nb::callable>(listener)) fail_type("on_note", listener);
  options.on_note = to_listener(nb::borrow<nb::callable>(listener));
  return options;
}

void bind_convert(nb::module_& module) {
  declare_keywords(module, "_ConvertOptions", conversion::option_table(), "on_note: Callable[[str], object]");
  const std::string doc = with_keywords(
      "Turns a Darknet cfg or a detector's ONNX export into a model that gives detections.\n\n"
      "A model that was converted before comes back with only the given options changed. `plugins` are the\n"
      "libraries whose operators it uses, and `on_note` is told what was recognised, a line at a time.",
      conversion::option_table());
  module.def(
      "convert",
      [](std::variant<std::filesystem::path, Model> model, const PluginPaths& plugins, const nb::kwargs& keywords) {
        ConvertOptions options = convert_options(keywords);
        options.plugins = plugins;
        const nb::gil_scoped_release unlocked;
        return std::visit([&](auto& source) { return convert(std::move(source), options); }, model);
      },
      "model"_a, nb::kw_only(), "plugins"_a = nb::tuple(), "options"_a,
      nb::sig("def convert(model: str | os.PathLike[str] | Model, *, plugins: Sequence[str | os.PathLike[str]] = (), "
              "**options: typing_extensions.Unpack[_ConvertOptions]) -> Model"),
      doc.c_str());
}

}  // namespace opgraft::python
