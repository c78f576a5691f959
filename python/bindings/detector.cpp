// opgraft.Detector. Decoding and detecting run without the GIL.
#include "opgraft/detector.hpp"

#include <nanobind/ndarray.h>

#include <deque>
#include <limits>

#include "bindings.hpp"
#include "vision/convert/option_table.hpp"

namespace opgraft::python {
namespace {

namespace fs = std::filesystem;
using Array = nb::ndarray<nb::ro>;

/// Pixels whose order is known, whatever the call says of arrays.
struct RgbArray {
  Array pixels;
};

/// An image in any form that Python gives, with whatever keeps its memory alive.
using Source = std::variant<fs::path, nb::bytes, Array, RgbArray>;

/// A detector is pickled as the arguments that open it again.
struct OpenDetector : Detector {
  nb::tuple arguments;
};

std::size_t channels_of(const Array& array) { return array.ndim() == 3 ? array.shape(2) : 1; }

bool has_packed_rows(const Array& array) {
  const auto channels = static_cast<std::int64_t>(channels_of(array));
  return (channels == 1 || array.stride(2) == 1) && (array.shape(1) == 1 || array.stride(1) == channels) &&
         (array.shape(0) == 1 || array.stride(0) >= channels * static_cast<std::int64_t>(array.shape(1)));
}

Array checked(const Array& array, nb::handle image) {
  if (array.dtype() != nb::dtype<std::uint8_t>()) throw nb::type_error("an image's elements must be uint8");
  const std::size_t channels = channels_of(array);
  if (array.ndim() < 2 || array.ndim() > 3 || (channels != 1 && channels != 3 && channels != 4)) {
    throw nb::value_error("an image's shape must be (height, width) or (height, width, 1|3|4); a batch is a list");
  }
  if (std::max(array.shape(0), array.shape(1)) > std::numeric_limits<int>::max() / 4) {
    throw nb::value_error("the image is too large");
  }
  if (has_packed_rows(array)) return array;
  return Array(nb::cast<nb::ndarray<nb::ro, nb::c_contig>>(image));
}

bool is_pillow_image(nb::handle image) {
  const nb::object pillow = nb::module_::import_("sys").attr("modules").attr("get")("PIL.Image");
  return !pillow.is_none() && nb::isinstance(image, pillow.attr("Image"));
}

Source to_source(nb::handle image) {
  if (nb::isinstance<nb::bytes>(image)) return nb::borrow<nb::bytes>(image);
  if (fs::path path; nb::try_cast(image, path)) return path;
  if (Array array; !image.is_none() && nb::try_cast(image, array)) return checked(array, image);
  if (!is_pillow_image(image)) fail_type("an image", image);
  const nb::object pixels = nb::module_::import_("opgraft._pillow").attr("pixels_of")(image);
  return RgbArray{checked(nb::cast<Array>(pixels), pixels)};
}

ImageView view_of(const Array& array, bool bgr) {
  const PixelFormat colour = bgr ? PixelFormat::bgr : PixelFormat::rgb;
  const PixelFormat with_alpha = bgr ? PixelFormat::bgra : PixelFormat::rgba;
  const PixelFormat format = channels_of(array) == 4 ? with_alpha : colour;
  return {.pixels = static_cast<const std::uint8_t*>(array.data()),
          .width = static_cast<int>(array.shape(1)),
          .height = static_cast<int>(array.shape(0)),
          .pitch = array.shape(0) > 1 ? static_cast<std::size_t>(array.stride(0)) : 0,
          .format = channels_of(array) == 1 ? PixelFormat::gray : format,
          .on_gpu = array.device_type() == nb::device::cuda::value};
}

using ManyImages = Annotated<std::variant<nb::list, nb::tuple>, "list[Any] | tuple[_Image, ...]">;

std::vector<Detections> detect(const OpenDetector& detector, const nb::tuple& images, bool bgr, std::uintptr_t stream) {
  std::vector<Source> sources;
  for (const nb::handle image : images) sources.push_back(to_source(image));

  std::vector<Detections> found;
  {
    const nb::gil_scoped_release unlocked;
    std::deque<Image> decoded;
    std::vector<ImageView> views;
    for (const Source& source : sources) {
      if (const auto* array = std::get_if<Array>(&source)) {
        views.push_back(view_of(*array, bgr));
      } else if (const auto* rgb = std::get_if<RgbArray>(&source)) {
        views.push_back(view_of(rgb->pixels, false));
      } else if (const auto* file = std::get_if<nb::bytes>(&source)) {
        views.push_back(
            decoded.emplace_back(decode_image({static_cast<const std::byte*>(file->data()), file->size()})));
      } else {
        views.push_back(decoded.emplace_back(load_image(std::get<fs::path>(source))));
      }
    }
    found = detector.detect(views, reinterpret_cast<cuda::StreamHandle>(stream));  // NOLINT(performance-no-int-to-ptr)
  }
  return found;
}

std::vector<Detections> detect_many(const OpenDetector& detector, const ManyImages& images, bool bgr,
                                    std::uintptr_t stream) {
  return detect(detector, std::visit([](nb::handle held) { return nb::tuple(held); }, images.value), bgr, stream);
}

Detections detect_one(const OpenDetector& detector, nb::handle image, bool bgr, std::uintptr_t stream) {
  return std::move(detect(detector, nb::make_tuple(image), bgr, stream).front());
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
                   const nb::kwargs& keywords) {
  DetectorOptions options{.convert = convert_options(keywords),
                          .session = {.plugins = plugins, .threads = threads},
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
                                                            cache, lasting_keywords(keywords))};
}

using DetectorState =
    std::tuple<fs::path, std::optional<std::string>, PluginPaths, int, int, std::optional<fs::path>, nb::dict>;

void reopen_detector(OpenDetector* self, const DetectorState& state) {
  const auto& [model, runtime, plugins, threads, max_batch, cache, keywords] = state;
  open_detector(self, model, runtime, plugins, threads, max_batch, cache, nb::borrow<nb::kwargs>(keywords));
}

}  // namespace

