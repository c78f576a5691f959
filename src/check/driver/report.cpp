#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "opgraft/check.hpp"

namespace opgraft {
namespace {

constexpr int json_version = 1;
constexpr int name_width = 18;
constexpr int cell_width = 13;
/// More skipped checks than this with one reason share a row.
constexpr std::size_t max_repeats = 3;

/// Subjects that differ only in the TensorRT that was played share one table, as its columns.
using Columns = std::vector<const CheckSubject*>;

std::string_view word_for(CheckOutcome outcome) {
  if (outcome == CheckOutcome::passed) return "passed";
  return outcome == CheckOutcome::failed ? "failed" : "skipped";
}

std::string heading_of(const CheckSubject& subject) {
  return subject.interface.empty() ? fmt::format("TensorRT {}", subject.tensorrt)
                                   : fmt::format("{} on {}", subject.interface, subject.tensorrt);
}

std::string title_of(const CheckSubject& subject, const CheckReport& report) {
  if (subject.plugin.empty()) return report.library.filename().string();
  return subject.example.empty() ? subject.plugin : subject.plugin + "  " + subject.example;
}

std::vector<Columns> tables_of(const CheckReport& report) {
  std::vector<Columns> tables;
  for (const CheckSubject& subject : report.subjects) {
    if (subject.results.empty()) continue;
    const auto table = std::ranges::find_if(tables, [&](const Columns& columns) {
      return columns[0]->plugin == subject.plugin && columns[0]->example == subject.example &&
             columns.back()->tensorrt != subject.tensorrt;
    });
    (table == tables.end() ? tables.emplace_back() : *table).push_back(&subject);
  }
  return tables;
}

std::string row_of(const Columns& columns, std::size_t row) {
  std::string text;
  std::vector<std::string> notes;
  for (const CheckSubject* subject : columns) {
    const CheckResult& result = subject->results.at(row);
    text +=
        fmt::format("{:{}}", result.outcome == CheckOutcome::failed ? "FAILED" : word_for(result.outcome), cell_width);
    if (!result.note.empty() && std::ranges::find(notes, result.note) == notes.end()) notes.push_back(result.note);
  }
  return fmt::format("{}{}", text, fmt::join(notes, "; "));
}

void add_line(std::string& text, std::string_view name, std::string_view cells) {
  text += fmt::format("  {:{}}{}", name, name_width, cells);
  text.erase(text.find_last_not_of(' ') + 1);
  text += '\n';
}

void add_table(std::string& text, const Columns& columns, const CheckReport& report) {
  text += title_of(*columns[0], report) + '\n';
  std::string headings;
  for (const CheckSubject* subject : columns) headings += fmt::format("{:{}}", heading_of(*subject), cell_width);
  add_line(text, "", headings + (columns[0]->device.empty() ? "" : "enqueue ran on " + columns[0]->device));

  const std::vector<CheckResult>& results = columns[0]->results;
  std::map<std::string, std::size_t> repeats;
  for (std::size_t row = 0; row < results.size(); ++row) {
    const bool skipped = std::ranges::all_of(columns, [&](const CheckSubject* subject) {
      return subject->results.at(row).outcome == CheckOutcome::skipped;
    });
    if (skipped) ++repeats[row_of(columns, row)];
  }
  std::erase_if(repeats, [](const auto& entry) { return entry.second <= max_repeats; });
  for (std::size_t row = 0; row < results.size(); ++row) {
    if (const std::string cells = row_of(columns, row); !repeats.contains(cells))
      add_line(text, results[row].check, cells);
  }
  for (const auto& [cells, count] : repeats) add_line(text, fmt::format("{} checks", count), cells);
  text += '\n';
}

void add_findings(std::string& text, const CheckSubject& subject, const CheckReport& report) {
  for (const CheckResult& result : subject.results) {
    if (result.outcome != CheckOutcome::failed) continue;
    const CheckFinding& finding = result.finding;
    text += fmt::format("FAILED {}: {}, {}\n  called    {}\n  expected  {}\n  happened  {}\n  fix       {}\n\n",
                        result.check, subject.plugin.empty() ? report.library.filename().string() : subject.plugin,
                        heading_of(subject), finding.called, finding.expected, finding.happened, finding.fix);
  }
}

nlohmann::ordered_json json_of(const CheckSubject& subject) {
  nlohmann::ordered_json results = nlohmann::ordered_json::array();
  for (const CheckResult& result : subject.results) {
    auto& entry = results.emplace_back(
        nlohmann::ordered_json{{"check", result.check}, {"outcome", word_for(result.outcome)}, {"note", result.note}});
    if (result.outcome != CheckOutcome::failed) continue;
    const CheckFinding& finding = result.finding;
    entry["finding"] = {{"called", finding.called},
                        {"expected", finding.expected},
                        {"happened", finding.happened},
                        {"fix", finding.fix}};
  }
  return {{"plugin", subject.plugin},   {"interface", subject.interface}, {"tensorrt", subject.tensorrt},
          {"example", subject.example}, {"device", subject.device},       {"results", results},
          {"trace", subject.trace}};
}

}  // namespace

std::size_t CheckReport::count(CheckOutcome outcome) const {
  std::size_t total = 0;
  for (const CheckSubject& subject : subjects)
    total += std::ranges::count(subject.results, outcome, &CheckResult::outcome);
  return total;
}

std::string to_string(const CheckReport& report) {
  std::string text;
  for (const CheckSubject& subject : report.subjects) {
    if (subject.trace.empty()) continue;
    text +=
        fmt::format("Trace of {}, {}\n  {}\n\n", subject.plugin, heading_of(subject), fmt::join(subject.trace, "\n  "));
  }
  for (const Columns& columns : tables_of(report)) add_table(text, columns, report);
  for (const CheckSubject& subject : report.subjects) add_findings(text, subject, report);
  return text + fmt::format("{} passed, {} failed, {} skipped\n", report.count(CheckOutcome::passed),
                            report.count(CheckOutcome::failed), report.count(CheckOutcome::skipped));
}

std::string to_json(const CheckReport& report) {
  nlohmann::ordered_json json{{"version", json_version}, {"library", report.library.string()}};
  for (const CheckOutcome outcome : {CheckOutcome::passed, CheckOutcome::failed, CheckOutcome::skipped}) {
    json[word_for(outcome)] = report.count(outcome);
  }
  json["subjects"] = nlohmann::ordered_json::array();
  for (const CheckSubject& subject : report.subjects) json["subjects"].push_back(json_of(subject));
  // Names and messages come from the plugin, and need not be UTF-8.
  return json.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + '\n';
}

}  // namespace opgraft
