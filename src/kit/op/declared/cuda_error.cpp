// Says what to install when the kernels do not suit the driver or the GPU.
#include <opgraft/op/device.hpp>

#include <string>

namespace opgraft::kit::detail {

void throw_cuda_error(int status, const char* text, int runtime_version, int driver_version) {
  constexpr int insufficient_driver = 35;
  constexpr int no_kernel_image = 209;
  constexpr int unsupported_ptx = 222;
  constexpr int oldest_compiler = 12000;
  const auto release = [](int version) {
    return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
  };

  if (status == insufficient_driver && driver_version == 0) {
    throw_error("its GPU kernels need NVIDIA's driver: install the package cuda-drivers");
  }
  if (status == insufficient_driver || status == unsupported_ptx) {
    std::string message = "its GPU kernels need a driver for CUDA " + release(runtime_version) +
                          ", but this one supports " + release(driver_version) + ": update the package cuda-drivers";
    if (status == insufficient_driver && driver_version >= oldest_compiler) {
      message += ", or build them again with cuda-nvcc " + std::to_string(driver_version / 1000) +
                 ", which `pip install` of opgraft's source fetches by itself";
    }
    throw_error(message);
  }
  if (status == no_kernel_image) {
    throw_error("its GPU kernels were not built for this GPU: build them again with CMAKE_CUDA_ARCHITECTURES=native");
  }
  throw_error(std::string("CUDA failed: ") + text);
}

}  // namespace opgraft::kit::detail
