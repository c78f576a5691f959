// A list that files join by themselves, so that adding an entry touches no other file.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace opgraft {

/// One at namespace scope adds its entry to all(), when the library is loaded. `Entry` has a `name`.
template <class Entry>
class Enrolled {
 public:
  explicit Enrolled(Entry entry) noexcept : entry_(std::move(entry)) {
    // The order in which files are initialised must not show.
    list().insert(std::ranges::upper_bound(list(), entry_.name, {}, &Entry::name), &entry_);
  }
  ~Enrolled() { std::erase(list(), &entry_); }
  Enrolled(const Enrolled&) = delete;
  Enrolled& operator=(const Enrolled&) = delete;

  /// By name.
  static const std::vector<const Entry*>& all() { return list(); }

  static const Entry* find(std::string_view name) {
    const auto found = std::ranges::find(all(), name, &Entry::name);
    return found == all().end() ? nullptr : *found;
  }

 private:
  static std::vector<const Entry*>& list() {
    static std::vector<const Entry*> entries;
    return entries;
  }

  Entry entry_;
};

}  // namespace opgraft
