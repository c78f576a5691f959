// What the detector adds to its engine: the microseconds for one frame.
//
//   pipeline_bench ENGINE PHOTO_FOLDER > results.json
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/fail.hpp"
#include "measuring.hpp"
#include "opgraft/detector.hpp"

namespace opgraft {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

Image first_vga_photo(std::span<const fs::path> photos) {
  for (const fs::path& path : photos) {
    if (Image image = load_image(path); image.width() == 640 && image.height() == 480) return image;
  }
  fail("the folder needs a photo of 640x480");
}

Json measure_latency(const fs::path& engine, const Detector& detector, const Image& frame) {
  const cuda::Stream stream;
  const auto copy_to = [&](const cuda::Buffer& buffer, bool on_gpu) {
    cuda::copy(buffer.data(), frame.pixels().data(), buffer.size(), stream.get());
    stream.synchronize();
    ImageView view = frame;
    view.pixels = reinterpret_cast<const std::uint8_t*>(buffer.data());
    view.on_gpu = on_gpu;
    return view;
  };
  const cuda::Buffer pinned(frame.pixels().size(), cuda::Memory::pinned);
  const cuda::Buffer device(frame.pixels().size());
  const auto timing = [&](const ImageView& view) {
    return [&detector, view] { return seconds_for([&] { detector.detect(view); }); };
  };
  BareEngine bare(Engine(engine), copy_to(device, true));

  struct Contender {
    std::string name;
    std::function<double()> seconds;
    std::vector<double> samples = {};
  };
  std::vector<Contender> contenders{{"engine alone", [&] { return bare.seconds(); }},
                                    {"frame in ordinary memory", timing(frame)},
                                    {"frame in pinned memory", timing(copy_to(pinned, false))},
                                    {"frame on the GPU", timing(copy_to(device, true))}};
  for (int round = 0; round < 40; ++round) {
    for (Contender& contender : contenders) {
      for (int i = 0; i < 10; ++i) contender.samples.push_back(1e6 * contender.seconds());
    }
  }

  Json results;
  for (auto& [name, seconds, samples] : contenders) {
    std::ranges::sort(samples);
    const std::size_t count = samples.size();
    results[name] = {{"median", samples[count / 2]}, {"p10", samples[count / 10]}, {"p90", samples[count * 9 / 10]}};
  }
  return results;
}

Json measure(const fs::path& engine, const fs::path& folder) {
  const std::vector<fs::path> photos = find_images({&folder, 1});
  const Detector detector(engine);
  return {{"gpu", cuda::current_device().name},
          {"tensorrt", tensorrt_version()},
          {"cores", std::thread::hardware_concurrency()},
          {"max_batch", detector.max_batch()},
          {"latency", measure_latency(engine, detector, first_vga_photo(photos))}};
}

}  // namespace
}  // namespace opgraft

int main(int argc, char** argv) {
  if (argc != 3) {
    fmt::print(stderr, "usage: pipeline_bench ENGINE PHOTO_FOLDER\n");
    return 2;
  }
  try {
    fmt::print("{}\n", opgraft::measure(argv[1], argv[2]).dump(2));
  } catch (const std::exception& error) {
    fmt::print(stderr, "pipeline_bench: {}\n", error.what());
    return 1;
  }
}
