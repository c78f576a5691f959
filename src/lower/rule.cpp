#include "lower/rule.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_map>

#include "base/text.hpp"

namespace opgraft::lowering {
namespace {

std::vector<Rule>& registry() {
  static std::vector<Rule> rules;
  return rules;
}

/// The empty name has the rules for every operator.
std::unordered_map<std::string, std::vector<const Rule*>> index_rules() {
  std::unordered_map<std::string, std::vector<const Rule*>> index;
  for (const Rule& rule : all_rules()) {
    for (const std::string_view name : split(rule.operators, ' ')) index[std::string(name)];
  }
  for (const Rule& rule : all_rules()) {
    const std::vector<std::string_view> names = split(rule.operators, ' ');
    for (auto& [name, rules] : index) {
      if (rule.operators.empty() || std::ranges::count(names, name) != 0) rules.push_back(&rule);
    }
  }
  return index;
}

}  // namespace

Registered::Registered(Rule rule) {
  const auto order = [](const Rule& each) { return std::tuple(each.stage, each.name); };
  const auto place = std::ranges::upper_bound(registry(), order(rule), {}, order);
  registry().insert(place, std::move(rule));
}

const std::vector<Rule>& all_rules() { return registry(); }

const std::vector<const Rule*>& rules_for(const std::string& op_type) {
  static const auto index = index_rules();
  const auto found = index.find(op_type);
  return found != index.end() ? found->second : index.at("");
}

}  // namespace opgraft::lowering
