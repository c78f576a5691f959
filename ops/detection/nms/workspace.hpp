#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "key.hpp"
#include "overlap.hpp"
#include "values.hpp"

namespace opgraft::nms {

/// Of one class, when the list is replaced class by class.
inline constexpr int most_relisted_survivors = 1024;

struct alignas(16) ListCounts {
  int candidates;  ///< It runs on past the room for them.
  int groups;
  int relisted;     ///< Unless 0, so many keys have replaced all those.
  int given_up;     ///< The selection is left to the kernel that goes class by class,
  int blocks_done;  ///< of whose blocks so many have finished.
};

/// One image's share of the CUDA workspace, however many scores pass: about 12 bytes for each group of 16, or up to a
/// megabyte if that is more.
struct Workspace {
  ListCounts* counts;
  /// First `candidate_room` places for single candidates; then, for when those run out, a place for each group.
  Key* keys;
  int candidate_room;
  Box* kept_boxes;  ///< The detections so far.
  int* kept_labels;
  int* class_visits;
};

class WorkspaceLayout {
 public:
  WorkspaceLayout(std::int64_t groups, std::int64_t classes, std::int64_t capacity)
      : candidate_room_(std::min(groups * group_size, std::max(groups / 2, ample_room))),
        list_room_(std::max(candidate_room_ + groups, relist_room(groups, classes, capacity))),
        keys_(after(0, 1, sizeof(ListCounts))),
        kept_boxes_(after(keys_, list_room_, sizeof(Key))),
        kept_labels_(after(kept_boxes_, capacity, sizeof(Box))),
        class_visits_(after(kept_labels_, capacity, sizeof(int))),
        bytes_(after(class_visits_, classes, sizeof(int))) {}

  std::int64_t list_room() const { return list_room_; }
  std::size_t bytes(std::int64_t images) const { return bytes_ * static_cast<std::size_t>(images); }

  OPGRAFT_HD Workspace of_image(void* base, int image) const {
    char* start = static_cast<char*>(base) + bytes_ * static_cast<std::size_t>(image);
    return {reinterpret_cast<ListCounts*>(start),
            reinterpret_cast<Key*>(start + keys_),
            static_cast<int>(candidate_room_),
            reinterpret_cast<Box*>(start + kept_boxes_),
            reinterpret_cast<int*>(start + kept_labels_),
            reinterpret_cast<int*>(start + class_visits_)};
  }

 private:
  static constexpr std::int64_t ample_room = 16384;

  /// Few rows of many classes have few groups, yet may need a place for most of their scores.
  static std::int64_t relist_room(std::int64_t groups, std::int64_t classes, std::int64_t capacity) {
    constexpr std::int64_t megabyte_of_keys = 131072;
    return std::min(
        {groups * group_size, classes * std::min<std::int64_t>(capacity, most_relisted_survivors), megabyte_of_keys});
  }

  static std::size_t after(std::size_t offset, std::int64_t count, std::size_t size) {
    constexpr std::size_t line = 128;
    return offset + (static_cast<std::size_t>(count) * size + line - 1) / line * line;
  }

  std::int64_t candidate_room_;
  std::int64_t list_room_;
  std::size_t keys_;
  std::size_t kept_boxes_;
  std::size_t kept_labels_;
  std::size_t class_visits_;
  std::size_t bytes_;
};

}  // namespace opgraft::nms
