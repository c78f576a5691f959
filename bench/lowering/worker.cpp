// Builds and runs one model after another, since starting TensorRT takes far longer than a small engine does.
// usage: lowering_bench RUNTIME. Each line of input is a JSON request, and gets a line of JSON in reply.
#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <iostream>
#include <nlohmann/json.hpp>
#include <opgraft/lower.hpp>
#include <opgraft/session.hpp>

#include "base/folder.hpp"
#include "base/output.hpp"
#include "runtime/tensorrt/build.hpp"
#include "runtime/tensorrt/library.hpp"
#include "verify/engines.hpp"
#include "verify/trials.hpp"
#include "verify/verify.hpp"

namespace opgraft {
namespace {

using Json = nlohmann::json;

Json outcome(std::string_view verdict, std::string_view message = {}) {
  return {{"verdict", verdict}, {"message", message}};
}

std::vector<Tensors> load_data_sets(const Json& request) {
  std::vector<Tensors> sets;
  for (const Json& files : request.at("inputs")) {
    Tensors& set = sets.emplace_back();
    for (const auto& [name, file] : files.items()) set[name] = load_npy(file.get<std::string>());
  }
  return sets;
}

/// Those of `opgraft run`, unless the case has ranges of its own.
BuildOptions options_for(const Json& request, const Tensors& sample) {
  BuildOptions options{.fp16 = request.at("fp16"),
                       .profiles = parse_profiles(request.at("shapes").get<Strings>()),
                       .sample_inputs = sample};
  if (!options.profiles.empty()) return options;
  Profile& exact = options.profiles.emplace_back();
  for (const auto& [name, tensor] : sample) exact[name] = {tensor.dims(), tensor.dims(), tensor.dims()};
  return options;
}

/// Returns each data set's files by output name.
Json run_data_sets(const verify::Runnable& run, const std::vector<Tensors>& sets, const std::filesystem::path& folder) {
  Json written = Json::array();
  for (const Tensors& inputs : sets) {
    Json files = Json::object();
    for (const auto& [name, tensor] : run(inputs)) {
      const std::filesystem::path file = folder / fmt::format("output-{}-{}.npy", written.size(), files.size());
      save_npy(tensor, file);
      files[name] = file.string();
    }
    written.push_back(files);
  }
  return written;
}

/// The builder is allowed the precisions that the model has, and nothing else is prepared.
std::vector<std::byte> build_raw(const Model& model, const BuildOptions& options) {
  const verify::Precision precision = verify::precision_of(model, options);
  return trt::build_plan({.model = model,
                          .network_name = "unlowered",
                          .fp16 = options.fp16 || precision == verify::Precision::float16,
                          .bf16 = precision == verify::Precision::bfloat16,
                          .int8 = precision == verify::Precision::int8},
                         options);
}

class Case {
 public:
  Case(const Json& request, Runtime runtime)
      : runtime_(runtime),
        is_raw_(request.at("raw")),
        folder_(request.at("folder").get<std::string>()),
        model_(Model::load(request.at("model").get<std::string>())),
        sets_(load_data_sets(request)),
        options_(options_for(request, sets_.at(0))),
        lowering_{
            .tensorrt = runtime == Runtime::tensorrt ? tensorrt_version() : request.at("release").get<std::string>(),
            .fp16 = options_.fp16},
        profiles_(options_.profiles) {
    options_.compare = request.at("compare");
    // Cases share many layers, and timing those is most of a build.
    static const TemporaryFolder cache;
    options_.timing_cache = cache.path() / "timings";
  }

  Json run() {
    verify::Runnable first;
    try {
      first = build(model_);
    } catch (const Error& error) {
      return outcome(!is_raw_ && judge(model_, lowering_).count(Verdict::refused) != 0 ? "refused" : "failed",
                     error.what());
    }
    Json reply = outcome("ran");
    reply["outputs"] = run_data_sets(first, sets_, folder_);
    if (options_.compare) reply["comparison"] = compare(first);
    return reply;
  }

