#include "check/driver/child.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <system_error>
#include <thread>

#include "base/fail.hpp"

namespace opgraft::check {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

// Unlike a pipe, a file in memory never blocks its writer, so nobody has to drain it while the child runs.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view content = {}) {
    const int created = memfd_create("opgraft-check", MFD_CLOEXEC);
    if (created < 0) fail("cannot create a file in memory: {}", last_error());
    // Above the descriptors that the child's are copied onto.
    descriptor_ = fcntl(created, F_DUPFD_CLOEXEC, milestone_descriptor + 1);
    close(created);
    if (descriptor_ < 0) fail("cannot create a file in memory: {}", last_error());
    for (std::size_t done = 0; done < content.size();) {
      const ssize_t count = pwrite(descriptor_, &content[done], content.size() - done, static_cast<off_t>(done));
      if (count < 0) {
        close(descriptor_);
        fail("cannot write a file in memory: {}", last_error());
      }
      done += static_cast<std::size_t>(count);
    }
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  int descriptor() const { return descriptor_; }

  off_t size() const {
    struct stat status{};
    return fstat(descriptor_, &status) == 0 ? status.st_size : 0;
  }

  std::string content() const {
    std::string text;
    std::array<char, 1U << 16U> block{};
    while (true) {
      const ssize_t count = pread(descriptor_, block.data(), block.size(), static_cast<off_t>(text.size()));
      if (count <= 0) return text;
      text.append(block.data(), static_cast<std::size_t>(count));
    }
  }

 private:
  int descriptor_ = -1;
};

std::vector<char*> merged_environment(std::vector<std::string>& replacements) {
  std::vector<char*> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const auto replaces = [&](std::string_view replacement) {
      return std::string_view(*entry).starts_with(replacement.substr(0, replacement.find('=') + 1));
    };
    if (std::ranges::none_of(replacements, replaces)) entries.push_back(*entry);
  }
  for (std::string& replacement : replacements) entries.push_back(replacement.data());
  entries.push_back(nullptr);
  return entries;
}

std::string describe_signal(int signal) {
  switch (signal) {
    case SIGSEGV:
    case SIGBUS: return "crashed on an invalid memory access";
    case SIGABRT: return aborted;
    case SIGFPE: return "crashed on an integer division by zero";
    case SIGILL:
    case SIGTRAP: return "crashed on a trap or an illegal instruction";
    default: return fmt::format("was killed by signal {}", signal);
  }
}

/// Does not outlive its owner, whatever a callback throws.
class Child {
 public:
  explicit Child(pid_t id) : id_(id) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (ended_) return;
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }

  std::string wait(std::chrono::milliseconds time_limit, const MemoryFile& milestones,
                   const std::function<void()>& on_milestone) {
    auto deadline = std::chrono::steady_clock::now() + time_limit;
    int status = 0;
    for (off_t seen = 0; !ended_;) {
      if (std::chrono::steady_clock::now() >= deadline) {
        return fmt::format("did not finish within {:g} s", std::chrono::duration<double>(time_limit).count());
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      // A host that ignores SIGCHLD gets an error instead of a status; the journal still tells what happened.
      ended_ = waitpid(id_, &status, WNOHANG) != 0;
      for (const off_t reached = milestones.size(); seen < reached; ++seen) {
        on_milestone();
        deadline = std::chrono::steady_clock::now() + time_limit;
      }
    }
    if (WIFSIGNALED(status)) return describe_signal(WTERMSIG(status));
    return WEXITSTATUS(status) == 0 ? "" : fmt::format("ended the process with status {}", WEXITSTATUS(status));
  }

 private:
  pid_t id_;
  bool ended_ = false;
};

}  // namespace

ChildResult run_child(const std::filesystem::path& program, std::string_view input,
                      const std::vector<std::string>& environment, std::chrono::milliseconds time_limit,
                      const std::function<void()>& on_milestone) {
  const MemoryFile request(input);
  const MemoryFile printed;
  const MemoryFile journal;
  const MemoryFile milestones;
  std::string name = program.string();
  const std::array<char*, 2> arguments{name.data(), nullptr};
  std::vector<std::string> replacements = environment;
  const std::vector<char*> variables = merged_environment(replacements);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, request.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, printed.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, printed.descriptor(), STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, journal.descriptor(), journal_descriptor);
  posix_spawn_file_actions_adddup2(&actions, milestones.descriptor(), milestone_descriptor);
  pid_t child = 0;
  const int error = posix_spawn(&child, name.c_str(), &actions, nullptr, arguments.data(), variables.data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail("cannot start {}: {}", name, std::generic_category().message(error));

  std::string abnormal_end = Child(child).wait(time_limit, milestones, on_milestone);
  return {std::move(abnormal_end), journal.content(), printed.content()};
}

}  // namespace opgraft::check
