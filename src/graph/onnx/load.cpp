#include <google/protobuf/io/coded_stream.h>

#include <climits>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/external_data.hpp"
#include "graph/onnx/proto.hpp"
#include "graph/onnx/tools.hpp"
#include "opgraft/limits.hpp"

namespace opgraft {
namespace {

namespace onnx = graph::onnx;

// Protobuf's own default would stop just past our limit, with no word of why.
constexpr int message_depth = 500;

onnx::ModelProto parse(std::span<const std::byte> bytes) {
  if (bytes.size() > INT_MAX) fail("not an ONNX model: protobuf ends at 2 GB, and it has {} bytes", bytes.size());
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  stream.SetRecursionLimit(message_depth);
  onnx::ModelProto proto;
  if (!proto.ParseFromCodedStream(&stream) || !stream.ConsumedEntireMessage()) {
    fail("not an ONNX model, or one that is cut short or nested more than {} deep", limits::graph_nesting);
  }
  if (!proto.has_graph()) fail("not an ONNX model: it has no graph");
  return proto;
}

std::optional<std::size_t> size_entry(const onnx::TensorProto& tensor, std::string_view key) {
  const std::string text = graph::external_entry(tensor, key);
  if (text.empty()) return std::nullopt;
  const auto number = parse_integer(text);
  if (!number || *number < 0) fail("the tensor '{}' has the {} '{}'", tensor.name(), key, printable(text));
  return *number;
}

void resolve(graph::ExternalFiles& files, const onnx::TensorProto& tensor, Constant::Storage& storage) {
  const std::string location = graph::external_entry(tensor, "location");
  const auto& file = files.open(location);
  const auto bytes = file->bytes();
  const std::size_t offset = size_entry(tensor, "offset").value_or(0);
  const auto length = size_entry(tensor, "length");
  if (offset + length.value_or(0) > bytes.size()) {
    fail("the tensor '{}' ends at byte {} of '{}', which has {}", tensor.name(), offset + length.value_or(0),
         printable(location), bytes.size());
  }
  storage.bytes = bytes.subspan(offset, length.value_or(bytes.size() - offset));
  storage.owner = file;
  storage.source = file->path().string();
}

}  // namespace

Model Model::load(const std::filesystem::path& path) {
  auto file = std::make_unique<graph::MappedFile>(path);
  try {
    onnx::ModelProto proto = parse(file->bytes());
    file.reset();
    graph::ExternalFiles files(path);
    return graph::read_model(proto, [&](const auto& tensor, auto& storage) { resolve(files, tensor, storage); });
  } catch (const Error& error) {
    fail("{}: {}", path.string(), graph::one_line(error.what()));
  }
}

Model Model::from_bytes(std::string_view bytes) {
  onnx::ModelProto proto = parse(std::as_bytes(std::span(bytes)));
  return graph::read_model(proto, [](const onnx::TensorProto& tensor, Constant::Storage& /*storage*/) {
    fail("the tensor '{}' has external data, which only a model read from its file can reach", tensor.name());
  });
}

}  // namespace opgraft
