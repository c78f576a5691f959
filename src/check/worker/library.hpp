// The library under test, loaded in each of the ways that hosts use.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "check/worker/plugin.hpp"

namespace opgraft::check {

struct FoundCreator {
  /// The namespace is the one it was registered under.
  Identity identity;
  std::shared_ptr<Creator> creator;
  void* object;
};

using Creators = std::vector<FoundCreator>;

class Library {
 public:
  /// A plain dlopen. NVIDIA's libraries that it needs are looked for in pip's folders too, and stood in for if absent.
  explicit Library(const Task& task);

  void* handle() const { return handle_; }
  const std::vector<std::string>& placeholders() const { return placeholders_; }
  /// A symbol of the library itself, not of one that it links.
  bool exports(const char* symbol) const;
  bool is_opgrafts() const;

  /// What is in the registry now.
  Creators registered() const;
  /// The function through which this TensorRT's loadLibrary lists creators.
  const char* entry_point() const;
  /// What that function returns; the library must export it.
  Creators listed() const;
  /// Every creator that can be had, in any way.
  Creators all_creators() const;

  /// Makes enqueue take host memory, for good. Any library may export the function that does so.
  bool can_run_on_cpu() const;
  void run_on_cpu() const;

 private:
  void provide(const std::string& soname);
  bool belongs_to_tensorrt(const void* creator) const;

  trt::Major major_;
  std::string path_;
  void* handle_ = nullptr;
  std::vector<std::string> placeholders_;
};

/// Null if there is none.
const FoundCreator* find_creator(const Creators& creators, const Identity& identity);

std::string to_string(const Identity& identity);

}  // namespace opgraft::check
