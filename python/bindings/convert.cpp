// opgraft.convert, and its keywords, which opgraft.Detector takes too.
#include <nanobind/stl/pair.h>

#include "bindings.hpp"

namespace opgraft::python {
namespace {

using Class = std::variant<int, std::string>;

std::string spell(const Class& id) {
  return std::holds_alternative<int>(id) ? std::to_string(std::get<int>(id)) : std::get<std::string>(id);
}

/// Takes keywords one by one; None counts as not given.
class Keywords {
 public:
  explicit Keywords(const nb::kwargs& keywords) : rest_(nb::cast<nb::dict>(keywords.attr("copy")())) {}

  template <class T>
  std::optional<T> take(const char* name) {
    const nb::object value = rest_.attr("pop")(name, nb::none());
    if (value.is_none()) return std::nullopt;
    T result{};
    if (!nb::try_cast(value, result)) fail_type(name, value);
    return result;
  }

  template <class T>
  void read(const char* name, T& member) {
    if (auto value = take<T>(name)) member = std::move(*value);
  }

  template <class Enum>
  std::optional<Enum> choose(const char* name, const std::map<std::string, Enum>& choices) {
    const auto word = take<std::string>(name);
    if (!word) return std::nullopt;
    if (choices.contains(*word)) return choices.at(*word);
    std::string message = std::string(name) + " cannot be '" + *word + "'; it is one of";
    for (const auto& choice : choices) message += " '" + choice.first + "'";
    throw nb::value_error(message.c_str());
  }

  void refuse_the_rest() const {
    if (!rest_.empty()) throw nb::type_error(nb::str("there is no option {!r}").format(rest_.keys()[0]).c_str());
  }

 private:
  nb::dict rest_;
};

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
  Keywords given(keywords);
  ConvertOptions options{
      .score = given.take<float>("score"),
      .iou = given.take<float>("iou"),
      .max_detections = given.take<int>("max_detections"),
      .multi_label = given.take<bool>("multi_label"),
      .agnostic = given.take<bool>("agnostic"),
      .diou = given.take<bool>("diou"),
      .nms = given.choose<NmsForm>("nms", {{"fused", NmsForm::fused},
                                           {"batched", NmsForm::batched},
                                           {"efficient", NmsForm::efficient},
                                           {"onnx", NmsForm::onnx},
                                           {"none", NmsForm::none}}),
      .outputs = given.choose<OutputStyle>(
          "outputs",
          {{"detect", OutputStyle::detect}, {"batched", OutputStyle::batched}, {"efficient", OutputStyle::efficient}}),
      .fit =
          given.choose<Fit>("fit", {{"stretch", Fit::stretch}, {"letterbox", Fit::letterbox}, {"corner", Fit::corner}}),
      .bgr = given.take<bool>("model_bgr"),
  };
  given.read("fp16", options.fp16);
  given.read("fuse_heads", options.fuse_heads);
  given.read("names", options.names);
  given.read("weights", options.weights);
  given.read("batch_norm_epsilon", options.batch_norm_epsilon);
  given.read("family", options.family);
  given.read("anchors", options.anchors);
  given.read("mean", options.mean);
  given.read("deviation", options.deviation);
  if (const auto size = given.take<std::pair<int, int>>("size")) std::tie(options.width, options.height) = *size;
  if (const auto batch = given.take<Batch>("batch")) {
    options.batch = fixed_size(*batch).value_or(ConvertOptions::dynamic_batch);
  }
  if (const auto classes = given.take<std::vector<Class>>("classes")) {
    for (const Class& id : *classes) options.classes.push_back(spell(id));
  }
  if (const auto scores = given.take<std::map<Class, float>>("class_scores")) {
    for (const auto& [id, score] : *scores) options.class_scores[spell(id)] = score;
  }
  if (auto listener = given.take<nb::callable>("on_note")) options.on_note = to_listener(std::move(*listener));
  given.refuse_the_rest();
  return options;
}

void bind_convert(nb::module_& module) {
  module.def(
      "convert",
      [](std::variant<std::filesystem::path, Model> model, const PluginPaths& plugins, const nb::kwargs& keywords) {
        ConvertOptions options = convert_options(keywords);
        options.plugins = plugins;
        const nb::gil_scoped_release unlocked;
        return std::visit([&](auto& source) { return convert(std::move(source), options); }, model);
      },
      "model"_a, nb::kw_only(), "plugins"_a = nb::tuple(), "options"_a);
}

}  // namespace opgraft::python
