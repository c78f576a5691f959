#include "vision/layouts/inquiry.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "vision/convert/names.hpp"

namespace opgraft::conversion {
namespace {

/// A third of COCO's objects are people, so a model that learnt it expects them even in noise.
bool seems_trained_on_coco(Export& original, const Decoding& decoding) {
  constexpr int most_likelier_classes = 2;
  const Strings coco = coco_names(false);
  if (decoding.classes != std::ssize(coco) || decoding.heads.front().tensors.front().empty()) return false;
  if (!original.names().empty() && to_lower(original.names().front()) != coco.front()) return false;
  const Tensor& head = original.sample(decoding.heads.front().tensors).at(decoding.heads.front().tensors.front());
  const Floats values = head.to_vector<float>();
  const auto cells = static_cast<std::size_t>(head.dims().at(2) * head.dims().at(3));
  std::vector<double> sums(decoding.record_size());
  for (std::size_t i = 0; i < values.size(); ++i) sums[i / cells % sums.size()] += values[i];
  const auto classes = std::span(sums).last(coco.size());
  return std::ranges::count_if(classes.subspan(1), [&](double sum) { return !(sum < classes[0]); }) <=
         most_likelier_classes;
}

}  // namespace

bool Inquiry::is_vouched(const Layout& layout) const {
  const Family* given = original.given_family();
  // An NMS is added to models of every family.
  return is_given || (given != nullptr && (layout.stage == Stage::suppressed || layout.family.empty() ||
                                           given->kind == find_family(layout.family).kind));
}

bool Inquiry::is_marked(const Layout& layout) const {
  return std::ranges::any_of(layout.marks, [&](const std::string& mark) {
    const std::size_t equals = mark.find('=');
    if (equals == std::string::npos) return original.has_node(mark) || original.index().defines(mark);
    const std::string value = to_lower(original.metadata(mark.substr(0, equals)));
    return !value.empty() && value.find(mark.substr(equals + 1)) != std::string::npos;
  });
}

const Family& Inquiry::family(const Layout& layout) const {
  if (original.given_family() != nullptr && is_vouched(layout)) return *original.given_family();
  if (!layout.family.empty()) return original.family(find_family(layout.family));
  original.require_preprocessing();
  return unknown_family();
}

const Tail& Inquiry::tail(const Strings& tensors) {
  if (!tails_.contains(tensors)) tails_.emplace(tensors, find_tail(original, tensors));
  return tails_.at(tensors);
}

const std::optional<Plants>& Inquiry::plants(const Strings& tensors) {
  Strings sorted = tensors;
  std::ranges::sort(sorted);
  if (!plants_.contains(sorted)) plants_.emplace(sorted, plant_objects(original, tail(tensors)));
  return plants_.at(sorted);
}

void assign_anchors(Export& original, const Family& family, Decoding& decoding) {
  const std::size_t per_head = decoding.heads.front().anchors.size();
  const std::size_t needed = per_head * decoding.heads.size();
  const auto published = std::ranges::find(family.anchors, needed, &Floats::size);
  const Floats& given = original.options().anchors;
  // The published lists are for three anchors a cell, from a stride of 8.
  const bool takes_published =
      given.empty() && published != family.anchors.end() && per_head == 6 && decoding.heads.front().stride_x == 8;
  if (given.size() != needed && !takes_published) {
    original.refuse(fmt::format("its {} heads of {} anchors need {} numbers in --anchors, not {}",
                                decoding.heads.size(), per_head / 2, needed, given.size()));
  }
  if (takes_published && original.given_family() == nullptr) {
    if (!seems_trained_on_coco(original, decoding)) {
      original.refuse(
          fmt::format("its anchors are not in the file, and training fits them to the data; give --anchors, "
                      "or --family {} for the published ones",
                      family.name));
    }
    warn(
        "the model does not hold its anchors; it answers as one trained on COCO does, so it gets those published for "
        "COCO, and --anchors gives others");
  }
  for (auto next = takes_published ? published->begin() : given.begin(); Head& head : decoding.heads) {
    head.anchors.assign(next, next + std::ssize(head.anchors));
    next += std::ssize(head.anchors);
  }
}

const Family* family_of_heads(const Tail& tail, std::int64_t classes) {
  for (const Layout& layout : known_layouts()) {
    if (layout.coding.empty() || layout.family.empty()) continue;
    const Coding& coding = coding_named(layout.coding);
    // Heads with anchors all look alike, so it takes the decoding to tell whether the sizes pass an Exp or a sigmoid.
    if (coding.has_anchors && (classes == 0 || tail.channels.empty() || coding.squashes == tail.has("Exp"))) continue;
    const std::int64_t per_cell = coding.has_anchors ? std::max<std::int64_t>(tail.channels[0] / (classes + 5), 1) : 1;
    const std::optional<Decoding> decoding = propose_decoding(tail, coding, static_cast<int>(per_cell));
    if (decoding && (classes == 0 || decoding->classes == classes)) return &find_family(layout.family);
  }
  return nullptr;
}

}  // namespace opgraft::conversion
