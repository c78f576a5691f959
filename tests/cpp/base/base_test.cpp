#include <cstdlib>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/locate.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "support/support.hpp"

namespace opgraft::test {
namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::string_view>;
using namespace std::string_view_literals;

TEST(Files, ErrorsNameTheFileAndTheCause) {
  const ScratchDir dir;
  write_file(dir / "five", "12345");
  EXPECT_TRUE(fails_with([&] { read_file(dir / "absent"); }, "absent: No such file"));
  EXPECT_TRUE(fails_with([&] { read_file(dir.path()); }, "it is a folder"));
  EXPECT_TRUE(fails_with([&] { read_file(dir / "five", 4); }, "limit of 4 bytes"));
  EXPECT_TRUE(fails_with([&] { read_file("/dev/zero", 10'000); }, "limit of 10000 bytes"));
  EXPECT_TRUE(fails_with([&] { write_file(dir / "no/file", ""); }, "no/file: No such file"));
}

TEST(Text, LinesEndInAnyWay) {
  EXPECT_EQ(split_lines("a\r\n\nb\rc\n"), (Lines{"a", "", "b", "c"}));
  EXPECT_EQ(split_lines("a"), (Lines{"a"}));
}

TEST(Text, ByteOrderMarksAreDecoded) {
  EXPECT_EQ(decode_text("\xEF\xBB\xBFx"), "x");
  EXPECT_EQ(decode_text("\xFF\xFEx\0\xE9\0"sv), "xé");
  EXPECT_EQ(decode_text("\xFE\xFF\0x"sv), "x");
  EXPECT_TRUE(fails_with([] { decode_text("\xFF\xFEx"); }, "broken at byte 2"));
}

TEST(Text, OnlyUtf8Passes) {
  require_utf8("é猫😀");
  require_utf8("a=1 # \xE9", "#");
  for (const std::string_view bad :
       {"\xE9"sv, "\xC0\x80"sv, "\xED\xA0\x80"sv, "\xE7\x8C"sv, "\xF8\x88\x80\x80\x80"sv, "a\0"sv}) {
    EXPECT_TRUE(fails_with([&] { require_utf8("fine\r\n" + std::string(bad)); }, "line 2 is not UTF-8"));
  }
}

TEST(Text, NumbersMustBeWhole) {
  EXPECT_EQ(parse_integer("+12"), 12);
  EXPECT_EQ(parse_real("-.5"), -0.5);
  for (const char* bad : {"", "1x", "+-1", "99999999999999999999"}) EXPECT_EQ(parse_integer(bad), std::nullopt) << bad;
}

TEST(Text, PrintableTextIsOneShortLine) {
  EXPECT_EQ(printable("é\n\x1b"), "é\\n\\x1b");
  EXPECT_EQ(printable(std::string(100, 'x')), std::string(60, 'x') + "...");
}

TEST(Warnings, GoToTheHandler) {
  std::string seen;
  const WarningHandler previous = set_warning_handler([&](std::string_view message) { seen = message; });
  warn("{} boxes", 3);
  set_warning_handler(previous);
  EXPECT_EQ(seen, "3 boxes");
}

TEST(Locate, FindsALibraryByVariableThenPipThenSystem) {
  const ScratchDir dir;
  const LibraryQuery query{"OPGRAFT_TEST_LIBRARY", {"wheel"}, {"libm.so.6"}};
  EXPECT_TRUE(fs::exists(find_library(query).value_or("")));

  const fs::path in_pip = dir / "lib/python3.99/site-packages/wheel/libm.so.6.1";
  fs::create_directories(in_pip.parent_path());
  write_file(in_pip, "");
  setenv("CONDA_PREFIX", dir.path().c_str(), 1);
  EXPECT_EQ(find_library(query), in_pip);
  unsetenv("CONDA_PREFIX");

  setenv("OPGRAFT_TEST_LIBRARY", dir.path().c_str(), 1);
  EXPECT_TRUE(fails_with([&] { find_library(query); }, "holds no libm.so.6"));
  unsetenv("OPGRAFT_TEST_LIBRARY");
}

}  // namespace
}  // namespace opgraft::test
