// tests/python/test_nvdec.py runs this, with a clip, on a GPU or on a mock of one.
#include <cstdlib>

#include "media/video/recording.hpp"
#include "pictures.hpp"
#include "support/support.hpp"

namespace opgraft {
namespace {

TEST(Nvdec, GivesTheCpusFrames) {
  const char* clip = std::getenv("OPGRAFT_TEST_CLIP");
  if (clip == nullptr) GTEST_SKIP() << "needs a clip in OPGRAFT_TEST_CLIP";
  video::Nvdec nvdec(0, cuda::current_device().name == "Mock" ? op::Device::cpu : op::Device::cuda);
  video::Recording on_gpu(std::make_unique<video::Demuxer>(clip, std::stop_token()), &nvdec);
  std::vector<Frame> frames;  // All are kept, so that none may share another's memory.
  while (std::optional<Frame> frame = on_gpu.next()) frames.push_back(std::move(*frame));

  video::Recording on_cpu(std::make_unique<video::Demuxer>(clip, std::stop_token()), nullptr);
  int held = 0;
  for (Frame& frame : frames) {
    const Frame expected = on_cpu.next().value();
    EXPECT_EQ(frame.video->time, expected.video->time);
    held += frame.view().on_gpu ? 1 : 0;
    const Image& image = frame.to_host();
    ASSERT_EQ(image.width(), expected.image.width());
    ASSERT_EQ(image.height(), expected.image.height());
    // libswscale rounds down, by about one level.
    EXPECT_LT(test::mean_distance(image, expected.image), 1.5);
  }
  EXPECT_FALSE(on_cpu.next());
  std::printf("%d of %zu frames stayed on the GPU\n", held, frames.size());
}

}  // namespace
}  // namespace opgraft
