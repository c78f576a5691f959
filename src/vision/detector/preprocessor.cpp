#include "vision/detector/preprocessor.hpp"

#include <array>

#include "../../../ops/letterbox/placement.hpp"
#include "base/fail.hpp"
#include "registry/find_operator.hpp"

namespace opgraft::detector {
namespace {

const char* name_of(Fit fit) {
  if (fit == Fit::stretch) return "stretch";
  return fit == Fit::letterbox ? "letterbox" : "corner";
}

}  // namespace

Preprocessor::Preprocessor(const Preprocessing& settings, DataType input_type, op::Device device)
    : settings_(settings), type_(input_type), device_(device) {
  if (input_type != DataType::float32 && input_type != DataType::float16) {
    fail("a detector's input must be float32 or float16, not {}", to_string(input_type));
  }
  context(false);  // So that settings that cannot work fail before the first picture.
}

Dims Preprocessor::dims(int batch) const { return {batch, settings_.channels, settings_.height, settings_.width}; }

std::size_t Preprocessor::slot_bytes() const { return element_count(dims(1)) * size_of(type_); }

op::Context& Preprocessor::context(bool from_bgr) {
  if (const auto found = contexts_.find(from_bgr); found != contexts_.end()) return found->second;
  const char* colours = settings_.bgr ? "bgr" : "rgb";
  const op::Attributes attributes{
      {"width", op::Ints{settings_.width}},
      {"height", op::Ints{settings_.height}},
      {"fit", op::Strings{name_of(settings_.fit)}},
      {"source", op::Strings{from_bgr ? "bgr" : "rgb"}},
      {"planes", op::Strings{settings_.channels == 1 ? "gray" : colours}},
      {"border", op::Floats{settings_.border}},
      {"mean", op::Floats(settings_.mean.begin(), settings_.mean.end())},
      {"deviation", op::Floats(settings_.deviation.begin(), settings_.deviation.end())},
      {"fp16", op::Ints{type_ == DataType::float16 ? 1 : 0}},
  };
  return contexts_.try_emplace(from_bgr, op::Instance(builtin_operator("Letterbox"), attributes), device_)
      .first->second;
}

void Preprocessor::run(const ImageView& picture, std::byte* slot, cuda::StreamHandle stream) {
  const std::array inputs{op::Tensor{.type = op::Type::uint8,
                                     .shape = {1, picture.height, picture.width, bytes_per_pixel(picture.format)},
                                     .data = const_cast<std::uint8_t*>(picture.pixels)}};
  const std::array outputs{op::Tensor{.type = static_cast<op::Type>(type_), .shape = dims(1), .data = slot}};
  const bool from_bgr = picture.format == PixelFormat::bgr || picture.format == PixelFormat::bgra;
  context(from_bgr).run(inputs, outputs, {.stream = stream});
}

PictureMap::PictureMap(const Preprocessing& settings, const ImageView& picture, Space space) {
  const letterbox::Placement at =
      letterbox::place({picture.width, picture.height}, {settings.width, settings.height}, name_of(settings.fit));
  const auto axis = [&](int input, float offset, float placed, float extent) {
    return Axis{space == Space::fractions ? static_cast<float>(input) : 1, offset, placed, extent};
  };
  x = axis(settings.width, at.left, at.width, picture.width);
  y = axis(settings.height, at.top, at.height, picture.height);
}

}  // namespace opgraft::detector
