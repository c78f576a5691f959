#include "runtime/tensorrt/network.hpp"

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/folder.hpp"
#include "base/text.hpp"
#include "runtime/tensorrt/log.hpp"
#include "runtime/tensorrt/pinning.hpp"
#include "tensorrt/abi/builder.hpp"

namespace opgraft::trt {
namespace {

[[noreturn]] void explain_refusal(Major major, void* parser, const Model& model, const LogScope& log) {
  if (parser_method::error_count(major, parser) == 0) fail("TensorRT cannot read the model: {}", log.error());
  void* error = parser_method::error(major, parser, 0);
  const std::string reason = plain_message(parser_error_method::description(major, error));
  const auto position = static_cast<std::size_t>(parser_error_method::node(major, error));
  if (position >= model.graph.nodes.size()) fail("TensorRT cannot read the model: {}", reason);

  const Node& node = model.graph.nodes[position];
  const std::string where = fmt::format(
      "node {} ({})", node.name.empty() ? std::to_string(position) : printable(node.name), printable(node.op_type));
  if (reason.find("Plugin not found") != std::string::npos) {
    fail("TensorRT has no layer or plugin for {}: pass the library that has it with --plugin", where);
  }
  // A plugin has logged its own reason by the time the parser gives up on it.
  fail("TensorRT cannot read {}: {}", where, node.find("plugin_namespace") != nullptr ? log.error() : reason);
}

}  // namespace

Network::Network(const TensorRt& tensorrt, Handle builder)
    : network_(builder.sibling(
          builder.call(builder_method::create_network, mask(network_flag::explicit_batch, builder.major())))),
      parser_(nullptr, {builder.major()}) {
  void* library = tensorrt.parser_library();
  auto* const create_parser = symbol::create_parser.in(library);
  auto* const parser_version = symbol::parser_version.in(library);
  if (network_ && create_parser != nullptr && parser_version != nullptr) {
    parser_.reset(create_parser(network_.get(), logger(builder.major()), parser_version()));
  }
  if (!parser_) fail("TensorRT {} cannot start its ONNX parser", tensorrt.version().text());
}

void Network::DestroyParser::operator()(void* parser) const { parser_method::destroy(major, parser); }

bool Network::parse_bytes(const Model& model) {
  const auto parse = [&](const std::string& bytes, const char* path) {
    return parser_method::parse(network_.major(), parser_.get(), bytes.data(), bytes.size(), path);
  };
  if (model.fits_in_bytes()) return parse(model.to_bytes(), nullptr);
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "model.onnx";
  model.save(path);
  return parse(read_file(path), path.c_str());
}

void Network::parse(const Model& model) {
  NodeLayerReader reader(model.graph);
  LogScope log([&](std::string_view message) { reader.read_log(message, network_.call(network_method::layer_count)); });
  if (!parse_bytes(model)) explain_refusal(network_.major(), parser_.get(), model, log);
  node_layers_ = reader.result();
  log.pass_on_warnings();
}

std::vector<ValueInfo> Network::shape_deciding(std::vector<ValueInfo> inputs) const {
  std::set<std::string> names;
  for (std::int32_t i = 0; i < network_.call(network_method::input_count); ++i) {
    const Handle input = network_.sibling(network_.call(network_method::input, i));
    if (input.call(tensor_method::is_shape_tensor)) names.insert(input.call(tensor_method::name));
  }
  std::erase_if(inputs, [&](const ValueInfo& input) { return !names.contains(input.name); });
  return inputs;
}

bool Network::keep_in_float32(const std::set<std::string, std::less<>>& nodes) {
  if (nodes.empty()) return false;
  if (node_layers_.empty()) fail("TensorRT's parser does not say which layers it made, so none can be kept in float32");
  const LogScope log;
  bool pinned = false;
  for (const auto& [node, span] : node_layers_) {
    if (!nodes.contains(node)) continue;
    for (std::int32_t i = span.begin; i < span.end; ++i) {
      pinned = pin_to_float32(network_.sibling(network_.call(network_method::layer, i))) || pinned;
    }
    if (log.has_errors()) fail("TensorRT cannot compute '{}' in float32: {}", printable(node), log.error());
  }
  return pinned;
}

void Network::set_int8_ranges(std::map<std::string, float, std::less<>> ranges) {
  if (ranges.empty()) return;
  const auto visit_tensor = [&](void* object) {
    const Handle tensor = network_.sibling(object);
    const auto range = tensor ? ranges.find(tensor.call(tensor_method::name)) : ranges.end();
    if (range == ranges.end()) return;
    if (!(range->second > 0) || !tensor.call(tensor_method::set_range, -range->second, range->second)) {
      fail("the int8 range of '{}' must be positive, not {}", printable(range->first), range->second);
    }
    ranges.erase(range);
  };
  for (std::int32_t i = 0; i < network_.call(network_method::input_count); ++i) {
    visit_tensor(network_.call(network_method::input, i));
  }
  for (std::int32_t i = 0; i < network_.call(network_method::layer_count); ++i) {
    const Handle layer = network_.sibling(network_.call(network_method::layer, i));
    for (std::int32_t j = 0; j < layer.call(layer_method::output_count); ++j) {
      visit_tensor(layer.call(layer_method::output, j));
    }
  }
  if (!ranges.empty()) fail("the network has no tensor '{}' for an int8 range", printable(ranges.begin()->first));
}

}  // namespace opgraft::trt
