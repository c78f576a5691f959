#include "media/video/orientation.hpp"

#include <array>
#include <cmath>
#include <cstring>

namespace opgraft::video {
namespace {

/// The matrix takes a stored (x, y) to (ax + cy, bx + dy). An angle between quarter turns goes to the nearest.
std::uint32_t orientation_of(const void* display_matrix) {
  if (display_matrix == nullptr) return 1;
  std::array<std::int32_t, 9> matrix{};
  std::memcpy(matrix.data(), display_matrix, sizeof matrix);
  const double a = matrix[0];
  const double b = matrix[1];
  const double c = matrix[3];
  const double d = matrix[4];
  if (std::abs(a) >= std::abs(b)) return a < 0 ? (d < 0 ? 3 : 2) : (d < 0 ? 4 : 1);
  return b < 0 ? (c < 0 ? 7 : 8) : (c < 0 ? 6 : 5);
}

const void* display_matrix_of(av::Stream* stream) {
  const av::Functions& api = av::ffmpeg();
  if (api.av_stream_get_side_data != nullptr) return api.av_stream_get_side_data(stream, av::display_matrix, nullptr);
  av::Parameters* parameters = at(stream, av::stream_codecpar);
  av::SideData* found =
      api.av_packet_side_data_get(at(parameters, av::parameters_coded_side_data),
                                  at(parameters, av::parameters_nb_coded_side_data), av::display_matrix);
  return found != nullptr ? at(found, av::side_data) : nullptr;
}

}  // namespace

Orientation::Orientation(const Demuxer& demuxer)
    : containers_(orientation_of(display_matrix_of(demuxer.stream()))),
      is_said_once_(std::string_view(at(demuxer.decoder(), av::kind_name)) == "h264") {}

std::uint32_t Orientation::of(av::RawPicture* picture) {
  if (containers_ != 1) return containers_;
  if (av::Remark* remark = av::ffmpeg().av_frame_get_side_data(picture, av::picture_display_matrix)) {
    codecs_ = orientation_of(at(remark, av::remark_data));
  } else if (!is_said_once_ || at(picture, av::picture_pict_type) == av::intra_picture) {
    codecs_ = 1;
  }
  return codecs_;
}

}  // namespace opgraft::video
