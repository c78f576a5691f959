// How enqueue uses CUDA streams.
#include <fmt/format.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "check/worker/checks.hpp"
#include "opgraft/error.hpp"
#include "runtime/cuda/driver.hpp"

namespace opgraft::check {
namespace {

using namespace std::chrono_literals;

/// Holds back everything that is enqueued on a stream after it. It gives way by itself, in case the plugin waits.
class Gate {
 public:
  explicit Gate(cuda::StreamHandle stream) {
    cuda::check(cuda::driver().launch_host_function(stream, wait, this), "holding a stream back");
  }

  /// False if it had already given way.
  bool open() { return !open_.exchange(true); }

 private:
  static void wait(void* gate) {
    std::atomic<bool>& open = static_cast<Gate*>(gate)->open_;
    const auto deadline = std::chrono::steady_clock::now() + 3s;
    while (!open && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(1ms);
    open = true;
  }

  std::atomic<bool> open_ = false;
};

/// A context that has run once on other inputs, which TensorRT also requires before a capture.
struct WarmContext {
  explicit WarmContext(Host& host)
      : reference(host.reference(host.example().largest())),
        made(host.direct()),
        launch(host.launch(made.plan, host.example().largest())),
        run(launch) {
    require_success(run.prepare(made.context, make_inputs(host.example(), launch, 2)));
    require_success(run.enqueue(made.context));
    run.collect();
  }

  Values reference;
  Direct made;
  Launch launch;
  Run run;
};

}  // namespace

// The inputs arrive, and the outputs are reset, behind a gate. Work on any other stream runs early, and is lost.
void check_stream(Host& host) {
  if (host.device() != Device::cuda) skip("needs a GPU");
  WarmContext warm(host);
  expect(Job::stream, "all work is ordered on the stream that enqueue is given",
         "pass that stream to every launch, copy and memset, and to library handles");
  Gate gate(warm.run.stream());
  warm.run.load(make_inputs(host.example(), warm.launch));
  require_success(warm.run.enqueue(warm.made.context));
  std::this_thread::sleep_for(50ms);
  cuda::synchronize(nullptr);
  const bool held = gate.open();
  if (const auto differs = difference(warm.run.collect(), warm.reference)) {
    find_fault("with the stream held back, some work ran early: " + *differs);
  }
  if (!held) skip("enqueue waits for the stream, which hides what it uses");
}

void check_capture(Host& host) {
  if (host.device() != Device::cuda) skip("needs a GPU");
  WarmContext warm(host);
  const Values other_reference = host.reference(warm.launch.point, 3);
  expect(Job::capture, "enqueue can be captured in a CUDA graph, which then works on new inputs",
         "in enqueue, use no other stream, and do not synchronize, allocate, create handles or copy pageable memory");
  try {
    const cuda::Graph graph(warm.run.stream(), [&] { require_success(warm.run.enqueue(warm.made.context)); });
    synchronize_device();
    for (const std::uint32_t seed : {1, 3}) {
      warm.run.load(make_inputs(host.example(), warm.launch, seed));
      graph.launch(warm.run.stream());
      if (const auto differs = difference(warm.run.collect(), seed == 1 ? warm.reference : other_reference)) {
        find_fault("on replay, " + *differs);
      }
    }
  } catch (const Error& error) {
    find_fault(error.what());
  }
}

}  // namespace opgraft::check
