// Images a second through a folder of JPEGs, beside the two things that bound it: nvJPEG alone and the engine alone.
//
//   photos_bench ENGINE PHOTO_FOLDER
#include <deque>
#include <future>

#include "base/files.hpp"
#include "feed.hpp"
#include "media/frames/sources.hpp"
#include "media/nvjpeg/nvjpeg.hpp"

namespace opgraft {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t run_photos = 6400;
constexpr std::size_t long_run_photos = 10 * run_photos;

/// Each thread decodes one batch again and again, from memory into the same buffers.
double bare_nvjpeg_rate(std::span<const fs::path> photos, std::size_t threads, std::size_t batch) {
  std::deque<std::string> files;
  std::vector<cuda::Buffer> buffers;
  std::vector<nvjpeg::Job> jobs;
  for (std::size_t i = 0; i < threads * batch; ++i) {
    const fs::path& photo = photos[i % photos.size()];
    const Image image = load_image(photo);
    jobs.push_back(
        {files.emplace_back(read_file(photo)), buffers.emplace_back(image.pixels().size()).data(), image.width()});
  }
  std::deque<nvjpeg::Decoder> decoders;
  while (decoders.size() < threads) decoders.emplace_back(nvjpeg::library());
  const auto run = [&, device = cuda::current_device().index](std::size_t rounds) {
    std::vector<std::future<void>> running;
    for (std::size_t i = 0; i < threads; ++i) {
      running.push_back(std::async(std::launch::async, [&, i] {
        cuda::set_device(device);
        for (std::size_t round = 0; round < rounds; ++round) {
          if (!decoders[i].decode(std::span(jobs).subspan(i * batch, batch))) fail("nvJPEG refuses a photo");
        }
      }));
    }
    for (std::future<void>& each : running) each.get();
  };
  run(1);
  const std::size_t rounds = run_photos / jobs.size();
  return static_cast<double>(rounds * jobs.size()) / seconds_for([&] { run(rounds); });
}

void report(const fs::path& engine, const Detector& detector, const std::string& folder) {
  const std::vector<fs::path> photos = find_images(std::array{fs::path(folder)});
  if (photos.empty()) fail("there are no photos in {}", folder);
  fmt::print("engine alone: {:.0f} a second\n", bare_engine_rate(engine, detector, photos.front()));
  for (const auto& [threads, batch] : {std::pair{2, 64}, {4, 32}}) {
    fmt::print("nvJPEG alone, {} x {}: {:.0f} a second\n", threads, batch, bare_nvjpeg_rate(photos, threads, batch));
  }
  std::vector<std::string> files;  // Each is read and decoded every time.
  while (files.size() < long_run_photos) files.push_back(photos[files.size() % photos.size()]);
  for (int run = 0; run < 3; ++run) {
    for (const FrameDecoder decoder : {FrameDecoder::gpu, FrameDecoder::cpu}) {
      report_stream(detector, std::span(files).first(run_photos), decoder);
    }
  }
  report_stream(detector, files, FrameDecoder::gpu);
}

}  // namespace
}  // namespace opgraft

int main(int argc, char** argv) {
  opgraft::frames::start_photo_decoders(opgraft::long_run_photos, std::nullopt).wait();  // As `detect` would.
  return opgraft::run_feed_bench({argv, argv + argc}, "photos_bench ENGINE PHOTO_FOLDER", opgraft::report);
}
