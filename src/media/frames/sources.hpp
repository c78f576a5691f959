// A source for each kind of input.
#pragma once

#include <exception>
#include <filesystem>
#include <future>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "media/nvjpeg/nvjpeg.hpp"
#include "opgraft/frames.hpp"

namespace opgraft::frames {

enum class Kind { photo, video, stream };

struct Input {
  /// A path or a URL. It may hold a password.
  std::string address;
  Kind kind = Kind::photo;
  std::size_t position = 0;

  /// What may be printed and stored.
  std::string name() const;
  /// A frame of this input, as yet without pixels.
  Frame frame() const;
  Frame failure(const std::exception& error) const;
};

/// From "auto", "cpu" or "gpu".
FrameDecoder parse_decoder(std::string_view name);

/// Each folder is replaced with its photos.
std::vector<Input> list_inputs(std::span<const std::string> arguments);
[[noreturn]] void refuse_empty_folder(const std::filesystem::path& folder);
/// Throws now if video is among them and FFmpeg is missing.
void require_decoders(std::span<const Input> inputs);
/// Starts the GPU's JPEG decoders on another thread, if it has any, while the caller loads its model. It may set
/// a variable of CUDA's, so it is for a program's start: before CUDA and before other threads.
std::future<void> start_photo_decoders(std::size_t photos, std::optional<int> device);
std::unique_ptr<FrameSource> open(std::vector<Input> inputs, const FrameOptions& options);

/// On this thread, on the CPU. `file` is what `input` holds.
Frame decode_photo(const Input& input, std::string_view file);
/// Reads it into `file`, and gives a frame without pixels, or with the error.
Frame read_photo(const Input& input, std::string& file);

// `inputs` must outlive these.

/// However many there are, it decodes only `2 * threads` photos and one read() ahead.
std::unique_ptr<FrameSource> open_photos(std::span<const Input> inputs, std::size_t threads);
std::unique_ptr<FrameSource> open_photos_on_gpu(std::span<const Input> inputs, std::size_t threads,
                                                const nvjpeg::Library& library);
/// These two decode on `gpu`, if there is one.
std::unique_ptr<FrameSource> open_video_file(const Input& input, std::optional<int> gpu);
std::unique_ptr<FrameSource> open_streams(std::span<const Input> inputs, std::optional<int> gpu);

}  // namespace opgraft::frames
