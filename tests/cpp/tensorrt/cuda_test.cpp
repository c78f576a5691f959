#include "opgraft/cuda.hpp"

#include <algorithm>
#include <array>
#include <thread>

#include "opgraft/error.hpp"
#include "support/support.hpp"

namespace opgraft::test {
namespace {

TEST(Cuda, WithoutAGpuSaysSo) {
  if (cuda::available()) GTEST_SKIP() << "needs a machine without a GPU";
  EXPECT_TRUE(fails_with([] { cuda::Stream(); }, "needs an NVIDIA GPU"));
  EXPECT_TRUE(fails_with([] { cuda::Buffer(1); }, "needs an NVIDIA GPU"));
  EXPECT_EQ(cuda::Buffer(0).size(), 0);
}

TEST(CudaGpu, DescribesTheDevice) {
  SKIP_WITHOUT_GPU();
  const cuda::DeviceInfo device = cuda::current_device();
  EXPECT_FALSE(device.name.empty());
  EXPECT_GE(device.compute_capability, 50);
  EXPECT_GE(device.driver_version, 11040);
  EXPECT_TRUE(fails_with([] { cuda::set_device(1000); }, "GPU 1000"));
  EXPECT_TRUE(fails_with([] { cuda::Buffer(std::size_t{1} << 50); }, "bytes of GPU memory"));
}

TEST(CudaGpu, CopiesRowsThereAndBack) {
  SKIP_WITHOUT_GPU();
  const std::array<char, 8> pitched{'a', 'b', '-', '-', 'c', 'd', '-', '-'};
  const cuda::Stream stream;
  const cuda::Buffer device(5);
  const cuda::Buffer pinned(5, cuda::Memory::pinned);
  cuda::fill(device.data(), std::byte{'!'}, 5, stream.get());
  cuda::copy_2d(device.data(), 2, pitched.data(), 4, 2, 2, stream.get());
  cuda::copy(pinned.data(), device.data(), 5, stream.get());
  stream.synchronize();
  EXPECT_EQ(std::string_view(reinterpret_cast<const char*>(pinned.data()), 5), "abcd!");
  EXPECT_TRUE(cuda::is_pinned(pinned.data() + 1));
  EXPECT_FALSE(cuda::is_pinned(pitched.data()));
  EXPECT_FALSE(cuda::is_pinned(device.data()));
}

TEST(CudaGpu, AGraphRunsOnlyWhenLaunched) {
  SKIP_WITHOUT_GPU();
  const cuda::Stream stream;
  const cuda::Stream later;
  const cuda::Buffer device(1);
  const cuda::Buffer result(1, cuda::Memory::pinned);
  *result.data() = std::byte{0};
  EXPECT_TRUE(fails_with([&] { cuda::Graph(stream.get(), [&] { stream.synchronize(); }); }, "cannot"));
  const cuda::Graph graph(stream.get(), [&] {
    cuda::fill(device.data(), std::byte{7}, 1, stream.get());
    std::thread([] { cuda::Buffer(1 << 20); }).join();
    cuda::copy(result.data(), device.data(), 1, stream.get());
  });
  stream.synchronize();
  EXPECT_EQ(*result.data(), std::byte{0});

  cuda::Event start;
  cuda::Event end;
  start.record(stream.get());
  graph.launch(stream.get());
  end.record(stream.get());
  end.order_before(later.get());
  later.synchronize();
  EXPECT_EQ(*result.data(), std::byte{7});
  EXPECT_GE(end.milliseconds_since(start), 0);
}

}  // namespace
}  // namespace opgraft::test
