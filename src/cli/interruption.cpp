#include "cli/interruption.hpp"

#include <semaphore.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>

namespace opgraft::cli {
namespace {

sem_t wake_waiter;
std::atomic<int> first_signal = 0;
std::atomic<std::chrono::steady_clock::time_point> first_signal_time;

void end_by(int number) {
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void on_interruption(int number) {
  const auto now = std::chrono::steady_clock::now();
  if (int none = 0; first_signal.compare_exchange_strong(none, number)) {
    first_signal_time = now;
    sem_post(&wake_waiter);
  } else if (const auto first = first_signal_time.load(); number != SIGHUP && first.time_since_epoch().count() != 0 &&
                                                          now - first > std::chrono::milliseconds(200)) {
    end_by(number);  // Not sooner: `timeout` and other wrappers send one signal twice.
  }
}

/// A signal that is ignored, as under nohup, stays so.
void replace_handlers(void (*from)(int), void (*to)(int)) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != from) continue;
    action.sa_handler = to;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

}  // namespace

Interruption::Interruption(std::function<void()> stop) {
  sem_init(&wake_waiter, 0, 0);
  waiter_ = std::thread([stop = std::move(stop)] {
    while (sem_wait(&wake_waiter) != 0) continue;
    if (first_signal != 0) stop();
  });
  replace_handlers(SIG_DFL, on_interruption);
}

Interruption::~Interruption() {
  replace_handlers(on_interruption, SIG_DFL);
  sem_post(&wake_waiter);
  waiter_.join();
}

void Interruption::pass_on() {
  if (first_signal == 0) return;
  std::fflush(stdout);
  end_by(first_signal);
}

}  // namespace opgraft::cli
