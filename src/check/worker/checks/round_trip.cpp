// Serializing in one process and loading in another, where no pointer or global of the first can help.
#include <fmt/format.h>

#include "check/driver/wire.hpp"
#include "check/worker/checks.hpp"
#include "check/worker/recording.hpp"
#include "check/worker/state.hpp"

namespace opgraft::check {
namespace {

struct SavedEngine {
  Fields state;
  StateComparison states;
  std::vector<Recording> runs;

  auto members() { return std::tie(state, states, runs); }
};

// The buffer starts as dirt, so bytes that follow the dirt were not written.
void require_filled(Plugin& plugin, const std::string& state) {
  set_dirt(other_dirt);
  const std::string again = flatten(plugin.serialize());
  set_dirt(usual_dirt);
  std::size_t written = again.size() == state.size() ? state.size() : 0;
  while (written > 0 && std::byte(state[written - 1]) == usual_dirt && std::byte(again[written - 1]) == other_dirt)
    --written;
  if (written == state.size()) return;
  find_fault(fmt::format("it wrote {} of the {} bytes", written, state.size()),
             {Job::round_trip, "serialize fills the size that it asked for",
              "write every member that getSerializationSize counts"});
}

}  // namespace

void check_round_trip(Host& host) {
  SavedEngine saved{.states = StateComparison(host)};
  const std::unique_ptr<Plugin> plugin = host.create();
  const Plan plan = host.build(*plugin);
  saved.state = plugin->serialize();
  const std::string again = flatten(plugin->serialize());
  if (const auto differs = saved.states.difference(again, flatten(saved.state))) {
    find_fault("the second time, " + *differs,
               {Job::round_trip, "serializing twice, as TensorRT does, gives the same state",
                "leave the plugin unchanged while serializing, and clear the list of fields before filling it"});
  }
  require_filled(*plugin, again);
  for (const Point& point : {host.example().largest(), host.example().smallest()}) {
    if (host.can_run())
      saved.runs.push_back(Recording::of(host.example(), host.launch(plan, point), host.reference(point)));
  }
  pass({}, Wire::encode(saved));
}

void check_reload(Host& host) {
  const auto saved = Wire::decode<SavedEngine>(host.task().handover);
  const std::unique_ptr<Plugin> plugin = host.reload(saved.state);
  expect(Job::round_trip, "in a new process, the reloaded plugin holds and computes what the saved one did",
         "serialize every member that enqueue needs, by value and in its own type, and read them in the same order");
  if (const auto differs = saved.states.difference(flatten(plugin->serialize()), flatten(saved.state))) {
    find_fault("it serializes differently: " + *differs);
  }
  host.require_device("the state survives");
  Plugin& context = plugin->attach_directly();
  for (const Recording& run : saved.runs) {
    require_same(execute(context, run.launch, make_inputs(run.example, run.launch)), run.results());
  }
}

}  // namespace opgraft::check
