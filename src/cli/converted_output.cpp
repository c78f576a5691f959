#include "cli/converted_output.hpp"

#include "base/fail.hpp"
#include "base/files.hpp"
#include "graph/onnx/model_files.hpp"
#include "vision/convert/darknet/darknet.hpp"

namespace opgraft::cli {

void write_converted(const std::string& model, const std::string& output, ConvertOptions& options,
                     const std::function<Model()>& make) {
  refuse_overwriting(model, output);
  refuse_overwriting(options.names, output);
  refuse_overwriting(options.layout, output);
  if (extension_of(model) == ".cfg") refuse_overwriting(darknet::weights_path(model, options), output);
  check_output(output, graph::model_files());
  if (has_engine_extension(output)) {
    fail("{} would be an ONNX model: name it .onnx, then run `opgraft build` on it", output);
  }
  // Notes wait for success, so that a refusal stays one line.
  std::string notes;
  options.on_note = [&](const std::string& line) { notes += line + '\n'; };
  make().save(output);
  fmt::print(stderr, "{}wrote {}\n", notes, output);
}

}  // namespace opgraft::cli
