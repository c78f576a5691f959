// The files that a model's tensors live in.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace opgraft::graph {

/// A file's bytes, which the system reads only when they are touched.
class MappedFile {
 public:
  explicit MappedFile(std::filesystem::path path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::span<const std::byte> bytes() const { return {static_cast<const std::byte*>(address_), size_}; }

 private:
  std::filesystem::path path_;
  void* address_ = nullptr;
  std::size_t size_ = 0;
};

/// Opens the locations that one model names, each once. A model from elsewhere must not be able to pull other files
/// into its weights, so a location that leaves the model's folder, by any spelling or link, is refused.
class ExternalFiles {
 public:
  explicit ExternalFiles(std::filesystem::path model) : model_(std::move(model)) {}

  const std::shared_ptr<MappedFile>& open(const std::string& location);

 private:
  std::filesystem::path confine(const std::string& location) const;

  std::filesystem::path model_;
  std::map<std::string, std::shared_ptr<MappedFile>> files_;
};

}  // namespace opgraft::graph
