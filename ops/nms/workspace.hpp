#pragma once

#include <cstddef>
#include <cstdint>

#include "key.hpp"
#include "overlap.hpp"

namespace opgraft::nms {

/// One image's share of the CUDA workspace. Nothing in it needs clearing first, and its size does not depend on how
/// many scores pass: about 12 bytes for each group of 16 scores.
struct Workspace {
  Box* kept_boxes;           ///< The detections so far.
  Key* group_keys;           ///< Each live group's best candidate that has not been visited.
  std::uint32_t* live_bits;  ///< A bit for each group that has a candidate.
  int* live_groups;          ///< The same as a list.
  int* kept_labels;
  int* class_visits;
};

class WorkspaceLayout {
 public:
  OPGRAFT_HD WorkspaceLayout(std::int64_t groups, std::int64_t classes, std::int64_t capacity)
      : group_keys_(after(0, capacity, sizeof(Box))),
        live_bits_(after(group_keys_, groups, sizeof(Key))),
        live_groups_(after(live_bits_, (groups + 31) / 32, sizeof(std::uint32_t))),
        kept_labels_(after(live_groups_, groups, sizeof(int))),
        class_visits_(after(kept_labels_, capacity, sizeof(int))),
        bytes_(after(class_visits_, classes, sizeof(int))) {}

  std::size_t bytes(std::int64_t images) const { return bytes_ * static_cast<std::size_t>(images); }

  OPGRAFT_HD Workspace of_image(void* base, int image) const {
    char* start = static_cast<char*>(base) + bytes_ * static_cast<std::size_t>(image);
    return {reinterpret_cast<Box*>(start),
            reinterpret_cast<Key*>(start + group_keys_),
            reinterpret_cast<std::uint32_t*>(start + live_bits_),
            reinterpret_cast<int*>(start + live_groups_),
            reinterpret_cast<int*>(start + kept_labels_),
            reinterpret_cast<int*>(start + class_visits_)};
  }

 private:
  OPGRAFT_HD static std::size_t after(std::size_t offset, std::int64_t count, std::size_t size) {
    constexpr std::size_t line = 128;
    return offset + (static_cast<std::size_t>(count) * size + line - 1) / line * line;
  }

  std::size_t group_keys_;
  std::size_t live_bits_;
  std::size_t live_groups_;
  std::size_t kept_labels_;
  std::size_t class_visits_;
  std::size_t bytes_;
};

}  // namespace opgraft::nms