void bind_detector(nb::module_& module) {
  bind_detection(module);
  nb::class_<OpenDetector>(
      module, "Detector",
      "A Darknet cfg, an ONNX export, a converted model or an engine, with its pre- and post-processing.\n\n"
      "Threads may share one. It is pickled as its paths and keywords, and opens its files again.")
      .def("__init__", open_detector, "model"_a, nb::kw_only(), "runtime"_a = nb::none(), "plugins"_a = nb::tuple(),
           "threads"_a = 0, "max_batch"_a = 0, "timing_cache"_a = nb::none(), "options"_a,
           nb::sig("def __init__(self, model: str | os.PathLike[str], *, "
                   "runtime: Literal['cpu', 'cuda', 'tensorrt'] | None = None, "
                   "plugins: Sequence[str | os.PathLike[str]] = (), threads: int = 0, max_batch: int = 0, "
                   "timing_cache: str | os.PathLike[str] | None = None, "
                   "**options: typing_extensions.Unpack[_ConvertOptions]) -> None"),
           "Opens a model, and converts it if need be, with the keywords of `convert`.\n\n"
           "By default an engine runs in TensorRT and anything else on the CPU. `threads` limits ONNX Runtime, and\n"
           "`max_batch` the images in one run; 0 chooses. `timing_cache` speeds up building an engine.")
      .def("__call__", detect_many, "images"_a, nb::kw_only(), "bgr"_a = false, "stream"_a = 0,
           "Detects in several images, in batches if the model has a batch above 1.")
      .def(
          "__call__", detect_one, "images"_a.none(), nb::kw_only(), "bgr"_a = false, "stream"_a = 0,
          nb::sig("def __call__(self, images: _Image, *, bgr: bool = False, stream: int = 0) -> list[Detection]"),
          "Detects in a path, the bytes of an image file, a PIL image, or a uint8 array, (H, W) or (H, W, 1|3|4).\n\n"
          "The best detection comes first. The call releases the GIL. `bgr` is for OpenCV's arrays. With TensorRT the\n"
          "array may be on the GPU, produced on the CUDA `stream`.")
      .def("__getstate__", [](const OpenDetector& self) { return self.arguments; })
      .def("__setstate__", reopen_detector)
      .def_prop_ro(
          "class_names", [](const OpenDetector& self) { return self.class_names(); }, "In the order of `class_id`.")
      .def_prop_ro(
          "runtime", [](const OpenDetector& self) { return to_string(self.runtime()); },
          "What runs the model: cpu, cuda or tensorrt.");
}

}  // namespace opgraft::python
