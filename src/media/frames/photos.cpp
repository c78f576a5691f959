#include <algorithm>

#include "base/files.hpp"
#include "base/ordered_workers.hpp"
#include "base/url.hpp"
#include "media/frames/sources.hpp"
#include "opgraft/error.hpp"
#include "opgraft/limits.hpp"

namespace opgraft::frames {
namespace {

Frame load_photo(const Input& input) {
  std::string file;
  const Frame read = read_photo(input, file);
  return read.error.empty() ? decode_photo(input, file) : read;
}

class Photos : public FrameSource {
 public:
  Photos(std::span<const Input> inputs, std::size_t threads)
      : rest_(inputs), threads_(threads), decoding_(std::min(threads, inputs.size())) {}

  std::vector<Frame> read(std::size_t most) override {
    std::vector<Frame> frames;
    for (decode_ahead(most); frames.size() < most && decoding_.size() != 0; decode_ahead(most)) {
      frames.push_back(decoding_.pop());
    }
    return frames;
  }

 private:
  void decode_ahead(std::size_t batch) {
    for (; !rest_.empty() && decoding_.size() < (2 * threads_) + batch; rest_ = rest_.subspan(1)) {
      decoding_.push(std::packaged_task<Frame()>([&input = rest_.front()] { return load_photo(input); }));
    }
  }

  std::span<const Input> rest_;
  std::size_t threads_;
  OrderedWorkers<Frame> decoding_;
};

}  // namespace

Frame read_photo(const Input& input, std::string& file) {
  Frame frame = input.frame();
  try {
    file = read_file(input.address, limits::image_file_bytes);
  } catch (const Error& error) {
    frame.error = hide_secrets_of(input.address, error.what());  // It names the file.
  } catch (const std::bad_alloc& error) {
    return input.failure(error);
  }
  return frame;
}

Frame decode_photo(const Input& input, std::string_view file) {
  Frame frame = input.frame();
  try {
    frame.image = decode_image(std::as_bytes(std::span(file)));
  } catch (const std::exception& error) {
    return input.failure(error);
  }
  return frame;
}

std::unique_ptr<FrameSource> open_photos(std::span<const Input> inputs, std::size_t threads) {
  return std::make_unique<Photos>(inputs, threads);
}

}  // namespace opgraft::frames
