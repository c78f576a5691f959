// A plugin's life from the parser to teardown. TensorRT 8.5.3 was recorded making the V2 calls in this order; the V3
// order is the one that TensorRT documents.
#include <fmt/format.h>

#include "check/worker/checks.hpp"
#include "check/worker/heap.hpp"
#include "check/worker/state.hpp"

namespace opgraft::check {
namespace {

std::pair<Plan, Fields> parse_and_build(Host& host, bool negotiating) {
  begin_phase("Parse");
  std::unique_ptr<Plugin> in_network = host.create()->clone();
  host.infer(*in_network);

  begin_phase("Build");
  std::unique_ptr<Plugin> in_builder = in_network->clone();
  in_builder->output_shapes(host.symbolic_inputs({host.example().largest()}));
  std::unique_ptr<Plugin> negotiator = in_builder->clone();
  if (negotiating) negotiate(*negotiator, host.profile({}), host.negotiation(trt::default_combination_limit));
  std::unique_ptr<Plugin> chosen = negotiator->clone();
  negotiator.reset();
  const std::optional<Plan> plan = host.try_configure(*chosen, host.preferred());
  if (!plan)
    host.refused("it refused", {Job::clones, "a clone builds as its original does", "copy every member in clone"});
  in_builder.reset();
  chosen->serialize();
  const Fields state = chosen->serialize();
  chosen.reset();

  begin_phase("Delete the network");
  return {*plan, state};
}

void live_once(Host& host, bool negotiating) {
  const auto [plan, state] = parse_and_build(host, negotiating);
  begin_phase("Load the engine");
  const std::unique_ptr<Plugin> in_engine = host.reload(state);
  std::unique_ptr<Plugin> context;
  if (host.can_run()) {
    begin_phase("Create a context");
    context = in_engine->make_context();
    begin_phase("Run");
    host.run(*context, plan, host.example().middle());
    host.run(*context, plan, host.example().largest());
  }
  begin_phase("Tear down");
}

}  // namespace

void trace_lifecycle(Host& host) {
  if (host.example().inputs.empty()) skip(needs_example);
  host.preferred();
  Plugin::restart_labels();
  live_once(host, true);
}

void check_clones(Host& host) {
  const Point small = host.example().smallest();
  const Point large = host.example().largest();
  const StateComparison states(host);
  const Values small_reference = host.can_run() ? host.reference(small) : Values();
  const Values large_reference = host.can_run() ? host.reference(large) : Values();

  expect(Job::clones, "a clone holds all that its original held, and outlives it",
         "copy every member in clone, and keep no pointer into the original");
  const std::unique_ptr<Plugin> copy = host.create()->clone()->clone();
  host.build(*copy);
  if (const auto differs = states.difference(flatten(copy->serialize()), states.reference())) {
    find_fault("the clone's serialized state is not the original's: " + *differs);
  }
  host.require_device("a clone serializes like its original");

  expect(Job::clones, "the object of each execution context computes what the original does",
         "TensorRT never initializes or builds that object: hand on, in clone (V2) or attachToContext (V3), every "
         "member and whatever initialize set up");
  const std::unique_ptr<Plugin> in_engine = host.create();
  const Plan plan = host.build(*in_engine);
  std::unique_ptr<Plugin> first = in_engine->make_context();
  const std::unique_ptr<Plugin> second = in_engine->make_context();

  // One context's shapes must not reach the other.
  const Launch launch = host.launch(plan, large);
  Run waiting(launch);
  require_success(waiting.prepare(*second, make_inputs(host.example(), launch)));
  require_same(host.run(*first, plan, small), small_reference);
  first.reset();
  require_success(waiting.enqueue(*second));
  require_same(waiting.collect(), large_reference);
  require_same(host.run(*second, plan, small), small_reference);
}

// The CUDA driver keeps a record of each of its objects on the heap, so their leaks show there too.
void check_resources(Host& host) {
  constexpr int rounds = 4;
  constexpr int lives_per_round = 2;
  constexpr std::int64_t smallest_block = 16;
  live_once(host, false);

  // A cache stops growing, so only growth in every round counts.
  std::int64_t least_growth = INT64_MAX;
  for (int round = 0; round < rounds && least_growth > 0; ++round) {
    const std::int64_t before = heap_in_use();
    for (int life = 0; life < lives_per_round; ++life) live_once(host, false);
    least_growth = std::min(least_growth, (heap_in_use() - before) / lives_per_round);
  }
  if (least_growth >= smallest_block) {
    blame("the whole lifecycle, repeatedly (see --trace)");
    find_fault(fmt::format("the heap grew by {} bytes each time", least_growth),
               {Job::resources, "teardown releases all that the plugin objects acquired",
                "release memory and CUDA objects in the destructor, and have destroy() delete the object: most "
                "objects are never terminated or detached"});
  }
  host.require_device("building and loading leak nothing");
}

}  // namespace opgraft::check
