#include <fmt/ranges.h>

#include <set>

#include "base/files.hpp"
#include "runtime/tensorrt/option_table.hpp"
#include "support/support.hpp"
#include "vision/convert/option_table.hpp"

namespace opgraft {
namespace {

using options::Option;

const std::array<const options::Rows*, 2> option_tables{&conversion::option_table(), &trt::option_table()};

std::string flags_cell(const Option& option) {
  if (option.flag.empty()) return fmt::format("`{}`", option.negation);
  if (!option.negation.empty()) return fmt::format("`{}`, `{}`", option.flag, option.negation);
  std::string usage(option.flag);
  if (option.member.kind != options::Kind::flag) usage += ' ';
  for (const char letter : option.placeholder()) usage += letter == '|' ? "\\|" : std::string(1, letter);
  return fmt::format("`{}`", usage);
}

std::string names_cell(const Option& option) {
  if (option.flag.empty()) return fmt::format("`{}=False`", option.python_name());
  if (option.keyword.empty()) return fmt::format("`{}`", option.member.name);
  return fmt::format("`{}`; in C++, `{}`", option.keyword, option.member.name);
}

std::string tables_in_the_manual(const options::Rows& rows) {
  std::string text;
  std::string_view group;
  for (const Option& option : rows) {
    if (std::exchange(group, option.group) != option.group) {
      text += fmt::format("\n### {}\n\n| Flag | Python and C++ | Range | Default | Meaning |\n|---|---|---|---|---|\n",
                          group);
    }
    const bool is_off = option.preset == options::Value(false);
    text += fmt::format("| {} | {} | {} | {} | {}. |\n", flags_cell(option), names_cell(option), option.range_text(),
                        is_off ? "off" : rows.default_text(option), option.help);
  }
  return text + '\n';
}

TEST(OptionTables, AreInTheManual) {
  const std::string manual = read_file(test::source_dir() / "docs/options.md");
  for (const options::Rows* rows : option_tables) {
    const std::string tables = tables_in_the_manual(*rows);
    EXPECT_NE(manual.find(tables), std::string::npos) << "docs/options.md should hold:\n" << tables;
  }
}

TEST(OptionTables, GiveNoNameTwoMeanings) {
  std::map<std::string_view, std::string_view> keyword_of_flag;
  for (const options::Rows* rows : option_tables) {
    std::set<std::string_view> keywords;
    std::set<std::string_view> keys;
    for (const Option& option : *rows) {
      EXPECT_TRUE(keywords.insert(option.python_name()).second) << option.python_name();
      EXPECT_TRUE(option.stored.key.empty() || keys.insert(option.stored.key).second) << option.stored.key;
      for (const std::string_view flag : {option.flag, option.negation}) {
        if (flag.empty()) continue;
        EXPECT_EQ(keyword_of_flag.emplace(flag, option.python_name()).first->second, option.python_name());
      }
    }
  }
}

TEST(OptionTables, HaveDefaultsInRange) {
  EXPECT_NO_THROW(conversion::option_table().check_ranges(conversion::option_table().defaults()));
}

}  // namespace
}  // namespace opgraft
