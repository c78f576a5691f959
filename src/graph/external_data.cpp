#include "graph/external_data.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

// In a unity build, this macro of mman.h would meet an enumerator of ONNX's parser.
#undef MAP_TYPE

namespace opgraft::graph {
namespace {

namespace fs = std::filesystem;

bool lies_in(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

}  // namespace

MappedFile::MappedFile(fs::path path) : path_(std::move(path)) {
  std::error_code error;
  // Asked first, because opening a pipe would wait for a writer.
  if (fs::is_other(path_, error)) fail("{} is not a regular file", path_.string());
  const File file = open_for_reading(path_);
  const std::uintmax_t size = fs::file_size(path_, error);
  if (error) fail("cannot read {}: {}", path_.string(), error.message());
  if (size == 0) return;
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
  if (address == MAP_FAILED) fail("cannot map the {} bytes of {}: {}", size, path_.string(), std::strerror(errno));
  address_ = address;
  size_ = size;
}

MappedFile::~MappedFile() {
  if (address_ != nullptr) munmap(address_, size_);
}

const std::shared_ptr<MappedFile>& ExternalFiles::open(const std::string& location) {
  auto& file = files_[location];
  if (!file) file = std::make_shared<MappedFile>(confine(location));
  return file;
}

fs::path ExternalFiles::confine(const std::string& location) const {
  const auto refuse = [&] { fail("the external data '{}' is outside the model's folder", printable(location)); };
  const fs::path relative = fs::path(location).lexically_normal();
  if (location.empty()) fail("a tensor has external data but no location");
  if (relative.is_absolute() || *relative.begin() == ".." || location.find('\0') != std::string::npos) refuse();

  const fs::path folder = fs::canonical(fs::absolute(model_).parent_path());
  std::error_code error;
  fs::path file = fs::canonical(folder / relative, error);
  if (error) fail("cannot read the external data '{}': {}", printable(location), error.message());
  // Download caches keep a model and its data as links into one other folder.
  if (!lies_in(file, folder) && !lies_in(file, fs::canonical(model_).parent_path())) refuse();
  return file;
}

}  // namespace opgraft::graph
