// The worker exports TensorRT's three global functions, so a library that it loads registers here.
#pragma once

#include <string>
#include <vector>

#include "tensorrt/abi/version.hpp"

namespace opgraft::check {

struct Registration {
  void* creator;
  std::string name_space;
};

/// Call this before loading the library.
void play_tensorrt(trt::Major major);

const std::vector<Registration>& registrations();

/// In the layout of the TensorRT being played. Warnings and errors go to standard error.
void* logger();
void* logger_finder();

}  // namespace opgraft::check
