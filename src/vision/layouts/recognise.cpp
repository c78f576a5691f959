#include "vision/layouts/recognise.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "vision/layouts/inquiry.hpp"
#include "vision/tasks/task.hpp"

namespace opgraft::conversion {
namespace {

void check_task(const Export& original) {
  const std::string task = original.metadata("task");
  if (task.empty() || Enrolled<tasks::Task>::find(task) != nullptr) return;
  fail("the model is no detector: its metadata gives its task as '{}'", printable(task));
}

void add_new(Strings& list, const std::string& item) {
  if (!item.empty() && std::ranges::count(list, item) == 0) list.push_back(item);
}

/// With the reasons of the layouts that got furthest.
[[noreturn]] void refuse_misses(Inquiry& inquiry) {
  constexpr std::size_t most_reasons = 2;
  if (inquiry.misses.empty()) {
    inquiry.original.refuse(inquiry.is_given
                                ? "those are not the shapes in --layout"
                                : "it is no detector of a family that opgraft knows; --layout describes another");
  }
  std::ranges::stable_sort(inquiry.misses, std::greater(),
                           [&](const Miss& miss) { return std::pair(inquiry.is_vouched(*miss.layout), miss.step); });
  if (inquiry.own_frame && inquiry.misses.front().step == Step::boxes) refuse_own_frame(*inquiry.own_frame);
  Strings reasons;
  for (const Miss& miss : inquiry.misses) {
    if (miss.step == inquiry.misses.front().step && reasons.size() < most_reasons) add_new(reasons, miss.reason);
  }
  for (std::string& reason : reasons) {
    Strings names;
    for (const Miss& miss : inquiry.misses) {
      if (miss.reason == reason) add_new(names, miss.layout->name);
    }
    reason = fmt::format("that is nearly {}, but {}", fmt::join(names, " or "), reason);
  }
  inquiry.original.refuse(fmt::format("{}", fmt::join(reasons, ". Or ")));
}

const Reading& choose_reading(Inquiry& inquiry) {
  if (inquiry.readings.empty()) refuse_misses(inquiry);
  const auto rank = [&](const Reading& reading) {
    return std::tuple(reading.evidence, inquiry.is_vouched(*reading.layout), reading.support);
  };
  std::ranges::stable_sort(inquiry.readings, std::greater(), rank);
  const Reading& best = inquiry.readings.front();
  Strings names;
  Strings families;
  std::size_t equals = 0;
  for (const Reading& reading : inquiry.readings) {
    if (rank(reading) != rank(best)) break;
    add_new(names, reading.layout->name);
    add_new(families, reading.layout->family);
    ++equals;
  }
  if (equals == 1) return best;
  const bool family_settles = families.size() == equals && inquiry.original.given_family() == nullptr;
  inquiry.original.refuse(fmt::format(
      "that can be read in {} ways, as {}, and the graph does not say which; give {}", equals, fmt::join(names, " or "),
      family_settles ? fmt::format("--family {}, or --layout", fmt::join(families, " or "))
                     : "--layout, with the outputs' names"));
}

}  // namespace

Network read_export(Export& original) {
  check_task(original);
  std::optional<Layout> given;
  if (!original.options().layout.empty()) given = read_layout(original.options().layout);
  const std::span<const Layout> layouts = given ? std::span<const Layout>(&*given, 1) : known_layouts();

  Inquiry inquiry(original, given.has_value());
  for (const Layout& layout : layouts) {
    if (layout.stage != Stage::heads) prove_rows(inquiry, layout);
  }
  if (inquiry.readings.empty()) {
    for (const Layout& layout : layouts) {
      const auto try_listed = layout.has("bins") ? try_bins : try_rows;
      (layout.stage == Stage::heads ? try_heads : try_listed)(inquiry, layout);
    }
  }
  const Reading& reading = choose_reading(inquiry);
  Network network = reading.read();
  // Heads take their strides from the input, which follows a resizing but neither its anchors nor a border.
  if (inquiry.own_frame && reading.evidence != Evidence::proof && !network.decoding.is_rows() &&
      (inquiry.own_frame->has_border || network.decoding.formula().has_anchors)) {
    refuse_own_frame(*inquiry.own_frame);
  }
  if (original.options().on_note) original.options().on_note(describe(network));
  return network;
}

std::string describe(const Network& network) {
  const Decoding& decoding = network.decoding;
  const Preprocessing& input = network.info.preprocessing;
  const std::string source = decoding.is_rows()           ? "its decoded output"
                             : decoding.heads.size() == 1 ? "its head"
                                                          : fmt::format("its {} heads", decoding.heads.size());
  std::string more;
  for (const Carried& carried : network.carried) {
    if (carried.role == "prototypes") more += ", masks";
    if (carried.role == "keypoints") more += ", keypoints";
    if (carried.role == "angle") more += ", oriented boxes";
  }
  return fmt::format("{}, {}x{}, {} {}{}: reading {}{}", network.info.family, input.width, input.height,
                     decoding.classes, decoding.classes == 1 ? "class" : "classes", more, source,
                     decoding.needs_nms ? "" : ", without NMS");
}

}  // namespace opgraft::conversion
