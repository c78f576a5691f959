#include "base/output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <iterator>

#include "base/signals.hpp"
#include "support/support.hpp"

namespace opgraft::test {
namespace {

namespace fs = std::filesystem;

OutputKind notes() { return files_like("a note", {".txt"}, {"Dear"}); }

std::ptrdiff_t entries_in(const fs::path& folder) { return std::distance(fs::directory_iterator(folder), {}); }

TEST(Output, ReplacesOnlyEmptyFilesAndItsOwnKind) {
  const ScratchDir dir;
  for (const auto& [name, content] : {std::pair{"a.TXT", "old"}, {"letter", "Dear all"}, {"empty.jpg", ""}}) {
    write_file(dir / name, content);
    write_file(dir / name, "new", notes());
    EXPECT_EQ(read_file(dir / name), "new");
  }
  write_file(dir / "photo.jpg", "pixels");
  fs::create_symlink("photo.jpg", dir / "link.txt");
  for (const char* name : {"photo.jpg", "link.txt"}) {
    EXPECT_TRUE(fails_with([&] { write_file(dir / name, "new", notes()); }, "exists and is not a note"));
  }
  EXPECT_TRUE(fails_with([&] { write_file(dir / "a.TXT", "newer"); }, "exists and is not empty"));
  EXPECT_EQ(read_file(dir / "photo.jpg"), "pixels");
}

TEST(Output, KeepsAFileThatAppearedMeanwhile) {
  const ScratchDir dir;
  OutputFile late(dir / "name", notes());
  write_file(dir / "name", "pixels");
  EXPECT_TRUE(fails_with([&] { late.commit(); }, "is not a note"));
  EXPECT_EQ(read_file(dir / "name"), "pixels");
}

TEST(Output, IsWrittenThroughLinks) {
  const ScratchDir dir;
  fs::create_directory(dir / "store");
  fs::create_symlink("v1.txt", dir / "store/latest");
  fs::create_symlink("store/latest", dir / "link");
  for (const char* content : {"first", "second"}) {
    write_file(dir / "link", content, notes());
    EXPECT_EQ(read_file(dir / "store/v1.txt"), content);
  }
  EXPECT_TRUE(fs::is_symlink(dir / "link") && fs::is_symlink(dir / "store/latest"));
  fs::create_symlink("loop", dir / "loop");
  EXPECT_TRUE(fails_with([&] { write_file(dir / "loop", ""); }, "form a loop"));
}

TEST(Output, KeepsTheModeAndRespectsWriteProtection) {
  const ScratchDir dir;
  write_file(dir / "a.txt", "old");
  for (const fs::perms mode : {fs::perms{0600}, fs::perms{0775}}) {
    fs::permissions(dir / "a.txt", mode);
    write_file(dir / "a.txt", "new", notes());
    EXPECT_EQ(fs::status(dir / "a.txt").permissions(), mode);
  }
  fs::permissions(dir / "a.txt", fs::perms{0444});
  EXPECT_TRUE(fails_with([&] { write_file(dir / "a.txt", "newer", notes()); }, "write-protected"));
}

TEST(Output, AnOpenDescriptorIsAppendedTo) {
  const ScratchDir dir;
  write_file(dir / "log", "before ");
  const int descriptor = open((dir / "log").c_str(), O_WRONLY | O_APPEND);
  write_file("/dev/fd/" + std::to_string(descriptor), "after");
  close(descriptor);
  EXPECT_EQ(read_file(dir / "log"), "before after");
}

TEST(Output, AnAbandonedWriteLeavesTheOldFileAndNothingElse) {
  const ScratchDir dir;
  write_file(dir / "a.txt", "old");
  OutputFile(dir / "a.txt", notes()).write("new");
  EXPECT_EQ(read_file(dir / "a.txt"), "old");
  EXPECT_EQ(entries_in(dir.path()), 1);
}

TEST(Output, AProcessKilledWhileWritingLeavesNoFileAndNoFolder) {
  const ScratchDir dir;
  const int probe = open(dir.path().c_str(), O_TMPFILE | O_WRONLY, 0600);
  if (probe < 0) GTEST_SKIP() << "this file system has no nameless files";
  close(probe);
  const auto write_and_die = [&] {
    OutputSet outputs;
    outputs.add(dir / "model/1/weights").write("new");
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(write_and_die(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_TRUE(fs::is_empty(dir.path()));
}

TEST(Output, ASetAppearsWholeOrNotAtAll) {
  const ScratchDir dir;
  for (const char* name : {"stale.txt", "kept.txt", "theirs.jpg"}) write_file(dir / name, "old");
  const auto fill = [&](OutputSet& outputs) {
    outputs.add(dir / "new/1/a.txt").write_copy_of(dir / "theirs.jpg");
    outputs.add(dir / "kept.txt", notes()).write("new");
    for (const char* name : {"stale.txt", "kept.txt", "theirs.jpg"}) outputs.retire(dir / name, notes());
  };
  OutputSet failing;
  fill(failing);
  failing.add("/dev/full").write("more");
  EXPECT_TRUE(fails_with([&] { failing.commit(); }, "No space"));
  EXPECT_EQ(entries_in(dir.path()), 3);
  EXPECT_EQ(read_file(dir / "kept.txt"), "old");

  OutputSet outputs;
  fill(outputs);
  outputs.commit();
  EXPECT_EQ(read_file(dir / "new/1/a.txt"), "old");
  EXPECT_EQ(read_file(dir / "kept.txt"), "new");
  EXPECT_TRUE(fs::exists(dir / "theirs.jpg") && !fs::exists(dir / "stale.txt"));
}

TEST(Output, AnInterruptWaitsForTheCommit) {
  const ScratchDir dir;
  const auto interrupt = [&] {
    std::signal(SIGINT, SIG_DFL);
    const DeferredSignals deferred;
    std::raise(SIGINT);
    write_file(dir / "a.txt", "whole");
  };
  EXPECT_EXIT(interrupt(), testing::KilledBySignal(SIGINT), "");
  EXPECT_EQ(read_file(dir / "a.txt"), "whole");
}

TEST(Output, AnInputIsRecognisedThroughALink) {
  const ScratchDir dir;
  write_file(dir / "input", "");
  fs::create_symlink("input", dir / "link");
  EXPECT_TRUE(fails_with([&] { refuse_overwriting(dir / "input", dir / "link"); }, "is an input"));
  EXPECT_NO_THROW(refuse_overwriting(dir / "input", dir / "output"));
}

}  // namespace
}  // namespace opgraft::test
