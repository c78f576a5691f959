#include <algorithm>
#include <functional>
#include <set>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/folder.hpp"
#include "media/image/codecs.hpp"
#include "media/image/drawings.hpp"
#include "media/image/formats.hpp"
#include "opgraft/limits.hpp"

namespace opgraft {
namespace {

namespace fs = std::filesystem;

bool named_jpeg(const fs::path& path) { return extension_of(path) == ".jpg" || extension_of(path) == ".jpeg"; }
bool named_png(const fs::path& path) { return extension_of(path) == ".png"; }

std::string encode_for(const fs::path& path, const Image& image, const std::string& comment) {
  if (!named_jpeg(path) && !named_png(path)) fail("{}: an image's name must end in .jpg or .png", path.string());
  return named_png(path) ? image::encode_png(image, comment) : image::encode_jpeg(image, comment);
}

/// Whether one of two canonical paths lies in the other.
bool overlap(const fs::path& a, const fs::path& b) {
  const auto [in_a, in_b] = std::ranges::mismatch(a, b);
  return in_a == a.end() || in_b == b.end();
}

/// A link to a folder is followed, unless that would list files again. `searched` holds the folders' real paths.
void append_images_below(const fs::path& folder, std::vector<fs::path>& searched, std::vector<fs::path>& images) {
  std::error_code error;
  std::error_code broken_link;  // Listed all the same, so that reading it is reported.
  searched.push_back(fs::canonical(folder, error));
  std::set<fs::path> links;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const fs::path& path = entry->path();
    if (path.filename().native().starts_with('.')) {
      entry.disable_recursion_pending();  // Thumbnail caches, and the "._" files that macOS leaves beside photos.
    } else if (entry->is_directory(broken_link)) {
      if (entry->is_symlink(broken_link)) links.insert(path);
    } else if (image::is_named_like_a_picture(path)) {
      images.push_back(path);
    }
  }
  if (error) fail("{}: cannot list every file below it: {}", folder.string(), error.message());
  for (const fs::path& link : links) {
    const fs::path target = fs::canonical(link, broken_link);
    if (std::ranges::none_of(searched, std::bind_front(overlap, target))) append_images_below(link, searched, images);
  }
}

}  // namespace

Image load_image(const fs::path& path) {
  const std::string file = read_file(path, limits::image_file_bytes);
  try {
    return decode_image(std::as_bytes(std::span(file)));
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

void save_image(const Image& image, const fs::path& path) {
  write_file(path, encode_for(path, image, {}), files_like("a JPEG or PNG image", {".jpg", ".jpeg", ".png"}));
}

OutputKind image::drawings() {
  return {"a drawing by opgraft",
          [](const fs::path& file) { return read_start(file, 128).find(image::drawing_mark) != std::string::npos; }};
}

void image::save_drawing(const Image& image, const fs::path& path) {
  make_folders(path.parent_path());
  write_file(path, encode_for(path, image, drawing_mark), drawings());
}

std::vector<fs::path> find_images(std::span<const fs::path> paths) {
  std::vector<fs::path> images;
  for (const fs::path& path : paths) {
    if (std::error_code error; fs::is_directory(path, error)) {
      const auto first = std::ssize(images);
      std::vector<fs::path> searched;
      append_images_below(path, searched, images);
      std::sort(images.begin() + first, images.end());
    } else {
      images.push_back(path);
    }
  }
  return images;
}

}  // namespace opgraft
