// What can be told of a video without FFmpeg.
#pragma once

#include <filesystem>
#include <istream>

namespace opgraft::video {

bool is_named_like_a_video(const std::filesystem::path& path);
/// Goes by the content, but opens no file that is named like a picture.
bool is_video_file(const std::filesystem::path& path);
/// A Video4Linux device, plugged in or not.
bool is_camera(const std::filesystem::path& path);

enum class Length { unknown, as_stated, too_short };

/// A file's length beside what its outermost chunks say. FFmpeg takes a cut between two frames for the end.
Length length_of(std::istream& file);
/// Whether one of an AVI's chunks, at any depth, is followed by something else.
bool has_broken_chunks(std::istream& avi);

}  // namespace opgraft::video
