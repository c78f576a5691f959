#include "serve/server/request_check.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"

namespace opgraft::serve {
namespace {

constexpr int deepest_nesting = 32;
// Triton's parser takes up to 32 bytes for each.
constexpr std::size_t most_json_values = 16'000'000;
constexpr std::size_t longest_outline = std::size_t{1} << 20;

/// The position of the quote that ends the string which opens at `start`.
std::size_t end_of_string(std::string_view json, std::size_t start) {
  for (std::size_t at = json.find('"', start + 1); at != std::string_view::npos; at = json.find('"', at + 1)) {
    if ((at - json.find_last_not_of('\\', at - 1)) % 2 == 1) return at;
  }
  fail("the request's JSON ends inside a string");
}

/// The text with each "data" list emptied. That is nearly all of it, and Triton allows NaN there, which JSON does not.
std::string outline_of(std::string_view json) {
  std::string outline;
  std::string_view last_string;
  std::size_t values = 0;
  int depth = 0;
  int data_depth = 0;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const char character = json[at];
    if (character == '"') {
      const std::size_t end = end_of_string(json, at);
      last_string = json.substr(at, end + 1 - at);
      if (data_depth == 0) outline += last_string.substr(0, longest_outline + 1);
      at = end;
    } else {
      const bool opens = character == '[' || character == '{';
      if ((character == ']' || character == '}') && depth-- == data_depth) data_depth = 0;
      if (data_depth == 0) outline += character;
      if (opens && ++depth > deepest_nesting) fail("the request's JSON is nested over {} deep", deepest_nesting);
      if (character == '[' && data_depth == 0 && last_string == R"("data")") data_depth = depth;
      if ((opens || character == ',') && ++values > most_json_values) {
        fail("the request's JSON has over {} values: send the tensors as binary data", most_json_values);
      }
      if (character == ',' || opens) last_string = {};
    }
    if (depth < 0) fail("the request is not valid JSON");
    if (outline.size() > longest_outline)
      fail("the request's JSON has over {} bytes besides its data", longest_outline);
  }
  return outline;
}

/// At most `limit` + 1.
std::size_t elements_in(const nlohmann::json& shape, std::size_t limit) {
  constexpr std::size_t longest_axis = INT32_MAX;
  std::size_t count = 1;
  for (const nlohmann::json& extent : shape) {
    if (!extent.is_number_unsigned() || extent.get<std::size_t>() > longest_axis) {
      fail("a shape must hold whole numbers from 0 to {}", longest_axis);
    }
    count = std::min(count * extent.get<std::size_t>(), limit + 1);
  }
  return count;
}

}  // namespace

void check_request_json(std::string_view json, std::size_t body_bytes) {
  using Event = nlohmann::json::parse_event_t;
  bool in_shape = false;
  std::size_t elements = 0;
  // Every "shape" is looked at as it is read, since parsers differ over which of two equal keys counts.
  const auto watch = [&](int /*depth*/, Event event, nlohmann::json& value) {
    if (in_shape && event == Event::object_start) fail("a shape must be a list of numbers");
    if (event == Event::key) in_shape = value == "shape";
    if (event == Event::object_end) in_shape = false;
    if (in_shape && event == Event::array_end) elements += elements_in(value, body_bytes);
    return true;
  };
  if (nlohmann::json::parse(outline_of(json), watch, false).is_discarded()) fail("the request is not valid JSON");
  if (elements > body_bytes) fail("the request's shapes have more elements than its {} bytes can hold", body_bytes);
}

}  // namespace opgraft::serve
