#include <fmt/format.h>

#include <chrono>
#include <optional>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "cli/commands.hpp"
#include "cli/session_options.hpp"
#include "cli/table_flags.hpp"
#include "media/image/drawings.hpp"
#include "media/image/formats.hpp"
#include "vision/convert/option_table.hpp"
#include "vision/reports/report.hpp"

namespace opgraft::cli {
namespace {

namespace fs = std::filesystem;

struct DetectArguments {
  fs::path model;
  std::vector<fs::path> images;
  fs::path json;
  fs::path draw;
  DetectorOptions options;
};

/// Prints results as they come, so that memory does not grow with their number. Without results it prints nothing.
class Printer {
 public:
  explicit Printer(const fs::path& json) : as_json_(!json.empty()) {
    if (as_json_ && json != "-") file_.emplace(json, detector::json_files());
  }

  void print(const FileDetections& result) {
    if (!as_json_) return write(detector::to_table(result));
    // Whole lines only, which the progress bar leaves alone; so each waits to learn whether a comma follows it.
    write(pending_.empty() ? "[\n" : pending_ + ",\n");
    pending_ = detector::to_json(result);
  }

  void finish() {
    if (pending_.empty()) return;
    write(pending_ + "\n]\n");
    if (file_) file_->commit();
  }

 private:
  void write(const std::string& text) {
    if (file_) return file_->write(text);
    std::fwrite(text.data(), 1, text.size(), stdout);
  }

  bool as_json_;
  std::optional<OutputFile> file_;
  std::string pending_;
};

/// Whatever can be refused is refused here, since opening the model may mean building an engine.
std::vector<fs::path> list_images(const DetectArguments& arguments) {
  std::vector<fs::path> images = find_images(arguments.images);
  detector::leave_out_drawings(images, arguments.images, arguments.draw);
  if (images.empty()) fail("there are no {} files in {}", image::format_names, arguments.images.front().string());
  if (images.size() == 1 && fs::is_regular_file(images.front())) load_image(images.front());
  if (!arguments.json.empty()) {
    const ConvertOptions& convert = arguments.options.convert;
    const fs::path weights = fs::path(arguments.model).replace_extension(".weights");
    for (const fs::path& input : {arguments.model, weights, convert.weights, convert.names, convert.layout}) {
      refuse_overwriting(input, arguments.json);
    }
    for (const fs::path& image : images) refuse_overwriting(image, arguments.json);
  }
  return images;
}

void draw(FileDetections& result, const fs::path& path) {
  draw_detections(result.image, result.detections);
  image::save_drawing(result.image, path);
}

void detect(DetectArguments& arguments) {
  const std::vector<fs::path> images = list_images(arguments);
  std::vector<fs::path> drawings;
  if (!arguments.draw.empty()) drawings = detector::drawing_paths(arguments.images, images, arguments.draw);
  Printer printer(arguments.json);
  Progress progress;
  arguments.options.session = showing_builds(arguments.options.session, progress);
  const Detector detector(arguments.model, arguments.options);

  const auto start = std::chrono::steady_clock::now();
  std::size_t done = 0;
  bool failed = false;
  detector.detect_files(images, [&](FileDetections& result) {
    progress.clear();
    if (result.error.empty()) {
      if (!drawings.empty()) draw(result, drawings[done]);
      printer.print(result);
    } else {
      fmt::print(stderr, "opgraft: {}\n", result.error);
      failed = true;
    }
    if (++done == images.size()) return;
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    progress.update(static_cast<double>(done) / images.size(),
                    fmt::format("{}/{}, {:.1f} images/s", done, images.size(), done / elapsed.count()));
  });
  printer.finish();
  if (failed) throw CLI::RuntimeError(1);
}

}  // namespace

void add_detect_command(CLI::App& app) {
  const auto arguments = std::make_shared<DetectArguments>();
  CLI::App& command = *app.add_subcommand("detect", "Find objects in images");
  command.add_option("model", arguments->model, "A Darknet .cfg, an .onnx or an .engine")->required();
  command.add_option("images", arguments->images, "Image files, or folders of them")->required();
  command.add_option("--json", arguments->json, "Write JSON instead of a table; - is standard output")
      ->type_name("FILE");
  command.add_option("--draw", arguments->draw, "Write each image there, with labelled boxes")->type_name("DIR");
  command
      .add_option_function<std::string>(
          "--runtime", [arguments](const auto& name) { arguments->options.session.runtime = parse_runtime(name); },
          "Default: tensorrt for an engine, otherwise cpu")
      ->check(CLI::IsMember({"cpu", "cuda", "tensorrt"}));
  command.add_option("--max-batch", arguments->options.max_batch, "The most images in one run of the model")
      ->type_name("N")
      ->check(CLI::Range(1, 4096).description(""));
  add_session_options(command, arguments->options.session);
  add_flags(command, conversion::option_table(), arguments->options.convert);
  command.callback([arguments] { detect(*arguments); });
}

}  // namespace opgraft::cli
