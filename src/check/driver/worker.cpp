#include "check/driver/worker.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "base/locate.hpp"
#include "base/text.hpp"
#include "check/driver/child.hpp"
#include "check/driver/wire.hpp"

namespace opgraft::check {
namespace {

std::vector<Entry> read_journal(std::string_view journal) {
  std::vector<Entry> entries;
  while (journal.size() >= sizeof(std::size_t)) {
    const auto size = Wire::decode<std::size_t>(journal);
    journal.remove_prefix(sizeof size);
    if (size > journal.size()) break;  // The worker was stopped in mid-write.
    entries.push_back(Wire::decode<Entry>(journal.substr(0, size)));
    journal.remove_prefix(size);
  }
  return entries;
}

// Assertion macros spread one message over a few lines.
std::string last_words(std::string_view printed) {
  constexpr std::size_t max_lines = 3;
  constexpr std::size_t max_length = 400;
  std::string words;
  std::size_t count = 0;
  for (const std::string_view line : split_lines(printed)) {
    if (trim(line).empty() || count++ >= max_lines) continue;
    words += words.empty() ? "" : " | ";
    words += trim(line);
  }
  std::ranges::replace_if(words, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return words.size() > max_length ? words.substr(0, max_length) + "..." : words;
}

// Format negotiation, with the questions about output types that come in between, becomes one line.
std::vector<std::string> trace_of(std::span<const Entry> entries) {
  std::vector<std::string> lines;
  std::size_t questions = 0;
  for (const Entry& entry : entries) {
    if (entry.kind == Entry::Kind::phase) lines.push_back(entry.text);
    if (lines.empty()) continue;  // The checker's own questions come before the first phase.
    if (entry.kind == Entry::Kind::result && questions == 0 && !entry.text.empty()) lines.back() += " -> " + entry.text;
    if (entry.kind != Entry::Kind::call) continue;
    if (method_of(entry.text) == "supportsFormatCombination") {
      if (questions++ == 0) lines.emplace_back();
      lines.back() = fmt::format("  {}, {} times", entry.text.substr(0, entry.text.find('(')), questions);
    } else if (questions == 0 || method_of(entry.text) == "clone") {
      questions = 0;
      lines.push_back("  " + entry.text);
    }
  }
  return lines;
}

/// What CUDA_VISIBLE_DEVICES calls this process's GPU of that number.
std::string visible_name(int device) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible == nullptr ? std::to_string(device) : std::string(split(visible, ',').at(device));
}

// Without these caches, glibc soils every new block, and its count of bytes in use is exact.
std::vector<std::string> worker_environment(const CheckOptions& options) {
  std::vector<std::string> environment{"GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0"};
  if (!options.use_gpu) environment.emplace_back("CUDA_VISIBLE_DEVICES=");
  if (options.device) environment.push_back("CUDA_VISIBLE_DEVICES=" + visible_name(*options.device));
  return environment;
}

// A plugin that stops for want of a GPU or of a library has not been shown to be wrong. Some macros for CUDA errors
// abort without a word.
void excuse_missing_resources(const Task& task, std::string_view words, Verdict& verdict) {
  const bool silent_abort = words.empty() && verdict.text.ends_with(aborted);
  const bool wants_gpu =
      task.device == Device::none && (silent_abort || to_lower(words).find("cuda") != std::string::npos);
  const bool wants_library = words.find("symbol lookup error") != std::string_view::npos;
  if (verdict.outcome != CheckOutcome::failed || task.job < Job::identity || task.job == Job::describe ||
      (!wants_gpu && !wants_library)) {
    return;
  }
  verdict = {.outcome = CheckOutcome::skipped,
             .text = wants_library ? "the plugin needs a library that is missing"
                                   : "the plugin stopped, perhaps for want of a GPU",
             .quote = true};
}

/// `entries` are those of one task; without a verdict, the child ended during it.
WorkerResult result_of(const Task& task, std::span<const Entry> entries, const ChildResult& child) {
  if (!entries.empty() && entries.back().kind == Entry::Kind::error) {
    fail("cannot check {}: {}", task.plugin.name.empty() ? task.library : task.plugin.name, entries.back().text);
  }
  const auto call = std::find_if(entries.rbegin(), entries.rend(),
                                 [](const Entry& entry) { return entry.kind == Entry::Kind::call; });
  if (call == entries.rend()) fail("the check worker {}: {}", child.abnormal_end, last_words(child.printed));

  WorkerResult result{.last_call = call->text};
  std::string_view printed = child.printed;
  if (entries.back().kind == Entry::Kind::verdict) {
    result.verdict = Wire::decode<Verdict>(entries.back().text);
    printed = printed.substr(0, entries.back().printed);
  } else {
    const std::string end = child.abnormal_end.empty() ? "ended the process" : child.abnormal_end;
    const char* subject = call == entries.rbegin() ? "it " : "it returned, but the work that followed ";
    result.verdict = {CheckOutcome::failed, subject + end, call->advice, true};
  }
  const std::string words = last_words(printed.substr(std::min(call->printed, printed.size())));
  excuse_missing_resources(task, words, result.verdict);
  if (result.verdict.quote && !words.empty()) result.verdict.text += ": " + words;
  if (task.job == Job::trace) result.trace = trace_of(entries);
  return result;
}

}  // namespace

std::vector<WorkerResult> run_worker(const std::vector<Task>& tasks, const CheckOptions& options,
                                     const std::function<void()>& on_result) {
  const ChildResult child = run_child(install_prefix() / "lib/opgraft/check-worker", Wire::encode(tasks),
                                      worker_environment(options), options.time_limit, on_result);
  const std::vector<Entry> entries = read_journal(child.journal);
  std::vector<WorkerResult> results;
  for (auto first = entries.begin(); results.size() < tasks.size();) {
    const auto verdict = std::ranges::find(first, entries.end(), Entry::Kind::verdict, &Entry::kind);
    if (verdict == entries.end()) break;
    results.push_back(result_of(tasks[results.size()], {first, verdict + 1}, child));
    first = verdict + 1;
  }
  if (results.empty()) {
    results.push_back(result_of(tasks[0], entries, child));
    on_result();
  }
  return results;
}

}  // namespace opgraft::check
