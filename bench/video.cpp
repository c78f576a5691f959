// Frames a second through a video, beside the two things that bound it: NVDEC alone and the engine alone.
//
//   video_bench ENGINE CLIP
#include "feed.hpp"
#include "media/video/decoder.hpp"

namespace opgraft {
namespace {

/// From packets in memory to surfaces that nothing reads.
double bare_nvdec_rate(const std::string& clip) {
  const video::Nvdec nvdec(cuda::current_device().index);
  video::Demuxer demuxer(clip, {});
  std::vector<video::av::Packet> packets;
  while (packets.emplace_back(demuxer.read())) continue;
  video::Decoder decoder(demuxer, &nvdec);
  double frames = 0;
  const double seconds = seconds_for([&] {
    for (const video::av::Packet& packet : packets) {
      for (decoder.send(packet.get()); decoder.receive();) ++frames;
    }
  });
  return frames / seconds;
}

void report(const std::filesystem::path& engine, const Detector& detector, const std::string& clip) {
  fmt::print("engine alone: {:.0f} a second\n", bare_engine_rate(engine, detector, clip));
  for (int run = 0; run < 3; ++run) {
    fmt::print("NVDEC alone: {:.0f} a second\n", bare_nvdec_rate(clip));
    for (const FrameDecoder decoder : {FrameDecoder::gpu, FrameDecoder::cpu})
      report_stream(detector, {&clip, 1}, decoder);
  }
}

}  // namespace
}  // namespace opgraft

int main(int argc, char** argv) {
  return opgraft::run_feed_bench({argv, argv + argc}, "video_bench ENGINE CLIP", opgraft::report);
}
