#include "vision/layouts/own_frame.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "vision/layouts/input.hpp"

namespace opgraft::conversion {
namespace {

/// A convolution's own padding may be written as a node, and moves nothing.
constexpr std::int64_t most_kernel_padding = 3;

Ints pads_of(Export& original, const Node& pad) {
  const std::string& given = pad.input(1);
  if (given.empty()) return pad.get<Ints>("pads").value_or(Ints());
  const Constant* constant = original.index().constant(given);
  return constant != nullptr ? constant->ints() : original.sample({given}).at(given).to_vector<std::int64_t>();
}

bool shifts_picture(Export& original, const Node& pad) {
  const Ints pads = pads_of(original, pad);
  return std::ranges::any_of(std::span(pads).first(pads.size() / 2),
                             [](std::int64_t each) { return std::abs(each) > most_kernel_padding; });
}

}  // namespace

std::optional<OwnFrame> find_own_frame(Export& original) {
  OwnFrame frame;
  for (const Node* node : preparing_nodes(original.index(), original.input())) {
    const bool shifts = node->is("Pad") && shifts_picture(original, *node);
    if (shifts || is_one_of(*node, {"Resize", "Upsample"})) frame.tensor = node->outputs.at(0);
    frame.has_border |= shifts;
  }
  Dims dims = frame.tensor.empty() ? Dims() : original.dims(frame.tensor);
  if (dims.size() < 3) return std::nullopt;
  if (dims.back() <= 3) dims.pop_back();
  frame.width = dims.back();
  frame.height = dims[dims.size() - 2];
  if (!frame.has_border && frame.width == original.width() && frame.height == original.height()) return std::nullopt;
  return frame;
}

bool follows_input(const Export& original, const OwnFrame& frame, const BoxForm& form) {
  if (form.space == Space::fractions) return !frame.has_border;
  if (!form.centre) return false;
  const auto miss_by = [&, place = form.place, centre = *form.centre](std::int64_t width, std::int64_t height) {
    return std::hypot(centre[0] - (place[0] * static_cast<float>(width) / static_cast<float>(original.width())),
                      centre[1] - (place[1] * static_cast<float>(height) / static_cast<float>(original.height())));
  };
  return miss_by(original.width(), original.height()) < miss_by(frame.width, frame.height);
}

void refuse_own_frame(const OwnFrame& frame) {
  fail(
      "the model makes a picture of {0}x{1} from its input, and its boxes seem to be in that one; cut it there with "
      "`opgraft graph extract --input {2}` and give --size {0}x{1}, or give --layout if they are in the input's pixels",
      frame.width, frame.height, printable(frame.tensor));
}

}  // namespace opgraft::conversion
