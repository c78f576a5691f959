// The worker's account of itself. Each call into the library is announced first, so that the checker can say which one
// crashed or hung.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "check/driver/protocol.hpp"

namespace opgraft::check {

void begin_phase(std::string_view title);

/// `owner` is the check that reports a crash in this call. `call` reads like "p3 enqueue(B=4)".
void begin_call(Job owner, const std::string& call);
void end_call(std::string result = {});

/// Makes the coming finding name this, when the last call only revealed the fault.
void blame(const std::string& call);

/// From here on, whatever goes wrong is the running check's own finding, and this explains it.
void expect(Job check, std::string expected, std::string fix);

/// Uninitialised heap and stack memory is filled with this, so that a plugin which reads some behaves repeatably.
std::byte dirt();
void set_dirt(std::byte value);
inline constexpr std::byte usual_dirt{0xa5};
inline constexpr std::byte other_dirt{0x3c};

/// Passes if `task` returns. The functions below end it early.
void perform_task(const std::function<void()>& task);

[[noreturn]] void pass(std::string note = {}, std::string handover = {});
[[noreturn]] void skip(std::string reason);
/// Adds what the plugin printed during the last call.
[[noreturn]] void skip_quoting(std::string reason);

// These end the process too.

/// The checker itself cannot go on. The whole run then ends with an Error, which nobody can take for a pass.
[[noreturn]] void give_up(std::string reason);
/// The last expect() was not met.
[[noreturn]] void find_fault(std::string happened);
/// For code that all checks share. `otherwise` explains the fault unless the check has called expect(). Quotes too.
[[noreturn]] void find_fault(std::string happened, const Advice& otherwise);
[[noreturn]] void find_double_free();

}  // namespace opgraft::check
