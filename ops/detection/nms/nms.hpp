#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include <opgraft/op/device.hpp>
#include "head_source.hpp"
#include "score_source.hpp"
#include "workspace.hpp"

// Exact greedy NMS, shared by every detection operator. A *source* turns tensors into keyed candidates, `Rules` say
// which survive, and `Results` say how they are written.
//
// A source divides an image's scores into `groups()`. `open` reads one and marks the members that may pass, `key` gives
// a member's key, or 0 if it fails after all, and `candidate` decodes the box. `group_of` finds a key's group again,
// and serves only groups that can have several members.
namespace opgraft::nms {

inline constexpr int unlimited = std::numeric_limits<int>::max();

/// Scores in one image. It leaves an index room to be rounded up to whole groups and blocks.
inline constexpr std::int64_t max_scores = std::int64_t{1} << 30;

struct Rules {
  Overlap overlap;
  bool suppress = true;
  bool agnostic = false;
  /// Only this many candidates are visited, or only this many of each class, which then cannot be agnostic.
  int max_candidates = unlimited;
  int max_per_class = unlimited;

  /// For a source in which `classes` classes have candidates. Their total ends the search when every class is full.
  void limit_each_class(int limit, int classes) {
    max_per_class = limit;
    max_candidates = limit * classes;
  }
};

template <class Source>
struct Problem {
  int images = 0;
  Source source;
  Rules rules;
  Results results;
};

template <class Source>
void run(kit::Cpu on, const Problem<Source>& problem);

/// Those of an image that pass, in no order. On the CPU.
std::vector<Key> candidate_keys(const HeadSource& source, int image);

/// Refuses an image with more than `max_scores`, where its extents are known.
inline void require_indexable(kit::Dim scores) {
  kit::require(!scores.known() || scores.value() <= max_scores, "an image has ", scores, " values; the limit is ",
               max_scores);
}

/// What the CUDA `run` takes from the workspace. Only the source's extents and options need be set.
template <class Source>
std::size_t cuda_workspace(kit::Dim images, const Source& source, int capacity) {
  return kit::Workspace::bytes<std::byte>(
      WorkspaceLayout(source.groups(), source.classes, capacity).bytes(images.value()));
}

/// Three or four kernel launches, with no synchronisation or allocation.
template <class Source>
void run(kit::Cuda on, const Problem<Source>& problem);

}  // namespace opgraft::nms
