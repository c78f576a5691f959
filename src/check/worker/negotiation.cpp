#include "check/worker/negotiation.hpp"

#include <fmt/format.h>

namespace opgraft::check {
namespace {

using enum trt::ElementType;

constexpr std::int32_t garbage = 0x7b7b7b7b;

bool is_real(trt::ElementType type) { return type == float32 || type == float16 || type == bfloat16 || type == int8; }

std::vector<trt::TensorFormat> formats_of(trt::ElementType type, std::size_t rank) {
  using enum trt::TensorFormat;
  if (rank < 3) return {linear};
  if (type == float32) return {linear, chw32, hwc};
  if (type == float16 && rank < 5) return {linear, hwc8, chw2, chw4, hwc16};
  if (type == float16) return {linear, dhwc8, cdhw32};
  if (type == int8) return {linear, chw4, chw32};
  return {linear};
}

class Search {
 public:
  Search(Plugin& plugin, Ports ports, const Negotiation& negotiation)
      : plugin_(plugin), ports_(std::move(ports)), negotiation_(negotiation) {}

  std::vector<Combination> run() {
    extend(0, {});
    return found_;
  }

 private:
  void extend(std::int32_t position, Types declared) {
    if (position == std::ssize(ports_.all)) return found_.push_back(ports_.combination());
    if (position == ports_.input_count) {
      Types inputs = types_of(ports_.combination());
      inputs.resize(ports_.input_count);
      declared = declared_types(plugin_, inputs, negotiation_.weakly_typed).value_or(Types());
      if (std::ssize(declared) != ports_.output_count()) return;
    }
    const Types types = position < ports_.input_count
                            ? negotiation_.offers[position]
                            : interchangeable_with(declared[position - ports_.input_count], negotiation_.major);
    for (const trt::ElementType type : types) {
      for (const trt::TensorFormat format : formats_of(type, ports_.all[position].dims.size())) {
        if (found_.size() < negotiation_.limit && accepts(position, {type, format})) extend(position + 1, declared);
      }
    }
  }

  bool accepts(std::int32_t position, Encoding encoding) {
    for (Port& port : std::span(ports_.all).subspan(position)) port.encoding = encoding;
    const bool accepted = plugin_.supports(position, ports_);
    if (!negotiation_.poison) return accepted;

    Ports poisoned = ports_;
    for (Port& port : std::span(poisoned.all).subspan(position + 1)) {
      port.encoding = {static_cast<trt::ElementType>(garbage), static_cast<trt::TensorFormat>(garbage)};
    }
    if (plugin_.supports(position, poisoned) != accepted) {
      find_fault(fmt::format("its answer for {} changed with the entries after it", ports_.name_of(position)),
                 {Job::formats, "the answer depends on the entries up to `pos` only",
                  "compare the entry at `pos` with earlier ones; later ones are not filled in yet"});
    }
    return accepted;
  }

  Plugin& plugin_;
  Ports ports_;
  const Negotiation& negotiation_;
  std::vector<Combination> found_;
};

}  // namespace

std::vector<Combination> negotiate(Plugin& plugin, const Ports& ports, const Negotiation& negotiation) {
  return Search(plugin, ports, negotiation).run();
}

Types all_types(trt::Major major) {
  Types types{float32, float16, int32, uint8, int64, bfloat16, int8, boolean};
  std::erase_if(types, [&](trt::ElementType type) { return !trt::has_type(major, type); });
  return types;
}

Types interchangeable_with(trt::ElementType type, trt::Major major) {
  Types types{type};
  for (const trt::ElementType other : all_types(major)) {
    if (other != type && is_real(other) && is_real(type)) types.push_back(other);
  }
  return types;
}

std::optional<Types> declared_types(Plugin& plugin, Types inputs, bool weakly_typed) {
  if (weakly_typed) std::ranges::replace_if(inputs, is_real, float32);
  return plugin.output_types(inputs);
}

Types types_of(std::span<const Encoding> encodings) {
  Types types;
  for (const Encoding& encoding : encodings) types.push_back(encoding.type);
  return types;
}

}  // namespace opgraft::check
