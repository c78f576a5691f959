// Images a second through a folder of JPEGs, beside the two things that bound it: nvJPEG alone and the engine alone.
//
//   photos_bench ENGINE PHOTO_FOLDER
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <future>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "measuring.hpp"
#include "media/nvjpeg/nvjpeg.hpp"

namespace opgraft {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t run_photos = 6400;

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

double bare_engine_rate(const fs::path& engine, const Detector& detector, const std::string& photo) {
  const std::vector<Frame> frames = open_frames({&photo, 1}, {.decoder = PhotoDecoder::gpu})->read(1);
  if (!frames.front().held) fail("nvJPEG refuses {}", photo);
  BareEngine bare(Engine(engine), frames.front().view(), &ShapeRange::max);
  return detector.max_batch() / std::min({bare.seconds(), bare.seconds(), bare.seconds()});
}

/// The photos are repeated to make up `count`; each is read and decoded every time.
void report_stream(const Detector& detector, std::span<const fs::path> photos, PhotoDecoder decoder, std::size_t count,
                   int runs) {
  std::vector<std::string> files;
  while (files.size() < count) files.push_back(photos[files.size() % photos.size()]);
  std::size_t detections = 0;
  std::size_t peak = 0;
  const auto run = [&] {
    detections = 0;
    DetectionStream results = detector.stream(open_frames(files, detector.frame_options(decoder)));
    while (const std::optional<FrameDetections> result = results.next()) {
      if (!result->frame.error.empty()) fail("{}", result->frame.error);
      detections += result->detections.size();
      if (result->frame.input % 256 == 0) peak = std::max(peak, resident_bytes());
    }
  };
  std::vector<double> rates;
  while (std::ssize(rates) < runs) rates.push_back(static_cast<double>(count) / seconds_for(run));
  fmt::print("{} photos decoded on the {}: {:.0f} a second; {} detections; peak {} MB resident\n", count,
             decoder == PhotoDecoder::gpu ? "GPU" : "CPU", fmt::join(rates, ", "), detections, peak >> 20U);
}

void report(const fs::path& engine, const fs::path& folder) {
  const std::vector<fs::path> photos = find_images({&folder, 1});
  if (photos.empty()) fail("there are no photos in {}", folder.string());
  const Detector detector(engine);
  fmt::print("{}, TensorRT {}, batch {}\n", cuda::current_device().name, tensorrt_version(), detector.max_batch());
  fmt::print("engine alone: {:.0f} a second\n", bare_engine_rate(engine, detector, photos.front()));
  for (const auto& [threads, batch] : {std::pair{1, 64}, {4, 32}}) {
    fmt::print("nvJPEG alone, {} x {}: {:.0f} a second\n", threads, batch, bare_nvjpeg_rate(photos, threads, batch));
  }
  report_stream(detector, photos, PhotoDecoder::gpu, run_photos, 3);
  report_stream(detector, photos, PhotoDecoder::gpu, 10 * run_photos, 1);
  report_stream(detector, photos, PhotoDecoder::cpu, run_photos, 1);
}

}  // namespace
}  // namespace opgraft

int main(int argc, char** argv) {
  if (argc != 3) {
    fmt::print(stderr, "usage: photos_bench ENGINE PHOTO_FOLDER\n");
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    opgraft::report(argv[1], argv[2]);
  } catch (const std::exception& error) {
    fmt::print(stderr, "photos_bench: {}\n", error.what());
    return 1;
  }
}
