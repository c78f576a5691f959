#include "check/bench/subjects.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "check/selftest/trial.hpp"
#include "graph/inference.hpp"
#include "graph/names.hpp"
#include "opgraft/lower.hpp"
#include "registry/find_operator.hpp"
#include "runtime/tensorrt/profiles.hpp"
#include "verify/trials.hpp"

namespace opgraft::bench {
namespace {

op::Operator operator_called(std::string_view name, const PluginPaths& plugins) {
  const std::size_t colons = name.rfind("::");
  const OperatorIndex index(OperatorLibrary::builtin_and(plugins));
  const auto found = colons == std::string_view::npos ? index.find(std::nullopt, name)
                                                      : index.find(name.substr(0, colons), name.substr(colons + 2));
  if (!found) fail("no library has the operator '{}'; give its library with --plugin", printable(name));
  return *found;
}

check::Example example_for(const op::Operator& op, const std::string& words) {
  const auto is_input = [](std::string_view word) { return !word.empty() && word.find('=') == std::string_view::npos; };
  const bool has_inputs = std::ranges::any_of(split(words, ' '), is_input);
  if (!has_inputs && op.examples().empty()) fail("{0} has no example, so give its inputs, as in '{0} 8,64'", op.name());
  check::Example example = check::parse_example(has_inputs ? words : op.examples().front() + (' ' + words));
  example.carry_shape_inputs(op.shape_inputs());
  for (auto& [name, range] : example.ranges) range.low = range.high;
  return example;
}

}  // namespace

Subject operator_subject(const std::string& text, const BuildOptions& options) {
  const std::size_t blank = std::min(text.find(' '), text.size());
  const op::Operator op = operator_called(std::string_view(text).substr(0, blank), options.plugins);
  const check::Example example = example_for(op, text.substr(blank));
  const auto is_half = [](const check::ExampleInput& input) { return input.type == DataType::float16; };
  const DataType precision =
      options.fp16 || std::ranges::any_of(example.inputs, is_half) ? DataType::float16 : DataType::float32;
  for (const check::ExampleInput& input : example.inputs) {
    if (input.type != DataType::uint8 && input.type != DataType::boolean) continue;
    fail("{} would be timed in an engine, and TensorRT gives a plugin no uint8 or bool", op.name());
  }
  // The oldest takes the fewest types, so that the choice holds for every release.
  auto trial = selftest::Trial::make(op, example, precision, trt::Major::v8, op.name());
  if (!trial) trial = selftest::Trial::make(op, example, precision, trt::Major::v11, op.name());
  if (!trial) fail("{} does not take those inputs in {}", op.name(), to_string(precision));

  Model model = Model::create("bench");
  Profile unused;
  trial->add_to(model, unused);
  const Tensors seeded = trial->inputs(true);
  Subject subject{.name = op.name() + ' ' + to_string(example), .source = {}, .build = options};
  // Its types are chosen already.
  subject.build.fp16 = false;
  subject.build.profiles.clear();
  Renames renames;
  for (std::size_t i = 0; i < model.graph.inputs.size(); ++i) {
    ValueInfo& input = model.graph.inputs[i];
    const Tensor& values = seeded.at(input.name);
    input.shape.emplace(values.dims().begin(), values.dims().end());
    const std::string name = i < op.inputs().size() ? op.inputs()[i].name : input.name;
    subject.inputs[name] = values;
    renames[input.name] = name;
  }
  graph::rename_values(model.graph, renames);
  const Strings problems = graph::record_shapes(model, options.plugins);
  if (!problems.empty()) fail("{}", problems.front());
  subject.source = std::move(model);
  return subject;
}

Tensors complete_inputs(const Model& model, const Tensors& given, const BuildOptions& options) {
  const std::vector<ValueInfo> inputs = model.graph.required_inputs();
  if (std::ranges::all_of(inputs, [&](const ValueInfo& input) { return given.contains(input.name); })) return given;
  const Profile exact = verify::exact_profile(inputs, given);
  const std::vector<Profile> profiles = options.profiles.empty() ? std::vector{exact} : options.profiles;
  const Profile usual = trt::complete_profiles(inputs, profiles).at(0);
  verify::Trial trial{.given = given, .seeded = {}};
  for (const ValueInfo& input : inputs) {
    if (given.contains(input.name)) continue;
    const Dims dims = (exact.contains(input.name) ? exact : usual).at(input.name).opt;
    if (const auto deciding = options.value_ranges.find(input.name); deciding != options.value_ranges.end()) {
      trial.given[input.name] = Tensor(dims, deciding->second.opt).cast(input.type);
    } else {
      trial.seeded[input.name] = dims;
    }
  }
  Model form = float_form(model);
  tidy(form, options.plugins);
  const auto accept_any = [](const Tensors& /*inputs*/) { return Tensors(); };
  return draw_sample(verify::Anatomy(form, options.plugins), trial, accept_any, verify::Precision::float16).inputs;
}

}  // namespace opgraft::bench
