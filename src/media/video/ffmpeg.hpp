// FFmpeg's libraries, loaded at run time.
#pragma once

#include <cstdarg>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>

#include "media/video/abi.hpp"

namespace opgraft::video::av {

/// Each has the name of FFmpeg's function.
struct Functions {
  void* (*av_malloc)(std::size_t);
  void (*av_free)(void*);
  int (*av_strerror)(int, char*, std::size_t);
  void (*av_log_set_callback)(void (*)(void*, int, const char*, std::va_list));
  void (*av_log_default_callback)(void*, int, const char*, std::va_list);
  int (*av_dict_set)(Dictionary**, const char*, const char*, int);
  void (*av_dict_free)(Dictionary**);
  int (*av_get_pix_fmt)(const char*);
  RawPicture* (*av_frame_alloc)();
  void (*av_frame_free)(RawPicture**);
  int (*av_frame_get_buffer)(RawPicture*, int);
  Remark* (*av_frame_get_side_data)(const RawPicture*, int);
  int (*av_frame_copy_props)(RawPicture*, const RawPicture*);
  int (*av_frame_apply_cropping)(RawPicture*, int);
  Reference* (*av_buffer_ref)(Reference*);
  void (*av_buffer_unref)(Reference**);
  Reference* (*av_hwdevice_ctx_alloc)(int);
  int (*av_hwdevice_ctx_init)(Reference*);
  int (*av_hwframe_transfer_data)(RawPicture*, const RawPicture*, int);

  RawPacket* (*av_packet_alloc)();
  void (*av_packet_free)(RawPacket**);
  void (*av_packet_rescale_ts)(RawPacket*, Rational, Rational);
  SideData* (*av_packet_side_data_get)(const SideData*, int, int);  ///< From release 7.
  const CodecKind* (*avcodec_find_encoder_by_name)(const char*);
  Codec* (*avcodec_alloc_context3)(const CodecKind*);
  void (*avcodec_free_context)(Codec**);
  int (*avcodec_parameters_to_context)(Codec*, const Parameters*);
  int (*avcodec_parameters_from_context)(Parameters*, const Codec*);
  int (*avcodec_open2)(Codec*, const CodecKind*, Dictionary**);
  int (*avcodec_send_packet)(Codec*, const RawPacket*);
  int (*avcodec_receive_frame)(Codec*, RawPicture*);
  int (*avcodec_send_frame)(Codec*, const RawPicture*);
  int (*avcodec_receive_packet)(Codec*, RawPacket*);

  int (*avformat_network_init)();
  const InputFormat* (*av_find_input_format)(const char*);
  Format* (*avformat_alloc_context)();
  int (*avformat_open_input)(Format**, const char*, const InputFormat*, Dictionary**);
  void (*avformat_close_input)(Format**);
  int (*avformat_find_stream_info)(Format*, Dictionary**);
  int (*av_find_best_stream)(Format*, int, int, int, const CodecKind**, int);
  Rational (*av_guess_frame_rate)(Format*, Stream*, RawPicture*);
  void* (*av_stream_get_side_data)(const Stream*, int, void*);  ///< Up to release 6.
  int (*av_read_frame)(Format*, RawPacket*);
  std::int64_t (*avio_size)(Io*);
  int (*avformat_alloc_output_context2)(Format**, const void*, const char*, const char*);
  void (*avformat_free_context)(Format*);
  Stream* (*avformat_new_stream)(Format*, const CodecKind*);
  int (*avformat_write_header)(Format*, Dictionary**);
  int (*av_write_frame)(Format*, RawPacket*);
  int (*av_write_trailer)(Format*);
  Io* (*avio_alloc_context)(void*, int, int, void*, void*, int (*)(void*, const char*, int),
                            std::int64_t (*)(void*, std::int64_t, int));
  void (*avio_context_free)(Io**);

  Scaler* (*sws_getContext)(int, int, int, int, int, int, int, void*, void*, const double*);
  void (*sws_freeContext)(Scaler*);
  const int* (*sws_getCoefficients)(int);
  int (*sws_getColorspaceDetails)(Scaler*, int**, int*, int**, int*, int*, int*, int*);
  int (*sws_setColorspaceDetails)(Scaler*, const int*, int, const int*, int, int, int, int);
  int (*sws_scale)(Scaler*, const std::uint8_t* const*, const int*, int, int, std::uint8_t* const*, const int*);

  /// The position in `releases`.
  std::size_t release;
};

/// Throws one line, with the command that installs it, if there is no FFmpeg or only an unknown one.
const Functions& ffmpeg();

/// Video4Linux, from libavdevice, which nothing else needs.
const InputFormat* camera_format();

template <class Owner, class Value>
Value& at(Owner* owner, const Member<Owner, Value>& member) {
  return *reinterpret_cast<Value*>(reinterpret_cast<std::byte*>(owner) + member.offsets[ffmpeg().release]);
}

template <class Owner, class Value>
const Value& at(const Owner* owner, const Member<Owner, Value>& member) {
  return *reinterpret_cast<const Value*>(reinterpret_cast<const std::byte*>(owner) + member.offsets[ffmpeg().release]);
}

/// FFmpeg's words for a negative status. Unlike its log, they never hold a URL.
std::string describe(int status);

struct Free {
  void operator()(Codec* codec) const { ffmpeg().avcodec_free_context(&codec); }
  void operator()(RawPacket* packet) const { ffmpeg().av_packet_free(&packet); }
  void operator()(RawPicture* picture) const { ffmpeg().av_frame_free(&picture); }
  void operator()(Reference* reference) const { ffmpeg().av_buffer_unref(&reference); }
  void operator()(Scaler* scaler) const { ffmpeg().sws_freeContext(scaler); }
};
template <class Object>
using Owned = std::unique_ptr<Object, Free>;
using Packet = Owned<RawPacket>;
using Picture = Owned<RawPicture>;

template <class Object>
Object* allocated(Object* object) {
  if (object == nullptr) throw std::bad_alloc();
  return object;
}

/// A picture with rows as long and as aligned as FFmpeg's vector code wants them.
Picture make_picture(int width, int height, const char* format);

class Options {
 public:
  Options(std::initializer_list<std::pair<const char*, std::string>> options);
  ~Options() { ffmpeg().av_dict_free(&dictionary_); }
  Options(const Options&) = delete;
  Options& operator=(const Options&) = delete;

  void set(const char* name, const std::string& value) { ffmpeg().av_dict_set(&dictionary_, name, value.c_str(), 0); }
  Dictionary** get() { return &dictionary_; }

 private:
  Dictionary* dictionary_ = nullptr;
};

/// While one exists, what FFmpeg logs on this thread is not printed, since it may quote a password.
class Quiet {
 public:
  Quiet();
  ~Quiet();
  Quiet(const Quiet&) = delete;
  Quiet& operator=(const Quiet&) = delete;

  /// Whether it has logged an error since this was made.
  bool saw_error() const;

 private:
  unsigned errors_before_;
};

/// For a codec's "log_level_offset", which silences the threads that it starts.
inline constexpr const char* never_logged = "128";

}  // namespace opgraft::video::av
