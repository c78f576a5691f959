#include <opgraft/op/device.hpp>

#include <atomic>
#include <exception>

namespace opgraft::kit::detail {

void parallel_for(opgraft_threads threads, std::size_t count, void (*task)(const void*, std::size_t),
                  const void* body) {
  if (threads.parallel_for == nullptr || count < 2) {
    for (std::size_t index = 0; index < count; ++index) task(body, index);
    return;
  }

  struct Loop {
    void (*task)(const void*, std::size_t);
    const void* body;
    std::atomic_flag failed;
    std::exception_ptr first_error;
  } loop{task, body, {}, {}};

  // The pool is the host's, so an exception must wait here for the calling thread.
  const auto guarded_task = [](void* argument, std::size_t index) noexcept {
    auto& shared = *static_cast<Loop*>(argument);
    try {
      shared.task(shared.body, index);
    } catch (...) {
      if (!shared.failed.test_and_set()) shared.first_error = std::current_exception();
    }
  };
  threads.parallel_for(threads.pool, count, guarded_task, &loop);
  if (loop.first_error) std::rethrow_exception(loop.first_error);
}

}  // namespace opgraft::kit::detail
