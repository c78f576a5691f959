// The promises that a plugin makes to the builder, and whether enqueue keeps them.
#include <fmt/ranges.h>

#include <set>

#include "check/worker/checks.hpp"
#include "tensorrt/abi/plugin_v3.hpp"

namespace opgraft::check {
namespace {

// Under strong typing the builder converts nothing, so the declared types themselves have to be accepted.
void require_declared_types(Plugin& plugin, const std::vector<Combination>& combinations, std::size_t input_count) {
  std::map<Types, std::set<Types>> accepted;
  for (const std::span<const Encoding> combination : combinations) {
    accepted[types_of(combination.first(input_count))].insert(types_of(combination.subspan(input_count)));
  }
  for (const auto& [inputs, outputs] : accepted) {
    if (std::ranges::count(inputs, trt::ElementType::int8) != 0) continue;  // Q and DQ nodes decide these.
    const Types declared = plugin.output_types(inputs).value_or(Types());
    if (outputs.contains(declared)) continue;
    find_fault(fmt::format("for ({}) it declares ({}) but accepts ({})", to_string(inputs), to_string(declared),
                           to_string(*outputs.begin())),
               {Job::formats, "the declared output types are among those that supportsFormatCombination accepts",
                "derive the output types from the input types, by the rule that supportsFormatCombination uses"});
  }
}

void require_valid_tactics(const std::vector<std::int32_t>& tactics) {
  const std::set distinct(tactics.begin(), tactics.end());
  if (tactics.size() == 1 || (distinct.size() == tactics.size() && !distinct.contains(trt::default_tactic))) return;
  find_fault(fmt::format("getValidTactics gave {}", fmt::join(tactics, ", ")),
             {Job::formats, "tactics are distinct and not 0", "number them from 1"});
}

std::string at(const Point& point) { return point.empty() ? "" : "at " + to_string(point) + ", "; }

void require_shapes_agree(Host& host, const ShapeAnswer& answer, const std::vector<Point>& points) {
  for (std::size_t index = 0; index < points.size(); ++index) {
    const std::vector<Dims>& concrete = host.output_dims(points[index]).value();
    for (std::size_t output = 0; output < concrete.size(); ++output) {
      Dims symbolic;
      for (const SampledExtent& extent : answer.outputs.at(output)) symbolic.push_back(extent.values[index]);
      if (symbolic == concrete[output]) continue;
      find_fault(fmt::format("{}the expression for output {} gives [{}], but constant inputs give {}",
                             at(points[index]), output, fmt::join(symbolic, ","), opgraft::to_string(concrete[output])),
                 {Job::shapes, "one shape rule for constant and dynamic inputs",
                  "build each extent from the inputs' expressions, never from a literal -1"});
    }
  }
}

}  // namespace

void check_formats(Host& host) {
  const std::unique_ptr<Plugin> plugin = host.create();
  host.infer(*plugin);
  const auto limit = static_cast<std::size_t>(std::max(plugin->combination_limit(), 0));
  Negotiation search = host.negotiation(limit + 1);
  search.poison = true;
  const std::vector<Combination> combinations = negotiate(*plugin, host.profile({}), search);
  if (combinations.size() > limit) {
    find_fault(fmt::format("it accepts more than {}", limit),
               {Job::formats, "no more combinations than the builder looks at",
                "accept only the types and formats that the kernels implement, and tie each tensor's to the first's"});
  }
  if (!search.weakly_typed) require_declared_types(*plugin, combinations, host.example().inputs.size());
  require_valid_tactics(host.build(*plugin).tactics);
  host.require_device("negotiation is sound");

  const Point point = host.example().largest();
  const Direct preferred = host.direct();
  host.run(preferred.context, preferred.plan, point);
  const std::vector<Combination> runnable = host.runnable_combinations();
  expect(Job::formats, "every combination and tactic that the plugin offers runs within its buffers",
         "accept only the types and formats that the kernels implement");
  for (const Combination& combination : runnable) {
    const Direct made = host.direct(combination);
    Launch launch = host.launch(made.plan, point);
    for (const std::int32_t tactic : made.plan.tactics) {
      launch.tactic = tactic;
      execute(made.context, launch, make_inputs(host.example(), launch));
    }
    // Nothing says whether the builder attaches the V3 objects that it times, so ours have to run either way.
    if (host.library().is_opgrafts()) execute(*made.plugin, launch, make_inputs(host.example(), launch));
  }
}

void check_workspace(Host& host) {
  const std::vector<Point> points = host.example().points();
  const std::size_t promised = host.build(*host.create()).workspace_size;
  for (const Point& point : points) {
    const std::unique_ptr<Plugin> plugin = host.create();
    const Ports ports = host.ports_at(point, host.preferred());
    const std::size_t size = host.infer(*plugin) && plugin->configure(ports) == 0 ? plugin->workspace_size(ports) : 0;
    if (size <= promised) continue;
    find_fault(fmt::format("{}it asks for {} bytes, but for the whole range only {}", at(point), size, promised),
               {Job::workspace, "the size for a range of shapes covers every shape in it",
                "compute it from the largest extents (`max` in V3), and make it grow with each of them"});
  }
  host.require_device("the sizes are consistent");

  std::vector<Values> references;
  for (const Point& point : points) references.push_back(host.reference(point));
  expect(Job::workspace, "the outputs do not depend on what the workspace held before",
         "clear counters and flags on the stream in each enqueue: all layers share the workspace");
  const Direct made = host.direct();
  for (std::size_t index = 0; index < points.size(); ++index) {
    Launch launch = host.launch(made.plan, points[index]);
    for (const std::byte fill : {std::byte{0xff}, std::byte{0x41}}) {
      launch.workspace_fill = fill;
      require_same(execute(made.context, launch, make_inputs(host.example(), launch)), references[index]);
    }
  }
}

void check_shapes(Host& host) {
  const std::vector<Point> points = host.example().points();
  for (const Point& point : points) host.output_dims(point);
  const std::unique_ptr<Plugin> plugin = host.create();
  const ShapeAnswer answer = plugin->output_shapes(host.symbolic_inputs(points));
  if (answer.took_constant) {
    find_fault("it called getConstantValue on a dynamic extent",
               {Job::shapes, "dynamic extents stay symbolic",
                "compute with the expression builder's operations, or test isConstant first"});
  }
  if (answer.problem.empty()) require_shapes_agree(host, answer, points);
  const Plan plan = host.build(*plugin);
  host.require_device("the expressions are sound");
  Plugin& context = plugin->attach_directly();
  for (const Point& point : points) host.run(context, plan, point);

  // Other plugins may leave their padding unwritten.
  if (!host.library().is_opgrafts()) return;
  Launch launch = host.launch(plan, host.example().largest());
  const Values inputs = make_inputs(host.example(), launch);
  const Values over_garbage = execute(context, launch, inputs);
  if (difference(execute(context, launch, inputs), over_garbage)) return;  // It differs from run to run.
  expect(Job::shapes, "enqueue writes every element of its outputs, whatever they held before",
         "outputs start dirty: write the padding too, and clear an output before adding to it");
  launch.output_fill = std::byte{0};
  require_same(over_garbage, execute(context, launch, inputs));
}

}  // namespace opgraft::check
