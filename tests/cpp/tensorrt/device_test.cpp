// tests/python/test_drivers.py also runs these with a mock driver that has two GPUs.
#include <thread>

#include "runtime/cuda/device_scope.hpp"
#include "runtime/cuda/driver.hpp"
#include "support/support.hpp"

namespace opgraft::test {
namespace {

int last_device() {
  int count = 0;
  cuda::check(cuda::driver().device_count(&count), "count the GPUs");
  return count - 1;
}

TEST(Devices, AScopeEndsOnTheCallersDevice) {
  if (!cuda::available()) GTEST_SKIP() << "needs a GPU";
  cuda::set_device(0);
  {
    const cuda::DeviceScope scope(last_device());
    const cuda::DeviceScope none(std::nullopt);
    EXPECT_EQ(cuda::current_device().index, last_device());
  }
  EXPECT_EQ(cuda::current_device().index, 0);
  for (const int missing : {-1, last_device() + 1}) {
    EXPECT_TRUE(fails_with([&] { cuda::DeviceScope{missing}; }, "there is no GPU " + std::to_string(missing)));
  }
}

TEST(Devices, AnotherThreadReleasesAnObjectAtItsHome) {
  if (!cuda::available()) GTEST_SKIP() << "needs a GPU";
  struct Resource {
    int* released_on;
    ~Resource() { *released_on = cuda::current_device().index; }
  };
  struct Owner {
    explicit Owner(int* released_on) : resource{released_on} { home.device = last_device(); }
    ~Owner() { home.enter_for_good(); }
    cuda::Home home;
    Resource resource;
  };
  int released_on = -1;
  void* context_after = &released_on;
  auto owner = std::make_unique<Owner>(&released_on);
  const cuda::Driver& driver = cuda::driver();
  std::thread([&] {
    owner.reset();
    driver.current_context(&context_after);
  }).join();
  EXPECT_EQ(released_on, last_device());
  EXPECT_EQ(context_after, nullptr);
}

}  // namespace
}  // namespace opgraft::test
