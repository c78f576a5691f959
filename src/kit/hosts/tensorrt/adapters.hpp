// An operator as each generation's plugin creator.
#pragma once

#include <memory>

#include "kit/hosts/tensorrt/entry.hpp"
#include "tensorrt/abi/plugin_v2.hpp"
#include "tensorrt/abi/plugin_v3.hpp"

namespace opgraft::trt {

std::unique_ptr<CreatorV2<Major::v8>> make_creator_v2(const Entry& entry);
std::unique_ptr<CreatorV3> make_creator_v3(const Entry& entry);

}  // namespace opgraft::trt
