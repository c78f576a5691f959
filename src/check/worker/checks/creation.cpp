// What createPlugin makes of its arguments.
#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include "check/worker/checks.hpp"
#include "check/worker/state.hpp"

namespace opgraft::check {
namespace {

void require_identity(const Identity& actual, const Identity& expected, std::string_view who) {
  if (actual != expected) find_fault(fmt::format("{} says {}, not {}", who, to_string(actual), to_string(expected)));
}

void check_identity_of(Host& host, const Identity& identity) {
  const FoundCreator* found = find_creator(host.creators(), identity);
  const std::unique_ptr<Plugin> plugin = found != nullptr ? found->creator->create(host.attributes()) : nullptr;
  if (!plugin) find_fault("there is no plugin for " + to_string(identity));
  require_identity(found->creator->identity(), identity, "the creator, against what it is registered as,");
  if (std::max({identity.name.size(), identity.version.size(), identity.name_space.size()}) >=
      trt::max_identity_bytes) {
    find_fault(fmt::format("one of the three is longer than {} bytes", trt::max_identity_bytes - 1));
  }
  require_identity(plugin->identity(), identity, "the new plugin");
  require_identity(plugin->clone()->identity(), identity, "its clone");
  if (host.example().inputs.empty()) return;
  host.build(*plugin);
  const std::unique_ptr<Plugin> reloaded = found->creator->reload(plugin->serialize());
  if (!reloaded) find_fault("the state of " + to_string(identity) + " does not load");
  require_identity(reloaded->identity(), identity, "the reloaded plugin");
}

Fields with(Fields fields, const OwnedField& changed) {
  const auto found = std::ranges::find(fields, changed.name, &OwnedField::name);
  (found == fields.end() ? fields.emplace_back() : *found) = changed;
  return fields;
}

Fields without(Fields fields, const std::string& name) {
  std::erase_if(fields, [&](const OwnedField& field) { return field.name == name; });
  return fields;
}

template <class From, class To>
OwnedField converted(const OwnedField& field, To (*convert)(From)) {
  std::vector<To> values;
  for (std::size_t offset = 0; offset < field.data.size(); offset += sizeof(From)) {
    From value;
    std::memcpy(&value, &field.data[offset], sizeof value);
    values.push_back(convert(value));
  }
  return fields_of({{field.name, values}})[0];
}

/// Another value that is probably valid too.
OwnedField altered(const OwnedField& field) {
  if (field.type == trt::FieldType::float32)
    return converted(field, +[](float value) { return value == 0 ? 0.25F : value / 2; });
  if (field.type != trt::FieldType::int32) return field;
  return converted(field, +[](std::int32_t value) { return value == 0 ? 1 : std::max(value, 1) - 1; });
}

void check_undeclared(Host& host) {
  for (const OwnedField& field : fields_of(host.example().attributes)) {
    if (std::ranges::count(host.attributes(), field.name, &OwnedField::name) != 0) continue;
    const bool required = !host.creator().create(host.attributes());
    bool is_read = required && host.creator().create(with(host.attributes(), field));
    if (!required && !host.example().inputs.empty()) {
      const StateComparison states(host);
      const std::optional<std::string> state = state_of(host, with(host.attributes(), field));
      is_read = state && states.difference(*state, states.reference());
    }
    if (!is_read) continue;
    blame(fmt::format("creator createPlugin, with and without {}", field.name));
    find_fault(fmt::format("it reads {}, which getFieldNames lacks", field.name),
               {Job::attributes, "getFieldNames lists every attribute that createPlugin reads",
                "add it to the list: the ONNX parser silently drops whatever is not there"});
  }
}

void check_omitted(Host& host, const StateComparison& states, const OwnedField& field) {
  const Fields rest = without(host.attributes(), field.name);
  expect(Job::attributes, fmt::format("without {}, a default or a clean refusal", field.name),
         "start each createPlugin from fresh defaults, or return null when a required attribute is absent");
  host.creator().create(host.attributes());
  const std::optional<std::string> first = state_of(host, rest);
  if (!first) return;

  set_dirt(other_dirt);
  host.creator().create(host.attributes());
  const std::optional<std::string> soiled = state_of(host, rest);
  set_dirt(usual_dirt);
  const std::string call = "creator createPlugin, without " + field.name;
  blame(call);
  if (!soiled || states.difference(*soiled, *first))
    find_fault("the plugin holds whatever was in uninitialised memory");

  host.creator().create(with(host.attributes(), altered(field)));
  const std::optional<std::string> second = state_of(host, rest);
  blame(call);
  if (!second || states.difference(*second, *first))
    find_fault("the plugin holds the value of the plugin made before it");
}

// An exporter writes 1 as an integer and 1.0 as a float, and the parser passes on whichever it finds.
void check_mistyped(Host& host, const StateComparison& states, const OwnedField& field) {
  const bool is_float = field.type == trt::FieldType::float32;
  if (!is_float && field.type != trt::FieldType::int32) return;
  const OwnedField integers =
      is_float
          ? converted(
                field, +[](float value) { return static_cast<std::int32_t>(std::fmax(1.0F, std::fmin(value, 1e6F))); })
          : field;
  const OwnedField floats = converted(integers, +[](std::int32_t value) { return static_cast<float>(value); });

  expect(Job::attributes,
         fmt::format("{} given as {} is converted, ignored or cleanly refused", field.name,
                     is_float ? "an integer" : "a float"),
         "look at each field's type before reading its data: the ONNX parser ignores the type you declare");
  const std::optional<std::string> mistyped = state_of(host, with(host.attributes(), is_float ? integers : floats));
  if (!mistyped) return;
  for (const Fields& fields :
       {with(host.attributes(), is_float ? floats : integers), without(host.attributes(), field.name)}) {
    const std::optional<std::string> state = state_of(host, fields);
    if (state && !states.difference(*mistyped, *state)) return;
  }
  blame(fmt::format("creator createPlugin, with {} as {}", field.name, is_float ? "kINT32" : "kFLOAT32"));
  find_fault(is_float ? "the integer's bits were read as a float" : "the float's bits were read as an integer");
}

}  // namespace

void check_identity(Host& host) {
  // Faults on the way belong to other checks, so they have to come before expect().
  const std::unique_ptr<Plugin> plugin = host.create();
  plugin->clone();
  if (!host.example().inputs.empty()) {
    host.build(*plugin);
    host.reload(plugin->serialize());
  }
  expect(Job::identity, "a plugin has its creator's name, version and namespace when new, cloned and reloaded",
         "an engine finds its creator by them: set the namespace when creating and when deserializing, and copy it "
         "in clone");
  check_identity_of(host, host.task().plugin);
  for (const Identity& alias : host.task().aliases) check_identity_of(host, alias);
  if (host.example().inputs.empty()) skip(needs_example);
}

void check_attributes(Host& host) {
  const auto declared = host.creator().declared_fields();
  if (!declared) {
    find_fault("it returned null, or a field without a name",
               {Job::attributes, "a list of named fields", "return a list that outlives the call, even an empty one"});
  }
  check_undeclared(host);
  host.create();
  if (host.example().inputs.empty()) skip(needs_example);

  const StateComparison states(host);
  for (const OwnedField& field : host.attributes()) check_omitted(host, states, field);
  for (const OwnedField& field : host.attributes()) {
    if (std::ranges::find(*declared, field.name, &DeclaredField::name)->type == field.type)
      check_mistyped(host, states, field);
  }
}

void check_fields_copied(Host& host) {
  const Point point = host.example().middle();
  const auto use = [&](bool revoke) {
    const std::unique_ptr<Plugin> plugin = host.create();
    if (revoke) plugin->revoke_loan();
    plugin->clone();
    const Plan plan = host.build(*plugin);
    const std::unique_ptr<Plugin> reloaded = host.reload(plugin->serialize());
    if (revoke) reloaded->revoke_loan();
    for (Plugin* each : {plugin.get(), reloaded.get()}) {
      each->identity();
      each->serialize();
      if (host.can_run()) host.run(each->attach_directly(), plan, point);
    }
  };
  use(false);
  expect(Job::fields_copied, "the plugin works after the memory of its fields and of its serialized state is gone",
         "copy the fields' data, the layer name and the serialized bytes instead of keeping pointers to them");
  use(true);
  host.require_device("cloning and serializing are sound");
}

}  // namespace opgraft::check
