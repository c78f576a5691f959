#include "vision/quantize/photos.hpp"

#include <set>

#include "base/fail.hpp"
#include "media/image/view.hpp"
#include "vision/detector/preprocessor.hpp"

namespace opgraft::quantization {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t fewest_photos = 16;
/// More would only take longer.
constexpr std::size_t most_photos = 500;

/// Nothing for a picture of one colour, which shows no range.
std::optional<std::size_t> fingerprint_of(const Image& picture) {
  const std::string_view bytes(reinterpret_cast<const char*>(picture.pixels().data()), picture.pixels().size());
  if (bytes.substr(3) == bytes.substr(0, bytes.size() - 3)) return std::nullopt;
  return std::hash<std::string_view>()(bytes);
}

}  // namespace

std::vector<fs::path> choose_photos(std::span<const fs::path> paths, const ConvertOptions& options) {
  const std::vector<fs::path> files = find_images(paths);
  const std::size_t tried = std::min(files.size(), most_photos);
  std::vector<fs::path> chosen;
  std::set<std::size_t> seen;
  for (std::size_t i = 0; i < tried; ++i) {
    const fs::path& file = files[i * files.size() / tried];
    const auto fingerprint = fingerprint_of(load_image(file));
    if (fingerprint && seen.insert(*fingerprint).second) chosen.push_back(file);
  }
  if (chosen.size() < fewest_photos) {
    fail("calibrating needs at least {} different photos, like those that the model will see, but got {}{}",
         fewest_photos, chosen.size(), chosen.size() == tried ? "" : " besides copies and blank ones");
  }
  if (options.on_note) options.on_note(fmt::format("calibrating on {} of {} photos", chosen.size(), files.size()));
  return chosen;
}

PhotoRuns::PhotoRuns(std::vector<fs::path> photos, std::size_t passes, QuantizeOptions options)
    : photos_(std::move(photos)), options_(std::move(options)), total_(passes * photos_.size()) {}

void PhotoRuns::pass(Model model, const Strings& tensors, const std::function<void(const Tensors&)>& observe) {
  const Preprocessing preprocessing = detector_info(model).value().preprocessing;
  model.graph.values.clear();
  model.graph.outputs.clear();
  for (const std::string& tensor : tensors) model.graph.outputs.emplace_back(tensor, DataType::float32);
  clean_up(model);
  const Session session(model, {.plugins = options_.convert.plugins, .threads = options_.threads});

  const TensorInfo& input = session.inputs().front();
  const auto size = static_cast<std::size_t>(std::max<std::int64_t>(input.dims.front(), 1));
  detector::Preprocessor preprocessor(preprocessing, input.type, op::Device::cpu);
  Tensor batch(input.type, preprocessor.dims(static_cast<int>(size)));
  for (std::size_t first = 0; first < photos_.size(); first += size) {
    // A fixed batch is filled up with the first photos again.
    for (std::size_t slot = 0; slot < size; ++slot) {
      const Image photo = load_image(photos_[(first + slot) % photos_.size()]);
      preprocessor.run(image::checked(photo), &batch.bytes()[slot * preprocessor.slot_bytes()]);
    }
    observe(session.run({{input.name, batch}}));
    done_ += std::min(size, photos_.size() - first);
    if (options_.progress) options_.progress(done_, total_);
  }
}

}  // namespace opgraft::quantization
