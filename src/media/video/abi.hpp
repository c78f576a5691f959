// The part of FFmpeg's binary interface that opgraft uses, on 64-bit Linux.
// tests/python/test_video_abi.py compares every number here with a release's headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace opgraft::video::av {

/// A major release of FFmpeg, and the majors of its libraries. Within one, members are only appended.
struct Release {
  int name;
  int avformat;  ///< libavcodec and libavdevice have the same.
  int avutil;
  int swscale;
};

inline constexpr std::array<Release, 6> releases{{
    {4, 58, 56, 5},
    {5, 59, 57, 6},
    {6, 60, 58, 7},
    {7, 61, 59, 8},
    {8, 62, 60, 9},
    {9, 63, 61, 10},
}};
/// libavformat 58.29, of FFmpeg 4.2.
inline constexpr unsigned oldest_avformat = (58U << 16U) | (29U << 8U);

struct CodecKind;    // AVCodec
struct Codec;        // AVCodecContext
struct CudaDevice;   // AVCUDADeviceContext
struct Device;       // AVHWDeviceContext
struct Dictionary;   // AVDictionary
struct Format;       // AVFormatContext
struct InputFormat;  // AVInputFormat
struct Io;           // AVIOContext
struct Parameters;   // AVCodecParameters
struct RawPacket;    // AVPacket
struct RawPicture;   // AVFrame
struct Reference;    // AVBufferRef
struct Remark;       // AVFrameSideData
struct Scaler;       // SwsContext
struct SideData;     // AVPacketSideData
struct Stream;       // AVStream
struct Surfaces;     // AVHWFramesContext

struct Rational {
  int numerator;
  int denominator;

  /// 0 if it is unknown.
  double value() const { return numerator > 0 && denominator > 0 ? static_cast<double>(numerator) / denominator : 0; }
};

struct Interrupt {
  int (*asks)(void* context);
  void* context;
};

using Planes = std::array<std::uint8_t*, 8>;
using Pitches = std::array<int, 8>;

/// Where a member lies in each of `releases`; -1 where it is not used.
template <class Owner, class Value>
struct Member {
  int offsets[releases.size()];
};

// AVFormatContext
inline constexpr Member<Format, InputFormat*> format_iformat{8, 8, 8, 8, 8, 8};
inline constexpr Member<Format, Io*> format_pb{32, 32, 32, 32, 32, 32};
inline constexpr Member<Format, Stream**> format_streams{48, 48, 48, 48, 48, 48};
inline constexpr Member<Format, std::int64_t> format_duration{1096, 72, 72, 104, 104, 104};
inline constexpr Member<Format, int> format_flags{1120, 96, 96, 128, 128, 128};
inline constexpr Member<Format, Interrupt> format_interrupt_callback{1224, 200, 200, 216, 216, 216};
inline constexpr Member<Format, Dictionary*> format_metadata{1200, 176, 176, 192, 192, 192};

// AVCodec
inline constexpr Member<CodecKind, const char*> kind_name{0, 0, 0, 0, 0, 0};

// AVInputFormat
inline constexpr Member<InputFormat, const char*> input_name{0, 0, 0, 0, 0, 0};

// AVIOContext
inline constexpr Member<Io, void*> io_buffer{8, 8, 8, 8, 8, 8};

// AVStream
inline constexpr Member<Stream, Rational> stream_time_base{24, 16, 32, 32, 32, 32};
inline constexpr Member<Stream, Parameters*> stream_codecpar{208, 208, 16, 16, 16, 16};

// AVCodecParameters
inline constexpr Member<Parameters, SideData*> parameters_coded_side_data{-1, -1, -1, 32, 32, 32};
inline constexpr Member<Parameters, int> parameters_nb_coded_side_data{-1, -1, -1, 40, 40, 40};

// AVPacketSideData
inline constexpr Member<SideData, void*> side_data{0, 0, 0, 0, 0, 0};

// AVFrameSideData
inline constexpr Member<Remark, void*> remark_data{8, 8, 8, 8, 8, 8};

// AVCodecContext
inline constexpr Member<Codec, int> codec_width{116, 116, 116, 116, 112, 112};
inline constexpr Member<Codec, int> codec_height{120, 120, 120, 120, 116, 116};
inline constexpr Member<Codec, int> codec_pix_fmt{136, 136, 136, 140, 136, 136};
inline constexpr Member<Codec, Rational> codec_time_base{100, 100, 100, 84, 84, 84};
inline constexpr Member<Codec, Rational> codec_pkt_timebase{884, 724, 716, 92, 92, 92};
inline constexpr Member<Codec, Rational> codec_framerate{872, 712, 704, 100, 100, 100};
inline constexpr Member<Codec, Reference*> codec_hw_device_ctx{1032, 872, 864, 560, 560, 560};

