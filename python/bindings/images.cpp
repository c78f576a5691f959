#include "images.hpp"

#include <cmath>
#include <limits>

namespace opgraft::python {
namespace {

using Array = nb::ndarray<nb::ro>;

/// Asks without importing: nobody holds an instance of a class whose module is not loaded.
bool is_instance(nb::handle value, const char* module, const char* type) {
  const nb::object loaded = nb::module_::import_("sys").attr("modules").attr("get")(module);
  return !loaded.is_none() && nb::isinstance(value, loaded.attr(type));
}

bool is_on_gpu(const Array& array) { return array.device_type() == nb::device::cuda::value; }

/// The owner of a GPU's array makes `stream` wait for its pending work, as DLPack specifies.
bool import_array(nb::handle given, std::uintptr_t stream, Array& array) {
  if (given.is_none() || !nb::try_cast(given, array)) return false;
  constexpr std::uintptr_t default_stream = 1;
  if (is_on_gpu(array) && nb::hasattr(given, "__dlpack__")) {
    array = nb::cast<Array>(given.attr("__dlpack__")("stream"_a = stream == 0 ? default_stream : stream));
  }
  const int device = array.device_type();
  if (!is_on_gpu(array) && device != nb::device::cpu::value && device != nb::device::cuda_host::value &&
      device != nb::device::cuda_managed::value) {
    throw nb::value_error("an array must be in host memory or on a CUDA GPU");
  }
  return true;
}

bool counts_channels(std::size_t extent) { return extent == 1 || extent == 3 || extent == 4; }

[[noreturn]] void refuse_shape(const Array& array, const char* reason) {
  const std::vector<std::int64_t> shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  throw nb::value_error(nb::str("an array of shape {} {}").format(nb::tuple(nb::cast(shape)), reason).c_str());
}

/// Only in PyTorch are three planes known to be one image. Elsewhere they may be a stack of grey ones.
bool has_channels_first(const Array& array, std::optional<bool> stated, bool is_torch) {
  if (array.ndim() == 2) return false;
  if (array.ndim() != 3 && array.ndim() != 4) refuse_shape(array, "is neither an image nor a batch");
  const bool first = counts_channels(array.shape(array.ndim() - 3));
  const bool last = counts_channels(array.shape(array.ndim() - 1));
  if (stated) {
    if (!(*stated ? first : last)) refuse_shape(array, "does not have 1, 3 or 4 channels where channels_first says");
    return *stated;
  }
  if (!first && !last) refuse_shape(array, "has no axis of 1, 3 or 4 channels; a batch of grey images is (N, H, W, 1)");
  if (array.ndim() == 3 && !is_torch) {
    if (last) return false;
    refuse_shape(array, "may be one image or several grey ones: give channels_first=True, or the shape (N, H, W, 1)");
  }
  if (first && last) refuse_shape(array, "may have its channels first or last: give channels_first=True or False");
  return first;
}

/// The axes of an array with its channels last, whether or not it has a batch or channels.
struct PixelAxes {
  explicit PixelAxes(const Array& array) {
    const std::size_t skipped = array.ndim() == 4 ? 0 : 1;
    for (std::size_t axis = 0; axis < array.ndim(); ++axis) {
      extents.at(axis + skipped) = static_cast<std::int64_t>(array.shape(axis));
      strides.at(axis + skipped) = array.stride(axis);
    }
  }

  bool has_packed_rows() const {
    const auto [images, height, width, channels] = extents;
    return (channels == 1 || strides[3] == 1) && (width == 1 || strides[2] == channels) &&
           (height == 1 || strides[1] >= channels * width);
  }

