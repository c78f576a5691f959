#include "serve/process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "base/fail.hpp"

namespace opgraft::serve {
namespace {

/// Runs between fork and exec, where only async-signal-safe calls are allowed.
[[noreturn]] void become(char* const* arguments, int output, pid_t parent) {
  // In a group of its own it hears of Ctrl-C once, from stop().
  setpgid(0, 0);
  std::signal(SIGTERM, SIG_DFL);
  std::signal(SIGPIPE, SIG_IGN);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() == parent && dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0) {
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    execv(arguments[0], arguments);
  }
  _exit(127);
}

void read_lines(int descriptor, const std::function<void(std::string_view)>& on_line) {
  std::string pending;
  for (std::array<char, 4096> block{};;) {
    const ssize_t count = read(descriptor, block.data(), block.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) break;
    pending.append(block.data(), static_cast<std::size_t>(count));
    for (auto end = pending.find('\n'); end != std::string::npos; end = pending.find('\n')) {
      on_line(std::string_view(pending).substr(0, end));
      pending.erase(0, end + 1);
    }
  }
  if (!pending.empty()) on_line(pending);
}

[[noreturn]] void fail_to_start(const std::string& program, int error) {
  fail("cannot start {}: {}", program, std::generic_category().message(error));
}

}  // namespace

std::string Process::run(std::vector<std::string> command, const std::function<void(std::string_view)>& on_line) {
  std::vector<char*> arguments(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();
  std::array<int, 2> pipe{};
  if (access(arguments[0], X_OK) != 0 || pipe2(pipe.data(), O_CLOEXEC) != 0) fail_to_start(command[0], errno);

  // Signals wait until the child has dropped this process's handlers, or an early stop() would be lost on it.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) become(arguments.data(), pipe[1], parent);
  const int fork_error = errno;
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  close(pipe[1]);
  if (child < 0) {
    close(pipe[0]);
    fail_to_start(command[0], fork_error);
  }
  id_ = child;
  if (stopping_) stop();

  std::exception_ptr failure;
  try {
    read_lines(pipe[0], on_line);
  } catch (...) {
    failure = std::current_exception();
    stop();
  }
  close(pipe[0]);
  id_ = 0;
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (failure) std::rethrow_exception(failure);
  if (WIFEXITED(status)) return WEXITSTATUS(status) == 0 ? "" : fmt::format("status {}", WEXITSTATUS(status));
  return stopping_ && WTERMSIG(status) == SIGTERM ? "" : fmt::format("signal {}", WTERMSIG(status));
}

void Process::stop() noexcept {
  stopping_ = true;
  if (const pid_t id = id_; id > 0) kill(id, SIGTERM);
}

}  // namespace opgraft::serve
