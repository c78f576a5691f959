// What a client sends to `opgraft serve`: the JSON of a request, and the elements of a BYTES tensor.
#include <cstddef>
#include <cstdint>

#include "base/base64.hpp"
#include "opgraft/error.hpp"
#include "serve/server/request_check.hpp"
#include "serve/server/strings.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace opgraft;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  decode_base64(text);
  try {
    serve::check_request_json(text, size);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  try {
    serve::unpack_strings(text);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
