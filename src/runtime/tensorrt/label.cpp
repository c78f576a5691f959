#include "runtime/tensorrt/label.hpp"

#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "base/base64.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"

namespace opgraft::trt {
namespace {

constexpr std::string_view marker = "opgraft-engine:";
constexpr std::int64_t plain_version = 1;
constexpr std::int64_t packed_version = 2;
// zlib shrinks nothing more than about 1000 times, and a packed label is a network's name.
constexpr std::size_t most_unpacked_bytes = std::size_t{4} << 20;

std::string pack(std::string_view text) {
  uLongf size = compressBound(text.size());
  std::string bytes(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(bytes.data()), &size, reinterpret_cast<const Bytef*>(text.data()), text.size(),
                Z_BEST_COMPRESSION) != Z_OK) {
    fail("there is no memory to compress the engine's label");
  }
  return encode_base64(std::string_view(bytes).substr(0, size));
}

std::string unpack(std::string_view packed) {
  const std::string bytes = decode_base64(packed).value_or("");
  std::string text(std::min(most_unpacked_bytes, 1032 * bytes.size()), '\0');
  uLongf size = text.size();
  if (uncompress(reinterpret_cast<Bytef*>(text.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()),
                 bytes.size()) != Z_OK) {
    fail("the engine's label is damaged");
  }
  text.resize(size);
  return text;
}

std::string write_label(const Label& label, std::int64_t version, std::string_view body) {
  return fmt::format("{}{}:{}:{}:{}{}", marker, version, label.tensorrt, body.size(), body,
                     label.independent_rows ? Label::independent_rows_mark : "");
}

/// Removes digits and dots, and the colon after them, from the front of `text`.
std::string_view take_number(std::string_view& text) {
  const std::size_t end = text.find_first_not_of("0123456789.");
  if (end == std::string_view::npos || text[end] != ':') return {};
  const std::string_view number = text.substr(0, end);
  text.remove_prefix(end + 1);
  return number;
}

/// Removes the label, if it is one, from the front of `bytes`.
std::optional<Label> take_label(std::string_view& bytes) {
  std::string_view text = bytes;
  const std::optional<std::int64_t> version = parse_integer(take_number(text));
  if (!version) return std::nullopt;
  if (*version > packed_version) {
    fail("a newer opgraft built this engine (its label has version {}, not {}): upgrade opgraft or rebuild the engine",
         *version, packed_version);
  }
  const std::string_view tensorrt = take_number(text);
  const std::optional<std::int64_t> length = parse_integer(take_number(text));
  if (tensorrt.empty() || !length || static_cast<std::size_t>(*length) > text.size()) return std::nullopt;
  const std::string_view body = text.substr(0, static_cast<std::size_t>(*length));
  bytes = text.substr(body.size());
  return Label{std::string(tensorrt), *version == packed_version ? unpack(body) : std::string(body),
               bytes.starts_with(Label::independent_rows_mark)};
}

}  // namespace

std::string Label::text() const { return write_label(*this, plain_version, interface); }
std::string Label::packed() const { return write_label(*this, packed_version, pack(interface)); }

std::optional<Label> Label::find(std::string_view bytes) {
  std::optional<Label> fullest;
  bool independent_rows = false;
  while (!bytes.empty()) {
    const auto* found = static_cast<const char*>(memmem(bytes.data(), bytes.size(), marker.data(), marker.size()));
    if (found == nullptr) break;
    bytes.remove_prefix(static_cast<std::size_t>(found - bytes.data()) + marker.size());
    std::optional<Label> label = take_label(bytes);
    if (!label) continue;
    independent_rows |= label->independent_rows;
    if (!fullest || label->interface.size() > fullest->interface.size()) fullest = std::move(label);
  }
  if (fullest) fullest->independent_rows = independent_rows;
  return fullest;
}

}  // namespace opgraft::trt
