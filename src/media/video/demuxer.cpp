#include "media/video/demuxer.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <thread>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "media/video/containers.hpp"

namespace opgraft::video {
namespace {

/// A camera or server that sends nothing for this long is taken to be gone.
constexpr std::chrono::seconds patience{10};
// No playlists: a file must not make FFmpeg open other files or the network, nor a server a file.
constexpr const char* file_formats =
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,nut,dv,rm,ivf,yuv4mpegpipe,h264,hevc,m4v,mpegvideo,mjpeg,jpeg_pipe,"
    "obu";
constexpr const char* network_protocols = "tcp,udp,tls,rtp,srtp,http,https,httpproxy,crypto,rtmp,rtmps,srt";
constexpr std::string_view schemes = "rtsp rtsps rtmp rtmps http https srt tcp udp rtp";

std::string_view name_of(av::Format* format) { return at(at(format, av::format_iformat), av::input_name); }

/// A playlist has a size even while its stream goes on.
bool has_size(av::Format* format) {
  const std::string_view name = name_of(format);
  av::Io* io = at(format, av::format_pb);
  return io != nullptr && !name.starts_with("hls") && name != "dash" && name != "sdp" && av::ffmpeg().avio_size(io) > 0;
}

Length length_of_file(const std::string& path) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return Length::unknown;
  std::ifstream file(path, std::ios::binary);
  return length_of(file);
}

}  // namespace

void Demuxer::Close::operator()(av::Format* format) const {
  const av::Quiet quiet;
  av::ffmpeg().avformat_close_input(&format);
}

Demuxer::Demuxer(const std::string& input, std::stop_token stop)
    : kind_(is_url(input) ? Kind::url : (is_camera(input) ? Kind::camera : Kind::file)), stop_(std::move(stop)) {
  const av::Quiet quiet;
  const Length length = kind_ == Kind::file ? length_of_file(input) : Length::unknown;
  truncated_ = length == Length::too_short;
  if (length == Length::as_stated) whole_file_ = input;
  open(input);
  choose_stream();
  duration_ = std::max(0., static_cast<double>(at(format_.get(), av::format_duration)) / av::duration_units_a_second);
  live_ = kind_ == Kind::camera || (kind_ == Kind::url && duration_ == 0 && !has_size(format_.get()));
  rate_ = av::ffmpeg().av_guess_frame_rate(format_.get(), stream_, nullptr).value();
  if (rate_ == 0 || rate_ >= 1000) rate_ = 25;  // That is the clock's rate, for want of a better guess.
}

void Demuxer::open(const std::string& input) {
  const av::Functions& api = av::ffmpeg();
  av::Options options{};
  std::string address = input;
  const av::InputFormat* forced = nullptr;
  if (kind_ == Kind::file) {
    std::error_code absent;
    const bool piped = std::filesystem::is_fifo(input, absent);
    address = piped ? fmt::format("pipe:{}", open_pipe(input)) : "file:" + input;
    options.set("protocol_whitelist", piped ? "pipe" : "file");
    options.set("format_whitelist", file_formats);
  } else if (kind_ == Kind::camera) {
    forced = av::camera_format();
  } else {
    const std::string scheme = to_lower(input.substr(0, input.find(':')));
    if (std::ranges::count(split(schemes, ' '), scheme) == 0) fail("a URL must start with one of: {}", schemes);
    address.replace(0, scheme.size(), scheme);
    options.set("protocol_whitelist", network_protocols);
    options.set("rtsp_flags", "prefer_tcp");  // Over UDP a busy machine loses parts of frames.
    options.set("allowed_media_types", "video");
    if (scheme.starts_with("rtsp")) options.set("analyzeduration", "500000");  // The server describes its streams.
  }

  av::Format* format = av::allocated(api.avformat_alloc_context());
  const auto gives_up = [](void* self) -> int {
    return static_cast<Demuxer*>(self)->stopped() || static_cast<Demuxer*>(self)->out_of_patience();
  };
  at(format, av::format_interrupt_callback) = {gives_up, this};
  if (kind_ == Kind::camera) at(format, av::format_flags) |= av::non_blocking;  // Its reads ask no callback.
  restart_patience();
  if (const int status = api.avformat_open_input(&format, address.c_str(), forced, options.get()); status < 0) {
    if (truncated_) fail("truncated video: it ends before its index, without which no frame can be read");
    if (kind_ == Kind::file && status == -EINVAL) fail("not a video file");
    fail("cannot open it{}: {}", kind_ == Kind::url ? "" : " as video", describe(status));
  }
  format_.reset(format);
}

