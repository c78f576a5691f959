#include "base/signals.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>

namespace opgraft {
namespace {

std::mutex deferral_mutex;
int deferrals = 0;
std::atomic<int> deferred_signal = 0;

void defer_signal(int number) { deferred_signal = number; }

void exchange_handlers(void (*from)(int), void (*to)(int)) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != from) continue;
    action.sa_handler = to;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

}  // namespace

DeferredSignals::DeferredSignals() {
  const std::scoped_lock lock(deferral_mutex);
  if (deferrals++ == 0) exchange_handlers(SIG_DFL, defer_signal);
}

DeferredSignals::~DeferredSignals() {
  const std::scoped_lock lock(deferral_mutex);
  if (--deferrals > 0) return;
  exchange_handlers(defer_signal, SIG_DFL);
  if (const int number = deferred_signal.exchange(0)) kill(getpid(), number);
}

}  // namespace opgraft
