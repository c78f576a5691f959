#include "kit/op/declared/descriptor.hpp"

#include <algorithm>
#include <utility>

#include "kit/op/attributes.hpp"

namespace opgraft::kit::detail {
namespace {

using Announcements = std::vector<std::pair<const void*, Field>>;
thread_local Announcements* listener = nullptr;

/// Collects the attributes that are constructed while it lives.
struct Listening {
  Announcements heard;

  Listening() { listener = &heard; }
  ~Listening() { listener = nullptr; }
  Listening(const Listening&) = delete;
  Listening& operator=(const Listening&) = delete;
};

bool has_hwc8_port(const Variant& variant) {
  return std::ranges::any_of(variant.ports, [](const Port& port) {
    return port.layout == Layout::linear_or_hwc8 && port.type == OPGRAFT_TYPE_FLOAT16;
  });
}

/// As hosts see them: an InOut is an input, and also one of the first outputs.
std::vector<Port> ports_of(const Variant& variant) {
  std::vector<Port> ports(variant.ports.begin(), std::ranges::find_if(variant.ports, &Port::is_output));
  const std::size_t inputs = ports.size();
  for (Port port : variant.ports.first(inputs)) {
    port.is_output = true;
    if (port.role == OPGRAFT_ROLE_IN_PLACE) ports.push_back(port);
  }
  std::ranges::copy(variant.ports.subspan(inputs), std::back_inserter(ports));
  return ports;
}

}  // namespace

void announce(const void* member, const Field& field) {
  if (listener != nullptr) listener->emplace_back(member, field);
}

const void* Storage::adopt(std::shared_ptr<const void> object) {
  return objects_.emplace_back(std::move(object)).get();
}

Descriptor::Descriptor(const Declaration& declaration) : opgraft_operator{}, declaration_(declaration) {
  require(declaration.tactics >= 1, "tactics must be at least 1");
  for (const Alias& alias : declaration.aliases)
    alias_table_.push_back({alias.name, alias.domain, alias.tensorrt_since});
  find_attributes();
  list_ports();
  for (const Variant& variant : declaration.variants) {
    add_signature(variant, OPGRAFT_FORMAT_LINEAR);
    if (has_hwc8_port(variant)) add_signature(variant, OPGRAFT_FORMAT_HWC8);
  }

  size = sizeof(opgraft_operator);
  domain = declaration.id.domain;
  name = declaration.id.name;
  version = declaration.id.version;
  if (std::ranges::all_of(declaration.variants, &Variant::cpu)) devices |= OPGRAFT_DEVICE_CPU;
  if (std::ranges::all_of(declaration.variants, &Variant::cuda)) devices |= OPGRAFT_DEVICE_CUDA;
  if (declaration.independent_rows) traits |= OPGRAFT_TRAIT_INDEPENDENT_ROWS;
  if (declaration.selects) traits |= OPGRAFT_TRAIT_SELECTS;
  if (declaration.broadcasts) traits |= OPGRAFT_TRAIT_BROADCASTS;
  if (std::ranges::count(role_table_, OPGRAFT_ROLE_DATA) < std::ssize(role_table_)) roles = role_table_.data();
  require(!declaration.independent_rows || role_table_.back() != OPGRAFT_ROLE_COUNT,
          "its rows are counted together, so they cannot be independent_rows");
  if (declaration.shows_every_kernel && (devices & OPGRAFT_DEVICE_CUDA) == 0) traits |= OPGRAFT_TRAIT_NO_CUDA_SOURCE;
  tactic_count = declaration.tactics;
  const auto publish = [](const auto& table, auto& first, std::size_t& count) {
    first = table.data();
    count = table.size();
  };
  publish(alias_table_, aliases, alias_count);
  publish(attribute_table_, attributes, attribute_count);
  publish(input_table_, inputs, input_count);
  publish(output_table_, outputs, output_count);
  publish(signature_table_, signatures, signature_count);
  publish(declaration.examples, examples, example_count);
  set_entry_points(*this);
}

void Descriptor::find_attributes() {
  const Listening listening;
  const std::shared_ptr<void> prototype = declaration_.make(nullptr);
  for (auto [member, field] : listening.heard) {
    opgraft_attribute& attribute = field.attribute;
    const std::string_view label = attribute.name;
    const std::size_t offset =
        reinterpret_cast<std::uintptr_t>(member) - reinterpret_cast<std::uintptr_t>(prototype.get());
    require(offset < declaration_.object_size, "attribute '", label, "' must be a member of the operator");
    require(std::ranges::none_of(attribute_table_, [&](const opgraft_attribute& other) { return label == other.name; }),
            "attribute '", label, "' is declared twice");
    if (attribute.required == 0) {
      attribute.default_value = field.read(member, storage_);
      op::conform(attribute, op::default_value(attribute));
    }
    members_.push_back({field, offset});
    attribute_table_.push_back(attribute);
  }
}

void Descriptor::list_ports() {
  for (const Port& port : ports_of(declaration_.variants.front())) {
    auto& table = port.is_output ? output_table_ : input_table_;
    const auto names = port.is_output ? declaration_.output_names : declaration_.input_names;
    const std::size_t index = table.size();
    const std::string label = index < names.size() ? names[index] : (port.is_output ? "output" : "input") + text(index);
    table.push_back({storage_.keep(label).c_str(), port.kind, port.rank});
    role_table_.push_back(port.role);
  }
  require(declaration_.input_names.size() <= input_table_.size(), "input_names has more names than there are inputs");
  require(declaration_.output_names.size() <= output_table_.size(),
          "output_names has more names than there are outputs");
}

void Descriptor::add_signature(const Variant& variant, std::int32_t format) {
  std::vector<opgraft_encoding> encodings;
  for (const Port& port : ports_of(variant)) {
    const bool follows = port.layout == Layout::linear_or_hwc8 && port.type == OPGRAFT_TYPE_FLOAT16;
    encodings.push_back({port.type, follows ? format : OPGRAFT_FORMAT_LINEAR});
  }
  const opgraft_encoding* kept = storage_.keep(std::move(encodings)).data();
  signature_table_.push_back({kept, kept + input_table_.size()});
  signature_variants_.push_back(&variant);
}

}  // namespace opgraft::kit::detail
