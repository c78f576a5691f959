// Every rule's examples, lowered for each generation of the parser, against the original in ONNX Runtime.
#include <set>

#include "lower/agreement.hpp"
#include "lower/lowered.hpp"
#include "opgraft/error.hpp"
#include "opgraft/lower.hpp"

namespace opgraft::test {
namespace {

constexpr unsigned cases_per_example = 12;

Strings rule_names() {
  Strings names;
  for (const lowering::Rule& rule : lowering::all_rules()) names.emplace_back(rule.name);
  return names;
}

void expect_settled(const Model& lowered, const std::string& release) {
  for (const NodeVerdict& node : judge(lowered, {release}).nodes) {
    // A cast to an output's 8-bit type is right only because the values that reach it are in range.
    const bool narrows = node.op_type == "Cast" && node.verdict == Verdict::rewritten;
    EXPECT_TRUE(node.verdict == Verdict::native || node.domain == "opgraft" || narrows)
        << node.op_type << ": " << node.reason;
  }
}

bool has_int8_boundary(const Model& model) {
  const auto is_int8 = [](const ValueInfo& value) { return value.type == DataType::int8; };
  return std::ranges::any_of(model.graph.inputs, is_int8) || std::ranges::any_of(model.graph.outputs, is_int8);
}

/// Returns whether any release needed a change.
bool expect_agreement(const ExampleCase& example, unsigned seed) {
  const Tensors inputs = seeded_inputs(example.model, seed);
  const Tensors expected = run_on_cpu(example.reference, inputs);
  std::set<std::string> results;
  bool changed = false;
  for (const std::string release : {"8.5", "8.6", "10.0", "10.3", "10.9", "10.16", "11.0", "11.4"}) {
    SCOPED_TRACE(release);
    Model lowered = example.model;
    if (release.starts_with("8.") && has_int8_boundary(lowered)) {
      EXPECT_TRUE(fails_with([&] { lower(lowered, {release}); }, "int8 inputs and outputs only"));
      continue;
    }
    const LoweringReport report = lower(lowered, {release});
    changed = changed || report.count(Verdict::native) != report.nodes.size();
    if (!results.insert(lowered.to_bytes()).second) continue;
    EXPECT_EQ(checker_error(lowered), std::nullopt);
    EXPECT_TRUE(same_outputs(expected, run_on_cpu(lowered, inputs)));
    expect_settled(lowered, release);
  }
  if (has_int8_boundary(example.model)) return changed;
  SCOPED_TRACE("without cuBLAS");
  const lowering::Lowered lowered = lowering::lower_for(example.model, {"8.5"}, {.own_products = true});
  lowering::require_accepted(lowered.report);
  if (!results.insert(lowered.model.to_bytes()).second) return changed;
  EXPECT_TRUE(same_outputs(expected, run_on_cpu(lowered.model, inputs)));
  return true;
}

class Rules : public testing::TestWithParam<std::string> {};

TEST_P(Rules, AgreeWithTheOriginal) {
  const lowering::Rule& rule = *std::ranges::find(lowering::all_rules(), GetParam(), &lowering::Rule::name);
  bool changed = false;
  unsigned seed = 0;
  for (const lowering::Example& example : rule.examples) {
    for (const ExampleCase& each : cases_of(example, cases_per_example)) {
      SCOPED_TRACE(each.text);
      try {
        changed = expect_agreement(each, ++seed) || changed;
      } catch (const Error& error) {
        ADD_FAILURE() << error.what();
      }
    }
  }
  EXPECT_TRUE(changed) << "no example needs the rule";
}

INSTANTIATE_TEST_SUITE_P(Lowering, Rules, testing::ValuesIn(rule_names()), [](const auto& info) { return info.param; });

}  // namespace
}  // namespace opgraft::test