 private:
  verify::Runnable build(Model model) {
    const bool is_first = builds_++ == 0;
    if (runtime_ != Runtime::tensorrt) {
      if (!is_raw_) lower(model, lowering_);
      return verify::open_reference(model, {});
    }
    const Engine engine(is_raw_ ? build_raw(model, options_) : build_engine(model, options_));
    if (is_first) {
      profiles_ = engine.profiles();
      values_ = engine.value_ranges().at(0);
    }
    return verify::runnable(engine);
  }

  /// On seeded inputs, as `opgraft build` does, and then on the case's own, as `opgraft compare --input` does.
  Json compare(const verify::Runnable& first) {
    const auto start = std::chrono::steady_clock::now();
    std::vector<verify::Trial> trials = verify::plan_trials(model_.graph.required_inputs(), profiles_, values_, {});
    trials.push_back({.given = sets_.front(), .seeded = {}});
    Json result;
    try {
      const verify::Candidate candidate{first, [&](const Model& other) { return build(other); }};
      const ComparisonReport report = verify::verify(model_, candidate, trials, options_);
      result = {{"outcome", to_string(report.outcome)}, {"summary", report.summary()}};
    } catch (const Error& error) {
      result = {{"outcome", "differs"}, {"summary", fmt::format("the engine does not run: {}", error.what())}};
    }
    result["rebuilds"] = builds_ - 1;
    result["seconds"] = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return result;
  }

  Runtime runtime_;
  bool is_raw_;
  std::filesystem::path folder_;
  Model model_;
  std::vector<Tensors> sets_;
  BuildOptions options_;
  LowerOptions lowering_;
  std::vector<Profile> profiles_;
  ValueRanges values_;
  int builds_ = 0;
};

/// What `trtexec --fp16` builds: the model as it is, and TensorRT's own choice of precisions.
Json build_unlowered(const Json& request) {
  const trt::PreparedModel prepared{
      .model = Model::load(request.at("model").get<std::string>()), .network_name = "unlowered", .fp16 = true};
  const std::vector<std::byte> plan = trt::build_plan(prepared, {});
  write_file(request.at("engine").get<std::string>(), {reinterpret_cast<const char*>(plan.data()), plan.size()});
  return outcome("built");
}

/// After a kernel has faulted, every CUDA call of the process fails.
bool has_lost_gpu() {
  try {
    cuda::Stream().synchronize();
    return false;
  } catch (const Error&) {
    return true;
  }
}

Json answer(const std::string& line, Runtime runtime) {
  Json reply;
  try {
    const Json request = Json::parse(line);
    reply = request.contains("engine") ? build_unlowered(request) : Case(request, runtime).run();
  } catch (const Error& error) {
    reply = outcome("failed", error.what());
  }
  if (runtime != Runtime::tensorrt || !has_lost_gpu()) return reply;
  return outcome("crashed", "the GPU was lost: " +
                                reply.value("comparison", Json::object()).value("summary", reply.value("message", "")));
}

void serve(Runtime runtime) {
  // Libraries print to the standard output, so the replies get it to themselves.
  std::FILE* replies = fdopen(dup(STDOUT_FILENO), "w");
  dup2(STDERR_FILENO, STDOUT_FILENO);
  const auto send = [&](const Json& reply) {
    fmt::print(replies, "{}\n", reply.dump(-1, ' ', false, Json::error_handler_t::replace));
    std::fflush(replies);
  };
  // While a builder exists, the next one starts at once.
  const auto builder = runtime == Runtime::tensorrt ? trt::TensorRt::get().create_builder() : trt::OwnedHandle();
  send(outcome("ready"));
  for (std::string line; std::getline(std::cin, line);) send(answer(line, runtime));
}

}  // namespace
}  // namespace opgraft

int main(int argc, char** argv) try {
  opgraft::serve(opgraft::parse_runtime(argc == 2 ? argv[1] : ""));
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
