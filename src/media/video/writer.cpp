#include "media/video/writer.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <fstream>

#include "base/fail.hpp"
#include "media/image/drawings.hpp"

namespace opgraft::video {
namespace {

// Every usual rate divides it, and MPEG-4 takes no finer one.
constexpr av::Rational written_tick{1, 60'000};
// Nine hours. An MP4 has 31 bits for the time from one frame to the next.
constexpr std::int64_t longest_gap = std::int64_t{9} * 3600 * written_tick.denominator;

/// 4:2:0 has one colour for two pixels.
int even(int length) { return length + (length % 2); }

}  // namespace

/// The comment is in the index, which comes last, or first in a file that grows.
OutputKind drawings() {
  return {"a video drawn by opgraft", [](const std::filesystem::path& path) {
            constexpr std::streamoff searched = 2048;
            std::string end(searched, '\0');
            std::ifstream(path, std::ios::binary).seekg(-searched, std::ios::end).read(end.data(), searched);
            return (read_start(path, searched) + end).find(image::drawing_mark) != std::string::npos;
          }};
}

void Writer::Free::operator()(av::Format* format) const { av::ffmpeg().avformat_free_context(format); }

void Writer::Free::operator()(av::Io* io) const {
  av::ffmpeg().av_free(at(io, av::io_buffer));
  av::ffmpeg().avio_context_free(&io);
}

Writer::Writer(const std::filesystem::path& path, const Frame& first)
    : path_(path),
      live_(first.video->live),
      file_(path, drawings(), OutputFile::Folders::create),
      from_rgb_(even(first.view().width), even(first.view().height)),
      period_(std::llround(written_tick.denominator / first.video->rate)) {
  const av::Quiet quiet;
  open_encoder(even(first.view().width), even(first.view().height), first.video->rate);
  open_container();
}

void Writer::open_encoder(int width, int height, double rate) {
  const av::Functions& api = av::ffmpeg();
  for (const std::string_view name : {"libx264", "libopenh264", "mpeg4"}) {
    const av::CodecKind* kind = api.avcodec_find_encoder_by_name(name.data());
    if (kind == nullptr) continue;
    codec_.reset(av::allocated(api.avcodec_alloc_context3(kind)));
    at(codec_.get(), av::codec_width) = width;
    at(codec_.get(), av::codec_height) = height;
    at(codec_.get(), av::codec_pix_fmt) = api.av_get_pix_fmt("yuv420p");
    at(codec_.get(), av::codec_time_base) = written_tick;
    at(codec_.get(), av::codec_framerate) = {written_tick.denominator, static_cast<int>(period_)};
    av::Options options{{"flags", "+global_header"},
                        {"threads", "auto"},
                        {"log_level_offset", av::never_logged},
                        {"bf", "0"},
                        {"g", std::to_string(std::lround(2 * rate) + 1)},
                        {"colorspace", "bt709"},
                        {"color_primaries", "bt709"},
                        {"color_trc", "bt709"},
                        {"color_range", "tv"}};
    if (name == "libx264") {
      options.set("preset", "veryfast");
      options.set("crf", "20");
      if (live_) options.set("tune", "zerolatency");
    } else {
      options.set("b", std::to_string(std::llround(std::min(0.4 * width * height * rate, 2e8))));
      if (name == "mpeg4") options.set("qmax", "3");
    }
    if (api.avcodec_open2(codec_.get(), kind, options.get()) >= 0) return;
  }
  fail("cannot write {}: the installed FFmpeg has no H.264 or MPEG-4 encoder for {}x{}", path_.string(), width, height);
}

void Writer::open_container() {
  const av::Functions& api = av::ffmpeg();
  const auto write_bytes = [](void* self, const char* bytes, int size) {
    try {
      static_cast<Writer*>(self)->file_.write({bytes, static_cast<std::size_t>(size)});
      return size;
    } catch (...) {
      static_cast<Writer*>(self)->failure_ = std::current_exception();
      return -EIO;
    }
  };
  const auto seek = [](void* self, std::int64_t position, int whence) -> std::int64_t {
    return whence == SEEK_SET && static_cast<Writer*>(self)->file_.seek(position) ? position : -ESPIPE;
  };
  constexpr int buffer_bytes = 1 << 16;
  io_.reset(av::allocated(api.avio_alloc_context(av::allocated(api.av_malloc(buffer_bytes)), buffer_bytes, 1, this,
                                                 nullptr, write_bytes, live_ ? nullptr : +seek)));
  av::Format* format = nullptr;
  check(api.avformat_alloc_output_context2(&format, nullptr, "mp4", nullptr));
  format_.reset(format);
  at(format, av::format_pb) = io_.get();
  api.av_dict_set(&at(format, av::format_metadata), "comment", image::drawing_mark, 0);
  stream_ = av::allocated(api.avformat_new_stream(format, nullptr));
  at(stream_, av::stream_time_base) = written_tick;
  check(api.avcodec_parameters_from_context(at(stream_, av::stream_codecpar), codec_.get()));
  av::Options options{};
  if (live_) {
    options.set("movflags", "empty_moov+default_base_moof");
    options.set("frag_duration", std::to_string(av::duration_units_a_second));
    options.set("flush_packets", "1");
  }
  check(api.avformat_write_header(format, options.get()));
}

void Writer::write(const Image& image, double time) {
  const av::Picture picture = from_rgb_(image);
  const std::int64_t gap = std::llround(time * written_tick.denominator) - skipped_ticks_ - last_stamp_;
  skipped_ticks_ += std::max<std::int64_t>(gap - longest_gap, 0);
  last_stamp_ += std::clamp<std::int64_t>(gap, 1, longest_gap);
  at(picture.get(), av::picture_pts) = last_stamp_;
  encode(picture.get());
  if (live_) file_.show();
}

void Writer::finish() {
  const av::Quiet quiet;
  encode(nullptr);
  check(av::ffmpeg().av_write_trailer(format_.get()));
  file_.commit();
}

void Writer::encode(av::RawPicture* picture) {
  const av::Functions& api = av::ffmpeg();
  const av::Quiet quiet;
  check(api.avcodec_send_frame(codec_.get(), picture));
  for (;;) {
    const av::Packet packet(av::allocated(api.av_packet_alloc()));
    const int status = api.avcodec_receive_packet(codec_.get(), packet.get());
    if (status == av::try_again || status == av::end_of_file) return;
    check(status);
    at(packet.get(), av::packet_duration) = period_;  // Players leave out a last frame that has none.
    api.av_packet_rescale_ts(packet.get(), written_tick, at(stream_, av::stream_time_base));
    check(api.av_write_frame(format_.get(), packet.get()));
  }
}

void Writer::check(int status) {
  if (failure_) std::rethrow_exception(failure_);
  if (status < 0) fail("cannot write {}: {}", path_.string(), av::describe(status));
}

}  // namespace opgraft::video
