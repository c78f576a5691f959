#include <fmt/format.h>

#include "base/files.hpp"
#include "support/support.hpp"
#include "tensorrt/releases/gaps.hpp"

namespace opgraft::test {
namespace {

std::string row_in_the_manual(const trt::Gap& gap) {
  const std::string from = gap.releases.first == trt::every_release.first ? "" : " from " + gap.releases.first.text();
  const std::string before = gap.releases.end == trt::every_release.end ? "" : " before " + gap.releases.end.text();
  constexpr std::array effects{"wrong", "refused", "costly"};
  const char* evidence = gap.evidence == trt::Evidence::run ? "run" : "read";
  return fmt::format("| {} | {} |{} | {} | {} |\n", gap.operators, gap.text,
                     (from + before).empty() ? " all" : from + before, effects.at(static_cast<std::size_t>(gap.effect)),
                     from.empty() ? evidence : "");
}

TEST(Manual, ListsEveryGap) {
  std::string table = "---|\n";
  for (const trt::Gap& gap : trt::gaps) table += row_in_the_manual(gap);
  EXPECT_NE(read_file(source_dir() / "docs/lowering.md").find(table + '\n'), std::string::npos) << table;
}

}  // namespace
}  // namespace opgraft::test
