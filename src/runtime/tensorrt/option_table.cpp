#include "runtime/tensorrt/option_table.hpp"

#include "base/options/member.hpp"
#include "base/options/spelling.hpp"

namespace opgraft::trt {
namespace {

template <auto ranges, auto parse>
options::Member parsed_member(std::string_view name) {
  const auto set = [](void* to, const options::Value& value) {
    static_cast<BuildOptions*>(to)->*ranges = parse(std::get<options::Texts>(value));
  };
  return {name, options::Kind::texts, nullptr, set};
}

const options::Spellings build_spellings(option_table());

}  // namespace

const options::Table<BuildOptions>& option_table() {
  static const options::Table<BuildOptions> table{
      {.member = OPGRAFT_MEMBER(BuildOptions::fp16),
       .flag = "--fp16",
       .group = "Building",
       .help = "Compute in half precision, except where that would spoil the result"},
      {.member = parsed_member<&BuildOptions::profiles, parse_profiles>("profiles"),
       .flag = "--shape",
       .keyword = "shapes",
       .hint = "NAME=MIN:OPT:MAX",
       .help = "A dynamic input's range, as in x=1x3x64x64:4x3x64x64:8x3x64x64"},
      {.member = parsed_member<&BuildOptions::value_ranges, parse_value_ranges>("value_ranges"),
       .flag = "--values",
       .keyword = "values",
       .hint = "NAME=MIN:OPT:MAX",
       .help = "The range of an input that decides a shape, as in size=-1x2:-1x4:-1x8"},
      {.member = OPGRAFT_MEMBER(BuildOptions::device),
       .flag = "--device",
       .range = {0, 1023},
       .help = "The GPU, as CUDA numbers them; by default the current one"},
      {.member = OPGRAFT_MEMBER(BuildOptions::timing_cache),
       .flag = "--timing-cache",
       .help = "Read kernel timings from this file if it exists, and write them back"},
      {.member = OPGRAFT_MEMBER(BuildOptions::plugins),
       .flag = "--plugin",
       .hint = "LIBRARY",
       .help = "Also load an operator library or a hand-written TensorRT plugin"},
      {.member = OPGRAFT_MEMBER(BuildOptions::stock_plugins),
       .flag = "--stock-plugins",
       .help = "Leave NVIDIA's plugin nodes to NVIDIA, so that the engine runs without opgraft"},
      {.member = OPGRAFT_MEMBER(BuildOptions::cublas_and_cudnn),
       .flag = "--cublas-and-cudnn",
       .help = "Let TensorRT 8 and 10 use cuBLAS and cuDNN"},
      {.member = OPGRAFT_MEMBER(BuildOptions::fuse_attention),
       .negation = "--no-fuse-attention",
       .help = "Leave exported deformable attention to TensorRT's own layers"},
      {.member = OPGRAFT_MEMBER(BuildOptions::compare),
       .negation = "--no-compare",
       .help = "Do not check the engine against ONNX Runtime"},
  };
  return table;
}

}  // namespace opgraft::trt
