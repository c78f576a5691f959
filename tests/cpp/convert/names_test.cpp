#include "vision/convert/names.hpp"

#include "base/files.hpp"
#include "base/output.hpp"
#include "support/support.hpp"

namespace opgraft::conversion {
namespace {

TEST(Names, FilesAreReadAsPeopleSaveThem) {
  const test::ScratchDir folder;
  for (const char* text : {"cat\nhot dog\n", "cat\r\nhot dog",
                           "\xEF\xBB\xBF"
                           "cat\rhot dog\r",
                           "# pets\n\n\tcat\t# first\n  hot dog  \n\n\n"}) {
    write_file(folder / "a.names", text, files_like("names", {".names"}));
    EXPECT_EQ(read_names(folder / "a.names"), (Strings{"cat", "hot dog"})) << text;
  }
  write_file(folder / "a.names", "\n# nothing\n", files_like("names", {".names"}));
  EXPECT_TRUE(test::fails_with([&] { read_names(folder / "a.names"); }, "no class names"));
}

TEST(Names, LiteralsMayBePythonOrJson) {
  EXPECT_EQ(parse_names_literal(R"({0: 'a, b: c}', 1: "hen's", 2: 'x\'\\y'})"),
            (Strings{"a, b: c}", "hen's", "x'\\y"}));
  EXPECT_EQ(parse_names_literal(R"({"0": "\u732b", "1": "caf\xe9"})"), (Strings{"猫", "café"}));
  EXPECT_EQ(parse_names_literal("[640, 480]"), (Strings{"640", "480"}));
}

TEST(Names, OtherTextIsNoLiteral) {
  for (const char* text : {"", "cat", "{1: 'a'}", "{0: 'a'", "['a", "[:]", "{0 'a'}", "['a\\", "[}"}) {
    EXPECT_TRUE(parse_names_literal(text).empty()) << text;
  }
}

TEST(Names, AFileBesideTheModelMustBeUnambiguous) {
  const test::ScratchDir folder;
  write_file(folder / "one.names", "a");
  write_file(folder / "other.names", "b");
  write_file(folder / "two.names", "a\nb");
  EXPECT_EQ(names_file_beside(folder / "net.cfg", 2), folder / "two.names");
  EXPECT_EQ(names_file_beside(folder / "net.cfg", 1), "");
  EXPECT_EQ(names_file_beside(folder / "other.cfg", 1), folder / "other.names");
}

TEST(Names, CocoHasDenseAndSparseNumbers) {
  EXPECT_EQ(coco_names(false).size(), 80U);
  EXPECT_EQ(coco_names(false)[16], "dog");
  EXPECT_EQ(coco_names(true).size(), 91U);
  EXPECT_EQ(coco_names(true)[18], "dog");
}

}  // namespace
}  // namespace opgraft::conversion
