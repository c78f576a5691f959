// Each code must be read before the next can be found, which leaves most of a core idle. So long data is cut into
// pieces that are walked side by side. Where a piece's first unit starts is a guess, which the piece before it checks.
#include "media/image/jpeg_scan.hpp"

#include <endian.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

namespace opgraft::image {
namespace {

constexpr int first_restart_marker = 0xd0;
constexpr int end_marker = 0xd9;
constexpr std::size_t pieces = 4;
/// A walk that starts anywhere has nearly always fallen into step after this many bits.
constexpr std::size_t run_up = 6000;

/// The first coefficient of one of a unit's blocks, or the others.
struct Stage {
  const JpegCodes* codes;
  /// Within the block, and after its end.
  std::array<const Stage*, 2> next;
};

struct Walker {
  std::size_t position;
  const Stage* stage;
  unsigned place = 0;
  std::int64_t blocks = 0;
  bool has_stumbled = false;

  [[gnu::always_inline]] void step(const std::uint8_t* data) {
    std::uint64_t word = 0;
    std::memcpy(&word, data + (position / 8), sizeof word);
    const std::uint64_t ahead = be64toh(word) << (position % 8);
    const Step& several = stage->codes->several(ahead);
    unsigned bits = several.bits;
    unsigned reached = place + several.places;
    if ((reached & Step::block_places) != 0) [[unlikely]] {
      const Step one = stage->codes->one(ahead);
      bits = std::max<unsigned>(one.bits, 1);
      reached = place + one.places;
      if (one.bits == 0 || reached % Step::ends_block > Step::block_places) has_stumbled = true;
      if (reached >= Step::block_places) reached = Step::ends_block;
    }
    // No branch could foresee a block's end.
    const unsigned ended = reached / Step::ends_block;
    position += bits;
    place = reached & (ended - 1);
    blocks += ended;
    stage = stage->next[ended];
  }
};

using Walkers = std::array<Walker, pieces>;
using Goals = std::array<std::size_t, pieces>;

/// The data up to a marker, without the zero that follows each 0xff.
class Segment {
 public:
  explicit Segment(const Stage& first) : first_(&first) {}

  /// Takes it off `data`, and returns the marker's code, or 0 if there is none.
  int take_from(Bytes& data) {
    bytes_.clear();
    int code = 0;
    while (code == 0) {
      const void* found = data.size() < 2 ? nullptr : std::memchr(data.data(), 0xff, data.size() - 1);
      if (found == nullptr) break;
      const auto* after = static_cast<const std::uint8_t*>(found) + 1;
      code = *after;
      bytes_.insert(bytes_.end(), data.data(), code == 0 ? after : after - 1);
      data = data.subspan(after + 1 - data.data());
    }
    end_ = 8 * bytes_.size();
    bytes_.resize(bytes_.size() + sizeof(std::uint64_t));
    return code;
  }

  bool has_exactly(std::int64_t blocks) const {
    Walker walker{0, first_};
    if (end_ > 2 * pieces * run_up) walker = walked_in_pieces();
    while (walker.blocks < blocks && walker.position < end_) walker.step(bytes_.data());
    return !walker.has_stumbled && walker.blocks == blocks && walker.position <= end_ && end_ - walker.position < 8;
  }

 private:
  /// From the start to a little before the end, where the padding could be taken for codes.
  Walker walked_in_pieces() const {
    Walkers walkers{};
    Goals goals{};
    const std::size_t length = end_ / pieces;
    for (std::size_t i = 0; i < pieces; ++i) {
      goals[i] = i * length;
      walkers[i] = {i == 0 ? 0 : goals[i] - run_up, first_};
    }
    walk_side_by_side(walkers, goals);
    Goals starts{};
    for (std::size_t i = 0; i < pieces; ++i) {
      walk_to_unit(walkers[i], goals[i]);
      starts[i] = walkers[i].position;
      walkers[i] = {starts[i], first_};
      goals[i] += length - (i + 1 == pieces ? 8 : 0);
    }
    walk_side_by_side(walkers, goals);

    Walker whole = walkers.front();
    for (std::size_t i = 1; i < pieces; ++i) {
      walk_to_unit(whole, goals[i - 1]);
      if (whole.position != starts[i] || whole.stage != first_) continue;
      walkers[i].blocks += whole.blocks;
      walkers[i].has_stumbled |= whole.has_stumbled;
      whole = walkers[i];
    }
    return whole;
  }

  /// To the first that starts at `goal` or later.
  void walk_to_unit(Walker& walker, std::size_t goal) const {
    while ((walker.position < goal || walker.stage != first_) && walker.position < end_) walker.step(bytes_.data());
  }

  /// Each to within a step of its goal.
  void walk_side_by_side(Walkers& walkers, const Goals& goals) const {
    const auto steps_left = [&](std::size_t i) {
      return (goals[i] - std::min(goals[i], walkers[i].position)) / Step::most_bits;
    };
    for (;;) {
      std::size_t last = 0;
      for (std::size_t i = 1; i < pieces; ++i) last = steps_left(i) > steps_left(last) ? i : last;
      std::size_t steps = steps_left(last);
      if (steps == 0) return;
      // One that has arrived keeps the last company.
      std::array<std::size_t, pieces> chosen{};
      for (std::size_t i = 0; i < pieces; ++i) {
        chosen[i] = steps_left(i) != 0 ? i : last;
        steps = std::min(steps, steps_left(chosen[i]));
      }
      step_together(steps, walkers[chosen[0]], walkers[chosen[1]], walkers[chosen[2]], walkers[chosen[3]]);
    }
  }

  /// The copies can stay in registers.
  void step_together(std::size_t steps, auto&... walkers) const {
    [&, data = bytes_.data()](auto... copies) {
      for (; steps != 0; --steps) (copies.step(data), ...);
      ((walkers = copies), ...);
    }(walkers...);
  }

  const Stage* first_;
  std::vector<std::uint8_t> bytes_;
  std::size_t end_ = 0;
};

}  // namespace

bool is_whole(const JpegScan& scan) {
  std::map<const std::uint8_t*, JpegCodes> tables;  // Components share them.
  const auto stage_of = [&](const HuffmanTable& table, bool is_ac) {
    return Stage{&tables.try_emplace(table.counts.data(), table, is_ac).first->second, {}};
  };
  std::vector<Stage> stages;
  for (const auto& [dc, ac, blocks] : scan.components) {
    for (int i = 0; i < blocks; ++i) stages.insert(stages.end(), {stage_of(dc, false), stage_of(ac, true)});
  }
  for (std::size_t i = 0; i < stages.size(); i += 2) {
    stages[i].next = stages[i + 1].next = {&stages[i + 1], &stages[(i + 2) % stages.size()]};
  }

  const std::int64_t interval = scan.restart_interval != 0 ? scan.restart_interval : scan.units;
  Bytes data = scan.data;
  Segment segment(stages.at(0));
  for (std::int64_t done = 0; done < scan.units; done += interval) {
    const std::int64_t units = std::min(interval, scan.units - done);
    const std::int64_t marker = done + units == scan.units ? end_marker : first_restart_marker + (done / interval % 8);
    if (segment.take_from(data) != marker || !segment.has_exactly(units * std::ssize(stages) / 2)) return false;
  }
  return true;
}

}  // namespace opgraft::image
