#include "serve/server/config.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <span>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace opgraft::serve {
namespace {

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte < ' ' || byte > '~') {
      quoted += fmt::format("\\{:03o}", byte);
      continue;
    }
    if (character == '"' || character == '\\') quoted += '\\';
    quoted += character;
  }
  return quoted + '"';
}

std::string_view type_name(const TensorInfo& tensor) {
  static const std::map<DataType, std::string_view> names{
      {DataType::boolean, "BOOL"},  {DataType::uint8, "UINT8"},   {DataType::uint16, "UINT16"},
      {DataType::uint32, "UINT32"}, {DataType::uint64, "UINT64"}, {DataType::int8, "INT8"},
      {DataType::int16, "INT16"},   {DataType::int32, "INT32"},   {DataType::int64, "INT64"},
      {DataType::float16, "FP16"},  {DataType::float32, "FP32"},  {DataType::float64, "FP64"},
      {DataType::bfloat16, "BF16"}, {DataType::string, "STRING"}};
  const auto found = names.find(tensor.type);
  if (found == names.end()) fail("Triton has no type for '{}' ({})", printable(tensor.name), to_string(tensor.type));
  return found->second;
}

std::string tensor_entry(std::string_view kind, const TensorInfo& tensor, bool batched, std::string_view more = {}) {
  if (tensor.dims.empty()) fail("Triton cannot serve '{}', which is a scalar: give it an axis", printable(tensor.name));
  const auto dims = std::span(tensor.dims).subspan(batched ? 1 : 0);
  std::string entry =
      fmt::format("{} {{\n  name: {}\n  data_type: TYPE_{}\n", kind, quote(tensor.name), type_name(tensor));
  // Triton wants at least one axis besides the batch, so clients see a [B] tensor as [B,1].
  entry +=
      dims.empty() ? "  dims: [1]\n  reshape { shape: [] }\n" : fmt::format("  dims: [{}]\n", fmt::join(dims, ", "));
  return fmt::format("{}{}}}\n", entry, more);
}

std::string instance_group(const Config& config, int max_batch) {
  if (config.scheduling.instances < 1) fail("a model needs at least one instance");
  std::string group = fmt::format("instance_group {{\n  count: {}\n", config.scheduling.instances);
  if (config.placement != Placement::automatic) {
    group += config.placement == Placement::cpu ? "  kind: KIND_CPU\n" : "  kind: KIND_GPU\n";
  }
  if (config.device) group += fmt::format("  gpus: {}\n", *config.device);
  // Unless the profiles are listed, Triton uses the first alone.
  const Ints& least = config.signature.least_batches;
  for (std::size_t i = 0; config.backend == "tensorrt" && least.size() > 1 && i < least.size(); ++i) {
    if (max_batch == 0 || least[i] <= max_batch) group += fmt::format("  profile: \"{}\"\n", i);
  }
  return group + "}\n";
}

std::string companion_line(std::string_view file) { return fmt::format("# Written by opgraft: {}\n", quote(file)); }

bool is_alphanumeric(char character) { return character > 0 && std::isalnum(character) != 0; }
bool fits_in_name(char character) {
  return is_alphanumeric(character) || character == '.' || character == '-' || character == '_';
}

}  // namespace

std::string to_pbtxt(const Config& config) {
  const int max_batch = choose_max_batch(config.signature, config.scheduling);
  std::string text =
      fmt::format("name: {}\nbackend: {}\nmax_batch_size: {}\n", quote(config.name), quote(config.backend), max_batch);
  for (const TensorInfo& input : config.signature.inputs) text += tensor_entry("input", input, max_batch > 0);
  for (const TensorInfo& input : config.signature.optional_inputs)
    text += tensor_entry("input", input, max_batch > 0, "  optional: true\n");
  const std::string labels = fmt::format("  label_filename: {}\n", quote(labels_file));
  for (const TensorInfo& output : config.signature.outputs) {
    text += tensor_entry("output", output, max_batch > 0, output.name == config.labelled_output ? labels : "");
  }
  const auto delay = config.scheduling.queue_delay.count();
  if (delay < 0) fail("the queue delay cannot be negative");
  if (max_batch > 0 && why_alone(config.signature, config.scheduling).empty()) {
    text += fmt::format("dynamic_batching {{\n  max_queue_delay_microseconds: {}\n}}\n", delay);
  }
  text += instance_group(config, max_batch);
  if (config.pins_version) text += "version_policy { specific { versions: [1] } }\n";
  if (!config.operator_libraries.empty()) {
    text += "model_operations {\n";
    for (const auto& library : config.operator_libraries) {
      text += fmt::format("  op_library_filename: {}\n", quote(library.string()));
    }
    text += "}\n";
  }
  for (const auto& [key, value] : config.parameters) {
    text += fmt::format("parameters {{\n  key: {}\n  value {{ string_value: {} }}\n}}\n", quote(key), quote(value));
  }
  for (const std::string& file : config.companions) text += companion_line(file);
  return text;
}

bool lists_companion(std::string_view pbtxt, std::string_view file) {
  return pbtxt.find(companion_line(file)) != std::string_view::npos;
}

std::string model_name_for(const std::filesystem::path& model, const TritonModelOptions& options) {
  if (!options.name.empty()) {
    if (!is_alphanumeric(options.name.front()) || !std::ranges::all_of(options.name, fits_in_name)) {
      fail("'{}' cannot name a model: use letters and digits, and after the first also '.', '-' and '_'",
           printable(options.name));
    }
    return options.name;
  }
  std::string name = model.stem().string();
  name.erase(name.begin(), std::ranges::find_if(name, is_alphanumeric));
  std::ranges::replace_if(name, std::not_fn(fits_in_name), '_');
  return name.empty() ? "model" : name;
}

}  // namespace opgraft::serve
