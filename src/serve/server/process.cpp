#include "serve/server/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <system_error>

#include "base/fail.hpp"

namespace opgraft::serve {
namespace {

/// Runs between fork and exec, where only async-signal-safe calls are allowed.
[[noreturn]] void become(char* const* arguments, char* const* environment, int inherited, int output, pid_t parent) {
  // In a group of its own it hears of Ctrl-C once, from stop().
  setpgid(0, 0);
  std::signal(SIGTERM, SIG_DFL);
  std::signal(SIGPIPE, SIG_IGN);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() == parent && dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0) {
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    if (inherited >= 0) fcntl(inherited, F_SETFD, 0);
    execve(arguments[0], arguments, environment);
  }
  _exit(127);
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

void inherit_environment(std::vector<std::string>& entries) {
  const auto own = std::ssize(entries);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto replaces = [&](const std::string& other) {
      return other.starts_with(text.substr(0, text.find('=') + 1));
    };
    if (std::none_of(entries.begin(), entries.begin() + own, replaces)) entries.emplace_back(text);
  }
}

[[noreturn]] void fail_to_start(const std::string& program, int error) {
  fail("cannot start {}: {}", program, std::generic_category().message(error));
}

}  // namespace

void Process::read_lines(int descriptor, const std::function<void(std::string_view)>& on_line) const {
  constexpr std::chrono::seconds patience(8);
  constexpr int glance_ms = 200;
  auto last_running = std::chrono::steady_clock::now();
  std::string pending;
  for (std::array<char, 4096> block{};;) {
    const auto now = std::chrono::steady_clock::now();
    if (!stopping_) last_running = now;
    if (now - last_running > patience) {
      kill(-id_, SIGKILL);
      break;
    }
    if (pollfd output{descriptor, POLLIN, 0}; poll(&output, 1, glance_ms) <= 0) continue;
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

std::string Process::run(Command command, const std::function<void(std::string_view)>& on_line) {
  inherit_environment(command.environment);
  const std::vector<char*> arguments = pointers_to(command.arguments);
  const std::vector<char*> environment = pointers_to(command.environment);
  std::array<int, 2> pipe{};
  if (access(arguments[0], X_OK) != 0 || pipe2(pipe.data(), O_CLOEXEC) != 0) fail_to_start(arguments[0], errno);

  // Signals wait until the child has dropped this process's handlers, or an early stop() would be lost on it.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) become(arguments.data(), environment.data(), command.inherited, pipe[1], parent);
  const int fork_error = errno;
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  close(pipe[1]);
  if (child < 0) {
    close(pipe[0]);
    fail_to_start(arguments[0], fork_error);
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
  if (stopping_ || (WIFEXITED(status) && WEXITSTATUS(status) == 0)) return "";
  return WIFEXITED(status) ? fmt::format("status {}", WEXITSTATUS(status)) : fmt::format("signal {}", WTERMSIG(status));
}

void Process::stop() noexcept {
  stopping_ = true;
  if (const pid_t id = id_; id > 0) kill(id, SIGTERM);
}

}  // namespace opgraft::serve
