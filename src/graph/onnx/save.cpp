// A message is the concatenation of its fields, so weights go from where they lie straight to the file.
#include <google/protobuf/arena.h>
#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <array>
#include <climits>
#include <set>

#include "base/fail.hpp"
#include "graph/onnx/model_files.hpp"
#include "graph/onnx/proto.hpp"

namespace opgraft {
namespace {

namespace fs = std::filesystem;
namespace onnx = graph::onnx;
using graph::Placer;

// Hosts map external data, which is fastest from the start of a page.
constexpr std::size_t data_alignment = 4096;
// Under protobuf's 2 GB, by enough for the fields around each tensor that the estimate leaves out.
constexpr std::size_t message_bytes = INT_MAX - (std::size_t{16} << 20);

std::string_view text_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// What precedes a field of `size` bytes.
std::string field_header(std::uint32_t number, std::size_t size) {
  using Stream = google::protobuf::io::CodedOutputStream;
  constexpr std::uint32_t length_delimited = 2;
  std::array<std::uint8_t, 16> header{};
  std::uint8_t* end = Stream::WriteVarint32ToArray((number << 3U) | length_delimited, header.data());
  return {header.data(), Stream::WriteVarint64ToArray(size, end)};
}

/// Encoded fields, then bytes that belong to a Constant.
struct Piece {
  std::string head;
  std::string_view elements;

  std::size_t size() const { return head.size() + elements.size(); }
};

Piece encode(const Initializer& initializer, const Placer& place) {
  std::optional<std::string_view> elements;
  onnx::TensorProto proto;
  graph::write_initializer(initializer, proto, [&](const Constant& constant, onnx::TensorProto& tensor) {
    if (place && place(constant, tensor)) return true;
    if (constant.storage().field == Constant::Storage::Field::raw) elements = text_of(constant.storage().bytes);
    return elements.has_value();
  });
  Piece piece{proto.SerializeAsString(), elements.value_or("")};
  if (elements) piece.head += field_header(onnx::TensorProto::kRawDataFieldNumber, elements->size());
  piece.head.insert(0, field_header(onnx::GraphProto::kInitializerFieldNumber, piece.size()));
  return piece;
}

std::size_t total_size(const std::vector<Piece>& pieces) {
  std::size_t size = 0;
  for (const Piece& piece : pieces) size += piece.size();
  return size;
}

std::vector<Piece> encode(const Model& model, const Placer& place) {
  // A large graph is millions of small messages, which would scatter over the heap.
  google::protobuf::Arena arena;
  onnx::ModelProto& proto = *google::protobuf::Arena::CreateMessage<onnx::ModelProto>(&arena);
  graph::write_model(model, proto, place);
  std::vector<Piece> pieces(2);
  pieces[1].head = proto.graph().SerializeAsString();
  for (const Initializer& initializer : model.graph.initializers) pieces.push_back(encode(initializer, place));
  proto.clear_graph();
  pieces[0].head = proto.SerializeAsString() + field_header(onnx::ModelProto::kGraphFieldNumber, total_size(pieces));
  if (total_size(pieces) > INT_MAX) fail("the model is over protobuf's 2 GB even without its weights");
  return pieces;
}

struct Survey {
  /// The size of the model as one message.
  std::size_t bytes = 0;
  /// The external data files that it came from.
  std::set<std::string> sources;
};

Survey survey(const Model& model) {
  Survey found;
  const auto pieces = encode(model, [&](const Constant& constant, onnx::TensorProto& /*tensor*/) {
    const Constant::Storage& storage = constant.storage();
    constexpr std::size_t longest_varint = 10;
    const bool as_varints = storage.field == Constant::Storage::Field::typed && storage.type != DataType::float32;
    found.bytes += as_varints ? constant.size() * longest_varint : storage.bytes.size();
    if (!storage.source.empty()) found.sources.insert(storage.source);
    return true;
  });
  found.bytes += total_size(pieces);
  return found;
}

/// A host looks for external data beside the name by which it opened the model, which may be a link's.
void link_data_files(const fs::path& path) {
  for (const fs::path& data : graph::data_files_of(follow_links(path))) {
    const fs::path link = path.parent_path() / data.filename();
    std::error_code error;
    if (!fs::exists(link, error)) fs::create_symlink(fs::relative(data, path.parent_path() / "."), link, error);
    if (error) fail("cannot link {} to {}: {}", link.string(), data.string(), error.message());
  }
}

}  // namespace

bool Model::fits_in_bytes() const { return survey(*this).bytes <= message_bytes; }

std::string Model::to_bytes() const {
  if (!fits_in_bytes()) fail("the model is over protobuf's 2 GB, so it can only be saved to a file");
  const std::vector<Piece> pieces = encode(*this, {});
  std::string bytes;
  bytes.reserve(total_size(pieces));
  for (const Piece& piece : pieces) bytes.append(piece.head).append(piece.elements);
  return bytes;
}

void graph::add_model(OutputSet& outputs, const Model& model, const fs::path& path) {
  const Survey found = survey(model);
  for (const std::string& source : found.sources) refuse_overwriting(source, path);
  check_output(path, model_files());
  fs::path data_path;
  OutputFile* data = nullptr;
  std::size_t data_size = 0;

  const auto pieces = encode(model, [&](const Constant& constant, onnx::TensorProto& tensor) {
    const auto bytes = constant.storage().bytes;
    const bool is_weight = bytes.size() > graph::small_tensor_bytes;
    const bool must_leave = is_weight && found.bytes > message_bytes;
    if (bytes.empty() || (constant.storage().source.empty() && !must_leave)) return false;
    if (data == nullptr) {
      data_path = data_path_for(path);
      data = &outputs.add(data_path, {"this model's data", [path](const fs::path& file) {
                                        return file.filename() == data_path_for(path).filename();
                                      }});
      if (!fs::exists(data_path)) data->protect_like(path);
    }
    const std::size_t padding = is_weight ? (data_alignment - data_size % data_alignment) % data_alignment : 0;
    data->write(std::string(padding, '\0'));
    data->write(text_of(bytes));
    graph::set_external(tensor, "location", data_path.filename().string());
    graph::set_external(tensor, "offset", std::to_string(data_size + padding));
    graph::set_external(tensor, "length", std::to_string(bytes.size()));
    data_size += padding + bytes.size();
    return true;
  });
  OutputFile& file = outputs.add(path, model_files());
  for (const Piece& piece : pieces) {
    file.write(piece.head);
    if (!piece.elements.empty()) file.write(piece.elements);
  }
}

void Model::save(const fs::path& path) const {
  OutputSet outputs(OutputFile::Folders::must_exist);
  graph::add_model(outputs, *this, path);
  outputs.commit();
  if (fs::is_symlink(path)) link_data_files(path);
}

}  // namespace opgraft
