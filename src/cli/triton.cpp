// The `triton` and `serve` commands, which share their scheduling flags.
#include "opgraft/triton.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <memory>

#include "cli/commands.hpp"
#include "cli/session_options.hpp"
#include "cli/table_flags.hpp"
#include "vision/convert/option_table.hpp"

namespace opgraft::cli {
namespace {

void add_scheduling_options(CLI::App& command, TritonModelOptions& options) {
  command.add_option("--name", options.name, "The name that clients ask for (default: the file's)");
  command
      .add_option_function<int>(
          "--max-batch", [&](int size) { options.max_batch = size; },
          "The most items in one run; 0 turns batching off (default: 8, or what the model allows)")
      ->check(CLI::Range(0, 65536));
  command
      .add_option_function<int>(
          "--queue-delay", [&](int delay) { options.queue_delay = std::chrono::microseconds(delay); },
          "Microseconds that a request may wait for others (default: 100)")
      ->check(CLI::Range(0, 60'000'000));
  command.add_option("--instances", options.instances, "Batches that may run at once (default: 1)")
      ->check(CLI::Range(1, 1024));
  command.add_flag("--independent-rows", options.independent_rows,
                   "Join requests although the graph does not show that their rows cannot affect each other");
}

std::atomic<Server*> running = nullptr;
std::atomic<bool> interrupted = false;

void stop_serving(int /*signal*/) {
  interrupted = true;
  if (Server* server = running) server->stop();
}

void serve(const std::string& model, ServerOptions options) {
  const std::string host = options.host.find(':') == std::string::npos ? options.host : "[" + options.host + "]";
  const int port = options.port;
  options.on_log = [](std::string_view line) { fmt::print(stderr, "{}\n", line); };
  options.on_ready = [&] {
    const Server& server = *running;
    fmt::print(
        "Serving {0} ({1} in)\n"
        "  HTTP     http://{2}:{3}/v2/models/{0}/infer\n"
        "  gRPC     {2}:{4}\n"
        "  metrics  http://{2}:{5}/metrics\n",
        server.model_name(), server.input() == ServedInput::images ? "images" : "tensors", host, port, port + 1,
        port + 2);
    if (server.input() == ServedInput::tensors && server.max_batch() > 0) {
      fmt::print("Requests are joined along their first axis, up to {}.\n", server.max_batch());
    }
    for (const std::string& note : server.notes()) fmt::print("{}\n", note);
    std::fflush(stdout);
  };
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // Under nohup, a hang-up stays ignored.
    if (std::signal(signal, stop_serving) == SIG_IGN && signal == SIGHUP) std::signal(signal, SIG_IGN);
  }
  Server server(model, std::move(options));
  running = &server;
  const std::unique_ptr<Server, void (*)(Server*)> forget(&server, [](Server*) { running = nullptr; });
  if (!interrupted) server.run();
}

}  // namespace

void add_triton_command(CLI::App& app) {
  struct Arguments {
    std::string model;
    std::string repository;
    TritonRepositoryOptions options;
  };
  const auto arguments = std::make_shared<Arguments>();
  TritonRepositoryOptions& options = arguments->options;
  CLI::App& command = *app.add_subcommand("triton", "Write a Triton model repository and print its start command");
  command.add_option("model", arguments->model, "An ONNX model, an engine or a Darknet .cfg")->required();
  command.add_option("-o,--output", arguments->repository, "The repository, which may hold other models")->required();
  add_scheduling_options(command, options.model);
  command.add_option("--plugin", options.plugins, "An operator library; repeatable")->allow_extra_args(false);
  command.add_flag("--cpu", options.cpu, "Keep an ONNX model off the server's GPUs");
  add_device_option(command, options.device);
  command.add_option("--labels", options.labels, "Class names, one per line");
  command.add_option("--mounted-at", options.mounted_at, "Where the server will see the repository, in a container");
  command.add_flag("--force", options.overwrite, "Replace a model of the same name");
  command.callback([arguments] {
    fmt::print("{}\n", write_triton_repository(arguments->model, arguments->repository, arguments->options));
  });
}

void add_serve_command(CLI::App& app) {
  struct Arguments {
    std::string model;
    std::string runtime;
    bool tensors = false;
    ServerOptions options;
  };
  const auto arguments = std::make_shared<Arguments>();
  ServerOptions& options = arguments->options;
  CLI::App& command = *app.add_subcommand("serve", "Serve a model over HTTP and gRPC, with Triton");
  command.add_option("model", arguments->model, "An ONNX model, an engine or a Darknet .cfg")->required();
  command.add_option("--host", options.host, "The address to listen on (default: 127.0.0.1)");
  command.add_option("--port", options.port, "The HTTP port; gRPC and metrics take the next two (default: 8000)")
      ->check(CLI::Range(1, 65533));
  add_scheduling_options(command, options.model);
  CLI::Option* tensors =
      command.add_flag("--tensors", arguments->tensors, "Serve a detector's own tensors instead of taking images");
  command.add_option("--runtime", arguments->runtime, "What runs the model (default: cpu, or tensorrt for an engine)")
      ->check(CLI::IsMember({"cpu", "cuda", "tensorrt"}));
  add_session_options(command, options.session);
  command.add_flag("--verbose", options.verbose, "Show Triton's whole log");

  const auto own_options = static_cast<std::ptrdiff_t>(command.get_options().size());
  add_flags(command, conversion::option_table(), options.convert);
  std::vector<CLI::Option*> detector_flags = command.get_options();
  detector_flags.erase(detector_flags.begin(), detector_flags.begin() + own_options);
  for (CLI::Option* flag : detector_flags) tensors->excludes(flag);

  command.callback([arguments, detector_flags] {
    ServerOptions chosen = arguments->options;
    if (!arguments->runtime.empty()) chosen.session.runtime = parse_runtime(arguments->runtime);
    // Whoever sets a threshold expects a detector, and must hear why the model is not one.
    if (std::ranges::any_of(detector_flags, &CLI::Option::count)) chosen.input = ServedInput::images;
    if (arguments->tensors) chosen.input = ServedInput::tensors;
    serve(arguments->model, std::move(chosen));
  });
}

}  // namespace opgraft::cli
