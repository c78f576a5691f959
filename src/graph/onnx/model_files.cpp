#include "graph/onnx/model_files.hpp"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <climits>

#include "base/fail.hpp"
#include "graph/external_data.hpp"
#include "graph/onnx/proto.hpp"

namespace opgraft::graph {
namespace {

namespace fs = std::filesystem;
using google::protobuf::io::CodedInputStream;

CodedInputStream stream_over(std::string_view bytes) {
  return CodedInputStream(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                          static_cast<int>(std::min<std::size_t>(bytes.size(), INT_MAX)));
}

/// Visits the number and bytes of each field that has a length. False unless all others are integers, as in a model.
bool for_each_field(std::string_view message, const std::function<void(int, std::string_view)>& visit) {
  CodedInputStream stream = stream_over(message);
  while (const std::uint32_t tag = stream.ReadTag()) {
    std::uint64_t value = 0;
    if (((tag & 7U) != 0 && (tag & 7U) != 2) || !stream.ReadVarint64(&value)) return false;
    if ((tag & 7U) == 0) continue;
    const int start = stream.CurrentPosition();
    if (value > INT_MAX || !stream.Skip(static_cast<int>(value))) return false;
    visit(static_cast<int>(tag >> 3U), message.substr(start, value));
  }
  return stream.ConsumedEntireMessage();
}

/// Wherever a tensor is nested, the entry that names its file is encoded alike.
void find_locations(std::string_view bytes, std::set<std::string>& locations) {
  constexpr std::string_view entry = "\x0a\x08location\x12";
  for (std::size_t at = bytes.find(entry); at != std::string_view::npos; at = bytes.find(entry, at + 1)) {
    CodedInputStream stream = stream_over(bytes.substr(at + entry.size()));
    std::string location;
    if (int size = 0; stream.ReadVarintSizeAsInt(&size) && size < PATH_MAX && stream.ReadString(&location, size)) {
      locations.insert(location);
    }
  }
}

/// Nothing unless the file is a model. Its weights are not read, so a folder of large models is searched quickly.
std::optional<std::set<std::string>> locations_in(const fs::path& file) try {
  constexpr std::size_t largest_reference = 1 << 20;
  if (std::error_code absent; !fs::is_regular_file(file, absent)) return std::nullopt;
  const MappedFile mapped(file);
  const std::string_view bytes(reinterpret_cast<const char*>(mapped.bytes().data()), mapped.bytes().size());
  std::set<std::string> locations;
  bool has_graph = false;
  const auto search_graph = [&](int field, std::string_view part) {
    const bool holds_weights = field == onnx::GraphProto::kInitializerFieldNumber && part.size() > largest_reference;
    if (!holds_weights) find_locations(part, locations);
  };
  const bool sound = for_each_field(bytes, [&](int field, std::string_view part) {
    if (field == onnx::ModelProto::kGraphFieldNumber) has_graph = for_each_field(part, search_graph);
    if (field == onnx::ModelProto::kFunctionsFieldNumber) find_locations(part, locations);
  });
  return sound && has_graph ? std::optional(locations) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

bool reads(const fs::path& model, const fs::path& data) {
  std::error_code absent;
  return std::ranges::any_of(data_files_of(model),
                             [&](const fs::path& file) { return fs::equivalent(file, data, absent); });
}

/// Whether a model beside `place`, other than the one there, reads `data`. A hard link is another model: it stays.
bool neighbour_reads(const fs::path& place, const fs::path& data) {
  std::error_code unreadable;
  const fs::path own = fs::canonical(place, unreadable);
  return std::ranges::any_of(fs::directory_iterator(place.parent_path() / ".", unreadable), [&](const fs::path& other) {
    return reads(other, data) && fs::canonical(other, unreadable) != own;
  });
}

}  // namespace

std::set<fs::path> data_files_of(const fs::path& file) {
  std::set<fs::path> files;
  for (const std::string& location : locations_in(file).value_or(std::set<std::string>())) {
    files.insert(file.parent_path() / location);
  }
  return files;
}

OutputKind model_files() {
  return {"an ONNX model", [](const fs::path& file) {
            return locations_in(file) || (extension_of(file) == ".onnx" && !neighbour_reads(file, file));
          }};
}

fs::path data_path_for(const fs::path& path) {
  const fs::path target = follow_links(path);
  for (int attempt = 0;; ++attempt) {
    fs::path data = target.string() + (attempt == 0 ? ".data" : fmt::format(".{}.data", attempt));
    const fs::path beside_link = path.parent_path() / data.filename();
    std::error_code absent;
    const fs::file_status status = fs::symlink_status(data, absent);
    if (fs::exists(fs::symlink_status(beside_link, absent)) && !fs::equivalent(beside_link, data, absent)) continue;
    if (!fs::exists(status)) return data;
    if (fs::is_regular_file(status) && reads(target, data) && !neighbour_reads(target, data) &&
        (target == path || !neighbour_reads(path, data))) {
      return data;
    }
  }
}

}  // namespace opgraft::graph
