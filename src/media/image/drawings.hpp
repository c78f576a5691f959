// Pictures that opgraft has drawn on. A comment marks them, so that drawing again replaces no original.
#pragma once

#include <filesystem>

#include "base/output.hpp"
#include "opgraft/image.hpp"

namespace opgraft::image {

inline constexpr const char* drawing_mark = "Drawn by opgraft";

OutputKind drawings();

/// save_image(), with the mark. It makes the folders that are missing.
void save_drawing(const Image& image, const std::filesystem::path& path);

}  // namespace opgraft::image