/// FFmpeg would open it to block, and asks whether to give up only between reads.
int Demuxer::open_pipe(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) fail("cannot open it as video: {}", av::describe(-errno));
  pipe_.reset(fdopen(descriptor, "rb"));
  if (!pipe_) {
    ::close(descriptor);
    throw std::bad_alloc();
  }
  // Until a writer comes, a read would report the end.
  pollfd readable{.fd = descriptor, .events = POLLIN, .revents = 0};
  while (poll(&readable, 1, 50) <= 0) {
    if (stopped()) fail("it was stopped before anything came");
  }
  return descriptor;
}

void Demuxer::choose_stream() {
  const av::Functions& api = av::ffmpeg();
  restart_patience();
  // What this fails to learn, the decoder does; and a camera has said it all.
  const av::Quiet quiet;
  if (kind_ != Kind::camera) api.avformat_find_stream_info(format_.get(), nullptr);
  note_skipped_pages(quiet);
  index_ = api.av_find_best_stream(format_.get(), av::media_video, -1, -1, &decoder_, 0);
  if (index_ == av::no_decoder) fail("the installed FFmpeg has no decoder for its video");
  if (index_ < 0) fail("{}", truncated_ ? "truncated video: it ends before its first frame" : "it holds no video");
  stream_ = at(format_.get(), av::format_streams)[index_];
}

av::Packet Demuxer::read() {
  restart_patience();
  while (!stopped()) {
    const av::Quiet quiet;
    av::Packet packet(av::allocated(av::ffmpeg().av_packet_alloc()));
    const int status = av::ffmpeg().av_read_frame(format_.get(), packet.get());
    if (status >= 0) note_skipped_pages(quiet);
    // An empty one repeats the frame before it.
    if (status >= 0 && at(packet.get(), av::packet_stream_index) == index_ && at(packet.get(), av::packet_size) > 0) {
      ++packets_;
      return packet;
    }
    if (status >= 0 && !live_) restart_patience();
    if ((status >= 0 || status == av::try_again) && !out_of_patience()) {
      if (status < 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
      continue;
    }
    // Matroska and HTTP only log an early end.
    if (status == av::end_of_file && quiet.saw_error()) truncated_ = true;
    if (status == av::end_of_file) note_skipped_chunks();
    if (status != av::end_of_file || out_of_patience()) failure_ = describe(status);
    break;
  }
  return nullptr;
}

/// A wrong checksum in an Ogg file is only logged.
void Demuxer::note_skipped_pages(const av::Quiet& quiet) {
  if (kind_ == Kind::file && name_of(format_.get()) == "ogg" && quiet.saw_error()) skipped_ = true;
}

/// FFmpeg searches an AVI for its next chunk without a word. Too few frames alone may be ones that a camera dropped.
void Demuxer::note_skipped_chunks() {
  if (whole_file_.empty() || name_of(format_.get()) != "avi" || packets_ >= std::llround(duration_ * rate_)) return;
  std::ifstream file(whole_file_, std::ios::binary);
  skipped_ = has_broken_chunks(file);
}

bool Demuxer::has_open_frames() const { return name_of(format_.get()) == "mpegts"; }

void Demuxer::restart_patience() { deadline_ = std::chrono::steady_clock::now() + patience; }

bool Demuxer::out_of_patience() const { return kind_ != Kind::file && std::chrono::steady_clock::now() > deadline_; }

std::string Demuxer::describe(int status) const {
  return out_of_patience() ? fmt::format("nothing came for {} seconds", patience.count()) : av::describe(status);
}

}  // namespace opgraft::video
