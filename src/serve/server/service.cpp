#include "serve/server/service.hpp"

#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/output.hpp"

namespace opgraft::serve {
namespace {

constexpr int settings_version = 1;
// CBOR rather than JSON, because a path need not be valid UTF-8.
constexpr const char* settings_file = "settings.cbor";

}  // namespace

void Service::answer(std::span<Exchange> exchanges) const {
  std::vector<Exchange*> batch;
  for (Exchange& exchange : exchanges) {
    if (exchange.error.empty()) batch.push_back(&exchange);
  }
  if (batch.empty()) return;
  try {
    run(batch);
  } catch (const std::exception& error) {
    if (batch.size() == 1) {
      batch.front()->error = error.what();
      return;
    }
    for (Exchange* exchange : batch) answer({exchange, 1});
  }
}

void Settings::save(const std::filesystem::path& folder) const {
  std::vector<std::string> plugins;
  plugins.reserve(session.plugins.size());
  for (const auto& plugin : session.plugins) plugins.push_back(plugin.string());
  std::string bytes;
  nlohmann::json::to_cbor({{"version", settings_version},
                           {"model", model.string()},
                           {"runtime", session.runtime ? to_string(*session.runtime) : ""},
                           {"plugins", plugins},
                           {"threads", session.threads},
                           {"device", session.device.value_or(-1)},
                           {"timing_cache", session.build.timing_cache.string()},
                           {"fp16", session.build.fp16},
                           {"images", images},
                           {"max_batch", max_batch},
                           {"score", thresholds.score.value_or(-1)},
                           {"iou", thresholds.iou.value_or(-1)}},
                          bytes);
  write_file(folder / settings_file, bytes);
}

std::unique_ptr<Service> open_service(const std::filesystem::path& folder) {
  const auto settings = nlohmann::json::from_cbor(read_file(folder / settings_file));
  if (settings.at("version") != settings_version) fail("{} was written by another opgraft release", folder.string());
  const auto text = [&](const char* key) { return settings.at(key).get<std::string>(); };

  SessionOptions session{.threads = settings.at("threads").get<int>()};
  if (const int device = settings.value("device", -1); device >= 0) session.device = device;
  session.build.timing_cache = text("timing_cache");
  session.build.fp16 = settings.at("fp16").get<bool>();
  if (!text("runtime").empty()) session.runtime = parse_runtime(text("runtime"));
  for (const auto& plugin : settings.at("plugins")) session.plugins.emplace_back(plugin.get<std::string>());

  const std::filesystem::path model = text("model");
  const int max_batch = settings.at("max_batch").get<int>();
  if (!settings.at("images").get<bool>()) return make_tensor_service(Session(model, session), max_batch > 0);
  const auto threshold = [&](const char* key) {
    const float value = settings.value(key, -1.F);
    return value < 0 ? std::nullopt : std::optional(value);
  };
  return make_image_service(Detector(
      model,
      {.convert = {.score = threshold("score"), .iou = threshold("iou")}, .session = session, .max_batch = max_batch}));
}

}  // namespace opgraft::serve
