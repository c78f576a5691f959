#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "opgraft/image.hpp"

namespace opgraft::image {

/// Refuses an empty image, and one above the pixel limit, before any memory is taken for it.
void check_size(std::int64_t width, std::int64_t height);

/// Refuses a view that cannot be right, and spells out its pitch.
ImageView checked(ImageView view);

inline std::size_t row_bytes(const ImageView& view) {
  return static_cast<std::size_t>(view.width) * bytes_per_pixel(view.format);
}

/// A view that keeps the owner of its pixels alive.
inline std::shared_ptr<const ImageView> held_by(std::shared_ptr<void> owner, const ImageView& view) {
  const auto both = std::make_shared<std::pair<ImageView, std::shared_ptr<void>>>(view, std::move(owner));
  return {both, &both->first};
}

/// Copies the rows of a checked host view, and leaves no gaps between them.
void pack_rows(const ImageView& view, std::byte* to);

}  // namespace opgraft::image