  std::array<std::int64_t, 4> extents{1, 1, 1, 1};
  std::array<std::int64_t, 4> strides{};
};

PixelFormat pixel_format_of(std::int64_t channels, bool bgr) {
  if (channels == 1) return PixelFormat::gray;
  if (channels == 4) return bgr ? PixelFormat::bgra : PixelFormat::rgba;
  return bgr ? PixelFormat::bgr : PixelFormat::rgb;
}

}  // namespace

Images::Images(nb::handle given, const ArrayTerms& terms) : terms_(terms) {
  if (terms.max_value && (!std::isfinite(*terms.max_value) || *terms.max_value <= 0)) {
    throw nb::value_error("max_value must be a positive number");
  }
  is_batch_ = nb::isinstance<nb::list>(given) || nb::isinstance<nb::tuple>(given);
  if (is_batch_) {
    for (const nb::handle image : nb::tuple(given)) add(image, false);
  } else {
    add(given, true);
  }
}

void Images::add(nb::handle image, bool may_be_batch) {
  if (nb::isinstance<nb::bytes>(image)) {
    sources_.emplace_back(nb::borrow<nb::bytes>(image));
  } else if (std::filesystem::path path; nb::try_cast(image, path)) {
    sources_.emplace_back(path);
  } else if (is_instance(image, "PIL.Image", "Image")) {
    add_array(nb::module_::import_("opgraft._pillow").attr("pixels_of")(image), {}, false);
  } else {
    add_array(image, terms_, may_be_batch);
  }
}

void Images::add_array(nb::handle given, const ArrayTerms& terms, bool may_be_batch) {
  const bool is_torch = is_instance(given, "torch", "Tensor");
  const nb::object pixels = is_torch ? given.attr("detach")() : nb::borrow(given);
  Array array;
  if (!import_array(pixels, terms.stream, array)) fail_type("an image", given);
  const bool is_planar = has_channels_first(array, terms.channels_first, is_torch);
  if (array.ndim() == 4 && !may_be_batch) refuse_shape(array, "is a batch, which cannot be part of a list");
  is_batch_ = is_batch_ || array.ndim() == 4;

  const bool is_bytes = array.dtype() == nb::dtype<std::uint8_t>();
  if (!is_bytes && !terms.max_value) {
    throw nb::type_error("an image's elements must be uint8, or max_value must say what white is, such as 1 or 255");
  }
  const bool rescales = terms.max_value && !(is_bytes && terms.max_value == 255);
  if (is_planar || rescales || !PixelAxes(array).has_packed_rows()) {
    const nb::object repack = nb::module_::import_("opgraft._arrays").attr("packed_bytes");
    const nb::object white = rescales ? nb::cast(*terms.max_value) : nb::none();
    import_array(repack(pixels, is_on_gpu(array), is_planar, white, terms.stream), terms.stream, array);
  }

  const PixelAxes axes(array);
  const auto [images, height, width, channels] = axes.extents;
  if (std::max(height, width) > std::numeric_limits<int>::max() / 4) throw nb::value_error("the image is too large");
  for (std::int64_t image = 0; image < images; ++image) {
    sources_.emplace_back(
        ImageView{.pixels = static_cast<const std::uint8_t*>(array.data()) + (image * axes.strides[0]),
                  .width = static_cast<int>(width),
                  .height = static_cast<int>(height),
                  .pitch = height > 1 ? static_cast<std::size_t>(axes.strides[1]) : 0,
                  .format = pixel_format_of(channels, terms.bgr),
                  .on_gpu = is_on_gpu(array)});
  }
  arrays_.push_back(std::move(array));
}

cuda::StreamHandle Images::stream() const {
  return reinterpret_cast<cuda::StreamHandle>(terms_.stream);  // NOLINT(performance-no-int-to-ptr)
}

std::vector<ImageView> Images::views() {
  // A detector's own streams do not wait for the default one.
  if (terms_.stream == 0 && std::ranges::any_of(arrays_, is_on_gpu)) cuda::synchronize(nullptr);
  std::vector<ImageView> views;
  for (const auto& source : sources_) {
    if (const auto* view = std::get_if<ImageView>(&source)) {
      views.push_back(*view);
    } else if (const auto* file = std::get_if<nb::bytes>(&source)) {
      views.push_back(decoded_.emplace_back(decode_image({static_cast<const std::byte*>(file->data()), file->size()})));
    } else {
      views.push_back(decoded_.emplace_back(load_image(std::get<std::filesystem::path>(source))));
    }
  }
  return views;
}

}  // namespace opgraft::python
