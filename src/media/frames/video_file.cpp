#include "media/frames/sources.hpp"
#include "media/video/recording.hpp"

namespace opgraft::frames {
namespace {

class VideoFile : public FrameSource {
 public:
  VideoFile(const Input& input, std::optional<int> gpu) : input_(input), nvdec_(video::nvdec_on(gpu)) {}

  std::vector<Frame> read(std::size_t most) override {
    std::vector<Frame> frames;
    try {
      if (!recording_ && !ended_)
        recording_.emplace(std::make_unique<video::Demuxer>(input_.address, stop_.get_token()), nvdec_.get());
      while (!ended_ && frames.size() < most) {
        std::optional<Frame> frame = recording_->next();
        ended_ = !frame;
        if (ended_) break;
        frame->source = input_.address;
        frame->input = input_.position;
        frames.push_back(std::move(*frame));
      }
    } catch (const std::exception& error) {
      ended_ = true;
      if (!stop_.stop_requested()) frames.push_back(input_.failure(error));
    }
    return frames;
  }

  void stop() override { stop_.request_stop(); }

 private:
  const Input& input_;
  std::stop_source stop_;
  std::unique_ptr<video::Nvdec> nvdec_;
  std::optional<video::Recording> recording_;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<FrameSource> open_video_file(const Input& input, std::optional<int> gpu) {
  return std::make_unique<VideoFile>(input, gpu);
}

}  // namespace opgraft::frames
