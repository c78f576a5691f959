// opgraft.Detector. Decoding and detecting run without the GIL.
#include "opgraft/detector.hpp"

#include "images.hpp"
#include "runtime/cuda/device_scope.hpp"
#include "stream.hpp"
#include "vision/convert/option_table.hpp"

namespace opgraft::python {
namespace {

namespace fs = std::filesystem;

/// A detector is pickled as the arguments that open it again.
struct OpenDetector : Detector {
  nb::tuple arguments;
};

/// One for all images, or one for each.
using Threshold = std::optional<std::variant<float, std::vector<std::optional<float>>>>;

std::vector<ImageThresholds> thresholds_for(std::size_t images, const Threshold& score, const Threshold& iou) {
  const auto of_image = [&](const Threshold& given, std::size_t image) -> std::optional<float> {
    if (!given) return std::nullopt;
    if (const auto* shared = std::get_if<float>(&*given)) return *shared;
    const auto& each = std::get<1>(*given);
    if (each.size() != images) throw nb::value_error("a list of thresholds needs one for each image");
    return each[image];
  };
  std::vector<ImageThresholds> all;
  for (std::size_t image = 0; image < images; ++image) all.push_back({of_image(score, image), of_image(iou, image)});
  return all;
}

nb::object detect(const OpenDetector& detector, nb::handle given, bool bgr, std::optional<bool> channels_first,
                  std::optional<double> max_value, std::uintptr_t stream, const Threshold& score,
                  const Threshold& iou) {
  const cuda::DeviceScope scope(detector.device());
  Images images(given, {bgr, channels_first, max_value, stream});
  std::vector<Detections> found = [&] {
    const nb::gil_scoped_release unlocked;
    const std::vector<ImageView> views = images.views();
    return detector.detect(views, thresholds_for(views.size(), score, iou), images.stream());
  }();
  return images.is_batch() ? nb::cast(std::move(found)) : nb::cast(std::move(found.front()));
}

bool is_path_keyword(const std::string& keyword) {
  return std::ranges::any_of(conversion::option_table(), [&](const options::Option& option) {
    return option.python_name() == keyword && option.member.kind == options::Kind::path;
  });
}

/// Paths are absolute, since another process may have another working folder.
nb::dict lasting_keywords(const nb::kwargs& keywords) {
  nb::dict lasting;
  for (const auto& [name, value] : keywords) {
    const auto keyword = nb::cast<std::string>(name);
    if (keyword == "on_note") continue;
    fs::path path;
    const bool is_file = is_path_keyword(keyword) && nb::try_cast(value, path) && fs::is_regular_file(path);
    lasting[name] = is_file ? nb::cast(fs::absolute(path)) : nb::module_::import_("copy").attr("copy")(value);
  }
  return lasting;
}

void open_detector(OpenDetector* self, const fs::path& model, const std::optional<std::string>& runtime,
                   const PluginPaths& plugins, int threads, int max_batch, const std::optional<fs::path>& timing_cache,
                   std::optional<int> device, const nb::kwargs& keywords) {
  DetectorOptions options{.convert = convert_options(keywords),
                          .session = {.plugins = plugins, .threads = threads, .device = device},
                          .max_batch = max_batch};
  options.session.build.timing_cache = timing_cache.value_or("");
  if (runtime) options.session.runtime = parse_runtime(*runtime);
  Detector opened = [&] {
    const nb::gil_scoped_release unlocked;
    return Detector(model, options);
  }();
  PluginPaths libraries;
  for (const fs::path& plugin : plugins) libraries.push_back(fs::absolute(plugin));
  const auto cache = timing_cache && !timing_cache->empty() ? std::optional(fs::absolute(*timing_cache)) : std::nullopt;
  new (self) OpenDetector{std::move(opened), nb::make_tuple(fs::absolute(model), runtime, libraries, threads, max_batch,
                                                            cache, lasting_keywords(keywords), device)};
}

using DetectorState = std::tuple<fs::path, std::optional<std::string>, PluginPaths, int, int, std::optional<fs::path>,
                                 nb::dict, std::optional<int>>;

void reopen_detector(OpenDetector* self, const DetectorState& state) {
  const auto& [model, runtime, plugins, threads, max_batch, cache, keywords, device] = state;
  open_detector(self, model, runtime, plugins, threads, max_batch, cache, device, nb::borrow<nb::kwargs>(keywords));
}

}  // namespace

void bind_detector(nb::module_& module) {
  bind_detection(module);
  bind_stream(module);
  module.def("find_images", [](const std::vector<fs::path>& paths) { return find_images(paths); }, "paths"_a);
  nb::class_<OpenDetector>(
      module, "Detector",
      "A Darknet cfg, an ONNX export, a converted model or an engine, with its pre- and post-processing.\n\n"
      "Threads may share one. It is pickled as its paths and keywords, and opens its files again.")
      .def("__init__", open_detector, "model"_a, nb::kw_only(), "runtime"_a = nb::none(), "plugins"_a = nb::tuple(),
           "threads"_a = 0, "max_batch"_a = 0, "timing_cache"_a = nb::none(), "device"_a = nb::none(), "options"_a,
           nb::sig("def __init__(self, model: str | os.PathLike[str], *, "
                   "runtime: Literal['cpu', 'cuda', 'tensorrt'] | None = None, "
                   "plugins: Sequence[str | os.PathLike[str]] = (), threads: int = 0, max_batch: int = 0, "
                   "timing_cache: str | os.PathLike[str] | None = None, device: int | None = None, "
                   "**options: typing_extensions.Unpack[_ConvertOptions]) -> None"),
           "Opens a model, and converts it if need be, with the keywords of `convert`.\n\n"
           "By default an engine runs in TensorRT and anything else on the CPU. `threads` limits ONNX Runtime, and\n"
           "`max_batch` the images in one run; 0 chooses. `timing_cache` speeds up building an engine.\n"
           "`device` is its GPU; by default the current one.")
      .def(
          "__call__", detect, "images"_a.none(), nb::kw_only(), "bgr"_a = false, "channels_first"_a = nb::none(),
          "max_value"_a = nb::none(), "stream"_a = 0, "score"_a = nb::none(), "iou"_a = nb::none(),
          "Detects in a path, the bytes of an image file, a PIL image or an array. The best detection comes first.\n\n"
          "A list of images, or an array of four axes, gives a list for each image. `bgr` is for OpenCV's arrays.\n"
          "`channels_first` settles a shape that leaves a doubt, and `max_value` is white, unless the array is uint8.\n"
          "`score` and `iou` hold for this call alone, and may be lists with one for each image.\n"
          "With TensorRT it may be on the GPU, produced on the CUDA `stream`. The call releases the GIL.")
      .def(
          "stream",
          [](const OpenDetector& self, const StreamInputs& inputs, bool images, bool keep_going,
             const Annotated<std::string, "Literal['auto', 'cpu', 'gpu']">& decoder) {
            return Stream(self, inputs, {images, keep_going, decoder.value});
          },
          "inputs"_a, nb::kw_only(), "images"_a = false, "keep_going"_a = false, "decoder"_a = "auto",
          nb::keep_alive<0, 1>(),
          "Yields the results for photos, folders, video files, cameras such as /dev/video0, and URLs, in order.\n\n"
          "A file loses no frame. A live source gives its newest, and reconnects. An input that cannot be read to its\n"
          "end raises Error after its good frames; with `keep_going` it yields a result that has an `error`.\n"
          "`images` keeps each result's pixels. `decoder` says where JPEGs and video are decoded, with TensorRT.")
      .def("__getstate__", [](const OpenDetector& self) { return self.arguments; })
      .def("__setstate__", reopen_detector)
      .def_prop_ro(
          "class_names", [](const OpenDetector& self) { return self.class_names(); }, "In the order of `class_id`.")
      .def_prop_ro(
          "device", [](const OpenDetector& self) { return self.device(); }, "Its GPU; None on the CPU.")
      .def_prop_ro(
          "runtime", [](const OpenDetector& self) { return to_string(self.runtime()); },
          "What runs the model: cpu, cuda or tensorrt.");
}

}  // namespace opgraft::python
