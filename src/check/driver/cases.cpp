#include "check/driver/cases.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "check/driver/wire.hpp"

namespace opgraft::check {
namespace {

bool has_name(const PluginDescription& plugin, std::string_view name) {
  return plugin.identity.name == name || std::ranges::count(plugin.aliases, name, &Identity::name) != 0;
}

std::vector<PluginDescription> chosen_plugins(std::vector<PluginDescription> plugins, const CheckOptions& options) {
  std::set<std::string> names;
  for (const PluginDescription& plugin : plugins) names.insert(plugin.identity.name);
  for (const std::string& name : options.plugins) {
    if (std::ranges::none_of(plugins, [&](const auto& plugin) { return has_name(plugin, name); })) {
      fail("the library has no plugin named {}; it has {}", printable(name), fmt::join(names, ", "));
    }
  }
  std::erase_if(plugins, [&](const PluginDescription& plugin) {
    return !options.plugins.empty() &&
           std::ranges::none_of(options.plugins, [&](const std::string& name) { return has_name(plugin, name); });
  });
  const bool one_name = std::ranges::all_of(
      plugins, [&](const auto& plugin) { return plugin.identity.name == plugins[0].identity.name; });
  if (!one_name && options.plugins.empty() && options.model.empty() &&
      (!options.inputs.empty() || !options.attributes.empty())) {
    fail("inputs and attributes belong to one plugin: choose it with --name, from {}", fmt::join(names, ", "));
  }
  return plugins;
}

// Text does not say whether "1" is meant as a float, an integer or a string; the creator's declaration does.
void set_as_declared(Example& example, const std::string& name, const PluginDescription& plugin) {
  const auto field = std::ranges::find(plugin.fields, name, &DeclaredField::name);
  const auto* integers = std::get_if<std::vector<std::int32_t>>(&example.attributes.at(name));
  if (field != plugin.fields.end() && field->type == trt::FieldType::float32 && integers != nullptr) {
    example.attributes[name] = std::vector<float>(integers->begin(), integers->end());
  }
}

void apply_options(const CheckOptions& options, Case& chosen) {
  Example& example = chosen.example;
  if (!options.inputs.empty()) example = {.attributes = example.attributes};
  for (const std::string& input : options.inputs) example.add_input(input);
  for (const std::string& attribute : options.attributes) {
    example.set_attribute(attribute);
    const std::string name = attribute.substr(0, attribute.find('='));
    set_as_declared(example, name, chosen.plugin);
    const auto field = std::ranges::find(chosen.plugin.fields, name, &DeclaredField::name);
    if (field == chosen.plugin.fields.end()) {
      chosen.undeclared.push_back(name);
    } else if (field->type == trt::FieldType::chars) {
      example.attributes[name] = attribute.substr(name.size() + 1);
    }
  }
}

void apply_range(const std::string& range, std::vector<Case>& cases) {
  const std::string name = range.substr(0, range.find('='));
  const auto has_extent = [&](const Case& chosen) { return chosen.example.ranges.contains(name); };
  if (std::ranges::none_of(cases, has_extent)) Example().set_range(range);  // Says what is wrong with it.
  for (Case& chosen : cases) {
    if (has_extent(chosen)) chosen.example.set_range(range);
  }
}

void add_declared(const PluginDescription& plugin, const CheckOptions& options, std::vector<Case>& cases) {
  if (plugin.examples.empty()) cases.push_back({.plugin = plugin});
  for (const std::string& text : plugin.examples) {
    try {
      cases.push_back({.plugin = plugin, .example = parse_example(text)});
    } catch (const Error& error) {
      fail("an example of {}: {}", plugin.identity.name, error.what());
    }
    for (const auto& attribute : cases.back().example.attributes) {
      set_as_declared(cases.back().example, attribute.first, plugin);
    }
    if (!options.inputs.empty()) return;
  }
}

}  // namespace

std::vector<Case> choose_cases(const std::vector<PluginDescription>& plugins, const CheckOptions& options) {
  if (plugins.empty()) return {};
  std::vector<Case> cases;
  for (PluginDescription& plugin : chosen_plugins(plugins, options)) {
    if (options.model.empty()) add_declared(plugin, options, cases);
    for (Example& node : std::exchange(plugin.nodes, {}))
      cases.push_back({.plugin = plugin, .example = std::move(node)});
  }
  if (cases.empty()) fail("no node of {} uses the plugins to check", options.model.string());
  for (Case& each : cases) {
    apply_options(options, each);
    each.example.carry_shape_inputs(each.plugin.shape_inputs);
  }
  for (const std::string& range : options.ranges) apply_range(range, cases);

  // A model often repeats one layer many times.
  std::set<std::string> seen;
  std::erase_if(cases, [&](const Case& each) {
    return !seen.insert(Wire::encode(each.plugin.identity) + Wire::encode(each.example)).second;
  });
  return cases;
}

}  // namespace opgraft::check
