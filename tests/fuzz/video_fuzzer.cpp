// What opgraft reads of a video itself: its address, and the lengths of its chunks.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <sstream>

#include "base/url.hpp"
#include "media/video/containers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  std::istringstream file(bytes);
  opgraft::video::length_of(file);
  opgraft::video::has_broken_chunks(file);
  opgraft::text_without_secrets(bytes);
  opgraft::hide_secrets_of(bytes, bytes);
  const std::string secret = "\x01hidden\x02";
  const bool shown =
      opgraft::url_without_secrets("rtsp://user:" + secret + "@" + bytes).find(secret) != std::string::npos;
  if (shown && bytes.find(secret) == std::string::npos) std::abort();
  return 0;
}
