#include "base/files.h"

#include <fcntl.h>

#include "tests/support/scratch.h"

namespace kronika {

TEST(Files, NothingAppearsWithoutACommit) {
  const testing::Scratch scratch;
  const Path kept = scratch.write("kept", "old");
  {
    StagedFile file(kept);
    file.file().write("new");
    const StagedFolder folder(scratch / "folder");
    write_file_atomically(folder.path() / "part", "x");
  }
  EXPECT_EQ(read_file(kept), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch.path()), {}), 1);
}

TEST(Files, ACommittedFolderReplacesTheOldOneWhole) {
  const testing::Scratch scratch;
  scratch.write("folder/old", "");
  StagedFolder folder(scratch / "folder/");
  write_file_atomically(folder.path() / "new", "x");
  folder.commit();
  EXPECT_EQ(read_file(scratch / "folder/new"), "x");
  EXPECT_FALSE(std::filesystem::exists(scratch / "folder/old"));
}

TEST(Files, OnlyAnEarlierResultCanBeOverwritten) {
  const testing::Scratch scratch;
  scratch.write("result/marker", "");
  scratch.write("home/thesis.tex", "");
  EXPECT_ERROR(check_output_folder(scratch / "result", "marker", false), "--overwrite");
  EXPECT_NO_THROW(check_output_folder(scratch / "result", "marker", true));
  EXPECT_ERROR(check_output_folder(scratch / "home", "marker", true), "holds other files");
}

TEST(Files, AFullDiskIsNamed) {
  EXPECT_ERROR(File("/dev/full", O_WRONLY).write("x"), "/dev/full: cannot write: No space left on device");
}

}  // namespace kronika
