#pragma once

#include <filesystem>
#include <string_view>

namespace opgraft::image {

/// Completes "not a ... image".
inline constexpr std::string_view format_names = "JPEG, PNG, WebP, BMP or TIFF";

/// Formats that cannot be decoded count too, so that such a photo is reported rather than skipped.
bool is_named_like_a_picture(const std::filesystem::path& path);
/// The same by the first bytes.
bool starts_like_a_picture(std::string_view start);

}  // namespace opgraft::image
