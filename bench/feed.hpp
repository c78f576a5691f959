// What the benchmarks of photos and of video share.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/fail.hpp"
#include "measuring.hpp"

namespace opgraft {

/// Not the kernel's own peak, which a process inherits from the one that started it.
inline std::size_t resident_bytes() {
  std::size_t size = 0;
  std::size_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> size >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

/// Images a second, at its largest batch.
inline double bare_engine_rate(const std::filesystem::path& engine, const Detector& detector,
                               const std::string& input) {
  const std::vector<Frame> frames = open_frames({&input, 1}, {.decoder = FrameDecoder::gpu})->read(1);
  if (!frames.at(0).held) fail("the GPU does not decode {}", input);
  BareEngine bare(Engine(engine), frames.front().view(), &ShapeRange::max);
  return detector.max_batch() / std::min({bare.seconds(), bare.seconds(), bare.seconds()});
}

/// Detects in every frame of `inputs`. The start is given apart, since a short run would mostly measure that.
inline void report_stream(const Detector& detector, std::span<const std::string> inputs, FrameDecoder decoder) {
  std::size_t frames = 0;
  std::size_t detections = 0;
  std::size_t peak = 0;
  std::optional<DetectionStream> results;
  std::optional<FrameDetections> result;
  const double start = seconds_for(
      [&] { result = results.emplace(detector.stream(open_frames(inputs, detector.frame_options(decoder)))).next(); });
  const double rest = seconds_for([&] {
    for (; result; result = results->next()) {
      if (!result->frame.error.empty()) fail("{}", result->frame.error);
      detections += result->detections.size();
      if (frames++ % 256 == 0) peak = std::max(peak, resident_bytes());
    }
  });
  fmt::print(
      "{} frames decoded on the {}: {:.0f} a second, the first after {:.3f} s; {} detections; peak {} MB resident\n",
      frames, decoder == FrameDecoder::gpu ? "GPU" : "CPU", static_cast<double>(frames) / (start + rest), start,
      detections, peak >> 20U);
}

/// The `main` of a benchmark of an engine and one input.
inline int run_feed_bench(std::span<char*> words, const char* usage,
                          void (*report)(const std::filesystem::path&, const Detector&, const std::string&)) {
  if (words.size() != 3) {
    fmt::print(stderr, "usage: {}\n", usage);
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    const Detector detector(words[1]);
    fmt::print("{}, TensorRT {}, batch {}\n", cuda::current_device().name, tensorrt_version(), detector.max_batch());
    report(words[1], detector, words[2]);
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}

}  // namespace opgraft
