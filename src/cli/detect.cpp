#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/url.hpp"
#include "cli/commands.hpp"
#include "cli/interruption.hpp"
#include "cli/session_options.hpp"
#include "cli/table_flags.hpp"
#include "cli/tally.hpp"
#include "opgraft/engine.hpp"
#include "vision/convert/option_table.hpp"
#include "vision/reports/report.hpp"

namespace opgraft::cli {
namespace {

namespace fs = std::filesystem;

struct DetectArguments {
  fs::path model;
  std::vector<std::string> inputs;
  fs::path json;
  fs::path jsonl;
  fs::path coco;
  fs::path coco_ids;
  fs::path yolo;
  fs::path draw;
  std::string decoder = "auto";
  DetectorOptions options;

  std::vector<fs::path> report_files() const { return {json, jsonl, coco}; }
};

using Reports = std::vector<std::unique_ptr<reports::Report>>;

/// Whatever can be refused is refused early, since opening the model may mean building an engine.
reports::Inputs list_inputs(const DetectArguments& arguments) {
  reports::Inputs inputs{arguments.inputs, frames::list_inputs(arguments.inputs)};
  reports::leave_out_drawings(inputs, arguments.draw);
  if (inputs.listed.empty()) frames::refuse_empty_folder(arguments.inputs.front());
  frames::require_decoders(inputs.listed);
  const frames::Input& first = inputs.listed.front();
  if (inputs.listed.size() == 1 && first.kind == frames::Kind::photo && fs::is_regular_file(first.address)) {
    load_image(first.address);
  }
  return inputs;
}

void check_report_files(const DetectArguments& arguments, const reports::Inputs& inputs) {
  const ConvertOptions& convert = arguments.options.convert;
  const fs::path weights = fs::path(arguments.model).replace_extension(".weights");
  std::vector<fs::path> earlier;
  for (const fs::path& file : arguments.report_files()) {
    if (file.empty()) continue;
    std::error_code absent;
    earlier.push_back(fs::weakly_canonical(fs::absolute(file), absent));
    if (!absent && std::ranges::count(earlier, earlier.back()) > 1) fail("two reports cannot share {}", file.string());
    for (const fs::path& input :
         {arguments.model, weights, convert.weights, convert.names, convert.layout, arguments.coco_ids}) {
      refuse_overwriting(input, file);
    }
    for (const frames::Input& input : inputs.listed) refuse_overwriting(input.address, file);
  }
}

bool shows_table(const DetectArguments& arguments) {
  return arguments.yolo.empty() && std::ranges::all_of(arguments.report_files(), &fs::path::empty);
}

Reports open_reports(const DetectArguments& arguments, const reports::Inputs& inputs) {
  check_report_files(arguments, inputs);
  Reports opened;
  if (shows_table(arguments)) opened.push_back(reports::table());
  if (!arguments.json.empty()) opened.push_back(reports::json(arguments.json));
  if (!arguments.jsonl.empty()) opened.push_back(reports::json_lines(arguments.jsonl));
  if (!arguments.coco.empty()) opened.push_back(reports::coco(arguments.coco, arguments.coco_ids, inputs));
  if (!arguments.yolo.empty()) opened.push_back(reports::yolo(arguments.yolo, inputs));
  if (!arguments.draw.empty()) opened.push_back(reports::drawings(arguments.draw, inputs));
  return opened;
}

/// Whether every input could be read.
bool report_all(DetectionStream& results, const Reports& reports, Tally& tally) {
  bool whole = true;
  while (std::optional<FrameDetections> result = results.next()) {
    tally.before(result->frame);
    if (result->frame.error.empty()) {
      for (const auto& report : reports) report->add(*result);
    } else {
      fmt::print(stderr, "opgraft: {}\n", result->frame.error);
      whole = false;
    }
    tally.after(result->frame);
  }
  tally.finish();
  for (const auto& report : reports) report->finish();
  return whole;
}

/// The JPEG decoders are slow to start, so they do that while an engine loads.
Detector open_detector(const DetectArguments& arguments, const reports::Inputs& inputs) {
  const std::size_t photos = std::ranges::count(inputs.listed, frames::Kind::photo, &frames::Input::kind);
  std::future<void> decoders;
  if (photos != 0 && arguments.decoder != "cpu" && is_engine(arguments.model)) {
    decoders = frames::start_photo_decoders(photos, arguments.options.session.device);
  }
  return Detector(arguments.model, arguments.options);
}

void detect(DetectArguments& arguments) {
  if (is_url(arguments.model))
    fail("the model comes first, and is a file, not {}", url_without_secrets(arguments.model.native()));
  reports::Inputs inputs = list_inputs(arguments);
  const Reports reports = open_reports(arguments, inputs);
  Progress progress;
  arguments.options.session = showing_builds(arguments.options.session, progress);
  const Detector detector = open_detector(arguments, inputs);
  for (const auto& report : reports) report->start(detector.info());

  const bool has_video =
      std::ranges::any_of(inputs.listed, [](const frames::Input& input) { return input.kind != frames::Kind::photo; });
  const bool prints = shows_table(arguments) || std::ranges::count(arguments.report_files(), "-") != 0;
  const FrameOptions decoding = detector.frame_options(frames::parse_decoder(arguments.decoder));
  Tally tally(progress, inputs.listed.size(), prints);
  DetectionStream results = detector.stream(frames::open(std::move(inputs.listed), decoding));
  // Ctrl-C is how a stream ends. Half a report of photos, though, would pass for the whole, and replace one.
  std::optional<Interruption> interruption;
  if (has_video) interruption.emplace([&] { results.stop(); });
  const bool whole = report_all(results, reports, tally);
  Interruption::pass_on();
  if (!whole) throw CLI::RuntimeError(1);
}

}  // namespace

void add_detect_command(CLI::App& app) {
  const auto arguments = std::make_shared<DetectArguments>();
  CLI::App& command = *app.add_subcommand("detect", "Find objects in images and video");
  command.add_option("model", arguments->model, "A Darknet .cfg, an .onnx or an .engine")->required();
  command.add_option("inputs", arguments->inputs, "Images, folders of them, video files, /dev/video0 or rtsp://...")
      ->required();
  command.add_option("--json", arguments->json, "Write JSON instead of a table; - is standard output")
      ->type_name("FILE");
  command.add_option("--jsonl", arguments->jsonl, "Write a line of JSON for each image or frame, as it comes")
      ->type_name("FILE");
  command.add_option("--coco", arguments->coco, "Write results that pycocotools can score")->type_name("FILE");
  command.add_option("--coco-ids", arguments->coco_ids, "A data set's annotations, whose ids --coco then uses")
      ->type_name("FILE")
      ->needs("--coco");
  command.add_option("--yolo", arguments->yolo, "Write a YOLO label file there for each image or frame")
      ->type_name("DIR");
  command.add_option("--draw", arguments->draw, "Write each image or video there, with labelled boxes")
      ->type_name("DIR");
  command
      .add_option_function<std::string>(
          "--runtime", [arguments](const auto& name) { arguments->options.session.runtime = parse_runtime(name); },
          "Default: tensorrt for an engine, otherwise cpu")
      ->check(CLI::IsMember({"cpu", "cuda", "tensorrt"}));
  command
      .add_option("--decoder", arguments->decoder,
                  "Where JPEGs and video are decoded (default: auto); gpu needs TensorRT")
      ->check(CLI::IsMember({"auto", "cpu", "gpu"}));
  command.add_option("--max-batch", arguments->options.max_batch, "The most images in one run of the model")
      ->type_name("N")
      ->check(CLI::Range(1, 4096).description(""));
  add_session_options(command, arguments->options.session);
  add_flags(command, conversion::option_table(), arguments->options.convert);
  command.callback([arguments] { detect(*arguments); });
}

}  // namespace opgraft::cli