// AVPacket
inline constexpr Member<RawPacket, std::int64_t> packet_pts{8, 8, 8, 8, 8, 8};
inline constexpr Member<RawPacket, int> packet_size{32, 32, 32, 32, 32, 32};
inline constexpr Member<RawPacket, int> packet_stream_index{36, 36, 36, 36, 36, 36};
inline constexpr Member<RawPacket, int> packet_flags{40, 40, 40, 40, 40, 40};
inline constexpr Member<RawPacket, std::int64_t> packet_duration{64, 64, 64, 64, 64, 64};

// AVFrame
inline constexpr Member<RawPicture, Planes> picture_data{0, 0, 0, 0, 0, 0};
inline constexpr Member<RawPicture, Pitches> picture_linesize{64, 64, 64, 64, 64, 64};
inline constexpr Member<RawPicture, int> picture_width{104, 104, 104, 104, 104, 104};
inline constexpr Member<RawPicture, int> picture_height{108, 108, 108, 108, 108, 108};
inline constexpr Member<RawPicture, int> picture_format{116, 116, 116, 116, 116, 116};
inline constexpr Member<RawPicture, int> picture_pict_type{124, 124, 124, 124, 120, 120};
inline constexpr Member<RawPicture, std::int64_t> picture_pts{136, 136, 136, 136, 136, 136};
inline constexpr Member<RawPicture, std::int64_t> picture_best_effort_timestamp{408, 344, 344, 320, 304, 304};
inline constexpr Member<RawPicture, int> picture_colorspace{396, 332, 332, 308, 292, 292};
inline constexpr Member<RawPicture, int> picture_color_range{384, 320, 320, 296, 280, 280};
inline constexpr Member<RawPicture, int> picture_flags{380, 316, 316, 292, 276, 276};
inline constexpr Member<RawPicture, int> picture_decode_error_flags{440, 376, 376, 344, 320, 320};
inline constexpr Member<RawPicture, Reference*> picture_hw_frames_ctx{480, 392, 392, 352, 328, 328};
inline constexpr Member<RawPicture, std::size_t> picture_crop_top{496, 408, 408, 368, 344, 344};
inline constexpr Member<RawPicture, std::size_t> picture_crop_left{512, 424, 424, 384, 360, 360};

// AVBufferRef
inline constexpr Member<Reference, void*> reference_data{8, 8, 8, 8, 8, 8};

// AVHWDeviceContext, AVCUDADeviceContext and AVHWFramesContext
inline constexpr Member<Device, CudaDevice*> device_hwctx{24, 24, 24, 16, 16, 16};
inline constexpr Member<CudaDevice, void*> device_cuda_ctx{0, 0, 0, 0, 0, 0};
inline constexpr Member<CudaDevice, void*> device_stream{8, 8, 8, 8, 8, 8};
inline constexpr Member<Surfaces, int> surfaces_sw_format{72, 72, 72, 64, 64, 64};

inline constexpr int media_video = 0;                    // AVMEDIA_TYPE_VIDEO
inline constexpr int display_matrix = 5;                 // AV_PKT_DATA_DISPLAYMATRIX
inline constexpr int picture_display_matrix = 6;         // AV_FRAME_DATA_DISPLAYMATRIX
inline constexpr int intra_picture = 1;                  // AV_PICTURE_TYPE_I
inline constexpr int key_packet = 1;                     // AV_PKT_FLAG_KEY
inline constexpr int corrupt_packet = 2;                 // AV_PKT_FLAG_CORRUPT
inline constexpr int discarded_packet = 4;               // AV_PKT_FLAG_DISCARD
inline constexpr int corrupt_picture = 1;                // AV_FRAME_FLAG_CORRUPT
inline constexpr int full_range = 2;                     // AVCOL_RANGE_JPEG
inline constexpr int bt709 = 1;                          // AVCOL_SPC_BT709
inline constexpr int ycgco = 8;                          // AVCOL_SPC_YCGCO
inline constexpr int smpte2085 = 11;                     // AVCOL_SPC_SMPTE2085
inline constexpr int cuda_device = 2;                    // AV_HWDEVICE_TYPE_CUDA
inline constexpr int crop_exactly = 1;                   // AV_FRAME_CROP_UNALIGNED
inline constexpr int try_again = -11;                    // AVERROR(EAGAIN)
inline constexpr int end_of_file = -541478725;           // AVERROR_EOF
inline constexpr int no_decoder = -1128613112;           // AVERROR_DECODER_NOT_FOUND
inline constexpr int non_blocking = 4;                   // AVFMT_FLAG_NONBLOCK
inline constexpr int log_error = 16;                     // AV_LOG_ERROR
inline constexpr int bicubic = 4;                        // SWS_BICUBIC
inline constexpr int full_chroma = 8192;                 // SWS_FULL_CHR_H_INT
inline constexpr int accurate_rounding = 262144;         // SWS_ACCURATE_RND
inline constexpr int duration_units_a_second = 1000000;  // AV_TIME_BASE
inline constexpr std::int64_t no_time = std::numeric_limits<std::int64_t>::min();

}  // namespace opgraft::video::av
