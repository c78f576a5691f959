#include "media/video/ffmpeg.hpp"

#include <dlfcn.h>

#include "base/fail.hpp"
#include "media/video/library.hpp"

namespace opgraft::video::av {
namespace {

thread_local int quiet_scopes = 0;
thread_local unsigned logged_errors = 0;
decltype(Functions::av_log_default_callback) default_log = nullptr;

/// The callback is the whole process's, so the messages of FFmpeg's other users pass.
void filter_log(void* object, int level, const char* format, std::va_list arguments) {
  if (quiet_scopes == 0) return default_log(object, level, format, arguments);
  if (level <= log_error) ++logged_errors;
}

const Installation& installation() {
  static const Installation found = find_installation();
  return found;
}

void* symbol(void* library, const char* name) {
  void* address = dlsym(library, name);
  if (address == nullptr) fail("the installed FFmpeg lacks {}", name);
  return address;
}

/// The offsets hold only for libraries that are what their files are named, and that share one libavutil.
void check_versions(void* avformat, void* swscale, const Release& release) {
  const auto version = [](void* library, const char* name) {
    return reinterpret_cast<unsigned (*)()>(symbol(library, name))();
  };
  const auto is = [&](void* library, const char* name, int major) {
    return std::cmp_equal(version(library, name) >> 16U, major);
  };
  const unsigned own = version(avformat, "avformat_version");
  if (own < oldest_avformat || !is(avformat, "avformat_version", release.avformat)) {
    fail("video needs FFmpeg 4.2 to {}, and the installed one is another (libavformat {}.{})", releases.back().name,
         own >> 16U, (own >> 8U) & 0xffU);
  }
  if (!is(avformat, "avcodec_version", release.avformat) || !is(avformat, "avutil_version", release.avutil) ||
      !is(swscale, "swscale_version", release.swscale) || !is(swscale, "avutil_version", release.avutil)) {
    fail("the libraries of the installed FFmpeg {} belong to different releases", release.name);
  }
}

Functions load_ffmpeg() {
  const Release& release = releases[installation().release];
  // A handle also reaches what its library depends on: libavcodec and libavutil.
  void* avformat = installation().open("avformat", release.avformat);
  void* swscale = installation().open("swscale", release.swscale);
  check_versions(avformat, swscale, release);

  Functions api{};
  api.release = installation().release;
#define OPGRAFT_LOAD(library, name) api.name = reinterpret_cast<decltype(api.name)>(symbol(library, #name))
  OPGRAFT_LOAD(avformat, av_malloc);
  OPGRAFT_LOAD(avformat, av_free);
  OPGRAFT_LOAD(avformat, av_strerror);
  OPGRAFT_LOAD(avformat, av_log_set_callback);
  OPGRAFT_LOAD(avformat, av_log_default_callback);
  OPGRAFT_LOAD(avformat, av_dict_set);
  OPGRAFT_LOAD(avformat, av_dict_free);
  OPGRAFT_LOAD(avformat, av_get_pix_fmt);
  OPGRAFT_LOAD(avformat, av_frame_alloc);
  OPGRAFT_LOAD(avformat, av_frame_free);
  OPGRAFT_LOAD(avformat, av_frame_get_buffer);
  OPGRAFT_LOAD(avformat, av_frame_get_side_data);
  OPGRAFT_LOAD(avformat, av_frame_copy_props);
  OPGRAFT_LOAD(avformat, av_frame_apply_cropping);
  OPGRAFT_LOAD(avformat, av_buffer_ref);
  OPGRAFT_LOAD(avformat, av_buffer_unref);
  OPGRAFT_LOAD(avformat, av_hwdevice_ctx_alloc);
  OPGRAFT_LOAD(avformat, av_hwdevice_ctx_init);
  OPGRAFT_LOAD(avformat, av_hwframe_transfer_data);
  OPGRAFT_LOAD(avformat, av_packet_alloc);
  OPGRAFT_LOAD(avformat, av_packet_free);
  OPGRAFT_LOAD(avformat, av_packet_rescale_ts);
  OPGRAFT_LOAD(avformat, avcodec_find_encoder_by_name);
  OPGRAFT_LOAD(avformat, avcodec_alloc_context3);
  OPGRAFT_LOAD(avformat, avcodec_free_context);
  OPGRAFT_LOAD(avformat, avcodec_parameters_to_context);
  OPGRAFT_LOAD(avformat, avcodec_parameters_from_context);
  OPGRAFT_LOAD(avformat, avcodec_open2);
  OPGRAFT_LOAD(avformat, avcodec_send_packet);
  OPGRAFT_LOAD(avformat, avcodec_receive_frame);
  OPGRAFT_LOAD(avformat, avcodec_send_frame);
  OPGRAFT_LOAD(avformat, avcodec_receive_packet);
  OPGRAFT_LOAD(avformat, avformat_network_init);
  OPGRAFT_LOAD(avformat, av_find_input_format);
  OPGRAFT_LOAD(avformat, avformat_alloc_context);
  OPGRAFT_LOAD(avformat, avformat_open_input);
  OPGRAFT_LOAD(avformat, avformat_close_input);
  OPGRAFT_LOAD(avformat, avformat_find_stream_info);
  OPGRAFT_LOAD(avformat, av_find_best_stream);
  OPGRAFT_LOAD(avformat, av_guess_frame_rate);
  OPGRAFT_LOAD(avformat, av_read_frame);
  OPGRAFT_LOAD(avformat, avio_size);
  OPGRAFT_LOAD(avformat, avformat_alloc_output_context2);
  OPGRAFT_LOAD(avformat, avformat_free_context);
  OPGRAFT_LOAD(avformat, avformat_new_stream);
  OPGRAFT_LOAD(avformat, avformat_write_header);
  OPGRAFT_LOAD(avformat, av_write_frame);
  OPGRAFT_LOAD(avformat, av_write_trailer);
  OPGRAFT_LOAD(avformat, avio_alloc_context);
  OPGRAFT_LOAD(avformat, avio_context_free);
  OPGRAFT_LOAD(swscale, sws_getContext);
  OPGRAFT_LOAD(swscale, sws_freeContext);
  OPGRAFT_LOAD(swscale, sws_getCoefficients);
  OPGRAFT_LOAD(swscale, sws_getColorspaceDetails);
  OPGRAFT_LOAD(swscale, sws_setColorspaceDetails);
  OPGRAFT_LOAD(swscale, sws_scale);
  if (release.name >= 7) {
    OPGRAFT_LOAD(avformat, av_packet_side_data_get);
  } else {
    OPGRAFT_LOAD(avformat, av_stream_get_side_data);
  }
#undef OPGRAFT_LOAD
  default_log = api.av_log_default_callback;
  api.avformat_network_init();
  return api;
}

}  // namespace

const Functions& ffmpeg() {
  static const Functions api = load_ffmpeg();
  return api;
}

const InputFormat* camera_format() {
  static const InputFormat* const format = [] {
    void* avdevice = installation().open("avdevice", releases[ffmpeg().release].avformat);
    reinterpret_cast<void (*)()>(symbol(avdevice, "avdevice_register_all"))();
    return ffmpeg().av_find_input_format("video4linux2");
  }();
  if (format == nullptr) fail("the installed FFmpeg was built without Video4Linux, so it cannot read a camera");
  return format;
}

std::string describe(int status) {
  std::array<char, 128> text{};
  ffmpeg().av_strerror(status, text.data(), text.size());
  return text.data();
}

Picture make_picture(int width, int height, const char* format) {
  Picture picture(allocated(ffmpeg().av_frame_alloc()));
  at(picture.get(), picture_width) = width;
  at(picture.get(), picture_height) = height;
  at(picture.get(), picture_format) = ffmpeg().av_get_pix_fmt(format);
  if (ffmpeg().av_frame_get_buffer(picture.get(), 64) < 0) throw std::bad_alloc();
  return picture;
}

Options::Options(std::initializer_list<std::pair<const char*, std::string>> options) {
  for (const auto& [name, value] : options) set(name, value);
}

Quiet::Quiet() : errors_before_(logged_errors) {
  // Each time, since another user of these libraries, such as Python's av, may have set its own since.
  ffmpeg().av_log_set_callback(filter_log);
  ++quiet_scopes;
}

Quiet::~Quiet() { --quiet_scopes; }

bool Quiet::saw_error() const { return logged_errors != errors_before_; }

}  // namespace opgraft::video::av
