#include "check/worker/journal.hpp"

#include <malloc.h>
#include <unistd.h>

#include <array>
#include <optional>

#include "check/driver/child.hpp"
#include "check/driver/wire.hpp"

namespace opgraft::check {
namespace {

std::optional<Advice> expectation;
std::byte current_dirt{};

void write_entry(Entry::Kind kind, std::string text, Advice advice = {}) {
  const auto printed = static_cast<std::uint64_t>(lseek(STDERR_FILENO, 0, SEEK_CUR));
  const std::string bytes = Wire::encode(Wire::encode(Entry{kind, std::move(text), std::move(advice), printed}));
  if (write(journal_descriptor, bytes.data(), bytes.size()) != static_cast<ssize_t>(bytes.size())) _exit(1);
}

void write_verdict(Verdict verdict) {
  write_entry(Entry::Kind::verdict, Wire::encode(std::move(verdict)));
  if (write(milestone_descriptor, ".", 1) != 1) _exit(1);
}

/// Unwinding would call a broken plugin again.
[[noreturn]] void conclude(Verdict verdict) {
  write_verdict(std::move(verdict));
  _exit(0);
}

/// Not an exception of the standard's, so that no handler on the way takes it for an error.
struct TaskOver {};

[[noreturn]] void end_task(Verdict verdict) {
  write_verdict(std::move(verdict));
  throw TaskOver();  // NOLINT(bugprone-std-exception-baseclass)
}

// The next call's frames will lie where this one's does.
[[gnu::noinline]] void soil_stack() {
  std::array<std::byte, 16384> frame;
  frame.fill(current_dirt);
  asm volatile("" : : "r"(frame.data()) : "memory");
}

const char* usual_fix(Job owner) {
  switch (owner) {
    case Job::discoverable:
    case Job::entry_points:
      return "keep code that runs at load time from needing a GPU, a logger or another library's static objects";
    case Job::attributes:
      return "give each attribute a default or return null without it; never assert on what a model holds";
    case Job::clones: return "copy every member in clone, and keep no pointer into the original";
    case Job::resources:
      return "free each resource once, from its one owner; many objects are destroyed without being initialized";
    case Job::round_trip:
      return "write and read the same members in the same order, and count each of them in the size";
    case Job::formats: return "return false for whatever is not supported, instead of asserting";
    case Job::shapes:
      return "at build time a dynamic extent is not a constant, and is -1 in a descriptor; also see that the inputs "
             "given to the checker are those the plugin takes";
    default:
      return "build the library with -fsanitize=address or run compute-sanitizer to find the line; also see that the "
             "inputs given to the checker are those the plugin takes";
  }
}

}  // namespace

void begin_phase(std::string_view title) { write_entry(Entry::Kind::phase, std::string(title)); }

void begin_call(Job owner, const std::string& call) {
  write_entry(Entry::Kind::call, call,
              expectation && owner != Job::resources
                  ? *expectation
                  : Advice{owner, std::string(method_of(call)) + " returns", usual_fix(owner)});
  soil_stack();
}

void end_call(std::string result) { write_entry(Entry::Kind::result, std::move(result)); }

void expect(Job check, std::string expected, std::string fix) {
  expectation = {check, std::move(expected), std::move(fix)};
}

std::byte dirt() { return current_dirt; }

void set_dirt(std::byte value) {
  current_dirt = value;
  mallopt(M_PERTURB, static_cast<int>(~value));  // New blocks get the complement.
}

void pass(std::string note, std::string handover) {
  end_task({.outcome = CheckOutcome::passed, .text = std::move(note), .handover = std::move(handover)});
}

void skip(std::string reason) { end_task({.outcome = CheckOutcome::skipped, .text = std::move(reason)}); }

void skip_quoting(std::string reason) {
  end_task({.outcome = CheckOutcome::skipped, .text = std::move(reason), .quote = true});
}

void give_up(std::string reason) {
  write_entry(Entry::Kind::error, std::move(reason));
  _exit(1);
}

void perform_task(const std::function<void()>& task) {
  expectation.reset();
  set_dirt(usual_dirt);
  try {
    task();
    pass();
  } catch (const std::exception& error) {
    give_up(error.what());
  } catch (const TaskOver&) {
    return;
  }
}

void find_fault(std::string happened) { conclude({CheckOutcome::failed, std::move(happened), expectation.value()}); }

void find_double_free() {
  if (std::uncaught_exceptions() != 0) _exit(1);  // The task has its verdict.
  conclude({CheckOutcome::failed,
            "it freed the same memory twice",
            {Job::resources, "each resource is released once", usual_fix(Job::resources)}});
}

void blame(const std::string& call) { write_entry(Entry::Kind::call, call); }

void find_fault(std::string happened, const Advice& otherwise) {
  conclude({CheckOutcome::failed, std::move(happened), expectation.value_or(otherwise), true});
}

}  // namespace opgraft::check
