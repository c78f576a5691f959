#include <algorithm>

#include "base/fail.hpp"
#include "base/url.hpp"
#include "media/frames/sources.hpp"
#include "media/image/formats.hpp"
#include "media/video/containers.hpp"
#include "media/video/ffmpeg.hpp"

namespace opgraft::frames {

std::string Input::name() const {
  return kind == Kind::stream ? url_without_secrets(address) : name_without_secrets(address);
}

Frame Input::frame() const {
  Frame frame;
  frame.source = name();
  frame.input = position;
  return frame;
}

Frame Input::failure(const std::exception& error) const {
  const bool no_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  Frame failed = frame();
  failed.error = fmt::format("{}: {}", failed.source, no_memory ? "not enough memory to decode it" : error.what());
  return failed;
}

FrameDecoder parse_decoder(std::string_view name) {
  if (name == "auto") return FrameDecoder::automatic;
  if (name != "cpu" && name != "gpu") fail("the decoder must be auto, cpu or gpu, not '{}'", name);
  return name == "cpu" ? FrameDecoder::cpu : FrameDecoder::gpu;
}

std::vector<Input> list_inputs(std::span<const std::string> arguments) {
  std::vector<Input> inputs;
  for (const std::string& argument : arguments) {
    const std::filesystem::path path = argument;
    if (is_url(argument) || video::is_camera(path)) {
      inputs.push_back({argument, Kind::stream, inputs.size()});
    } else if (std::error_code absent; std::filesystem::is_directory(path, absent)) {
      for (const auto& photo : find_images({&path, 1})) inputs.push_back({photo.string(), Kind::photo, inputs.size()});
    } else {
      inputs.push_back({argument, video::is_video_file(path) ? Kind::video : Kind::photo, inputs.size()});
    }
  }
  return inputs;
}

void refuse_empty_folder(const std::filesystem::path& folder) {
  std::error_code unreadable;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder, unreadable)) {
    if (!video::is_named_like_a_video(file)) continue;
    fail("there are no {} files in {}; name its videos, as in {}", image::format_names, folder.string(),
         (folder / "*").string() + file.extension().string());
  }
  fail("there are no {} files in {}", image::format_names, folder.string());
}

void require_decoders(std::span<const Input> inputs) {
  if (std::ranges::any_of(inputs, [](const Input& input) { return input.kind != Kind::photo; })) video::av::ffmpeg();
}

}  // namespace opgraft::frames
