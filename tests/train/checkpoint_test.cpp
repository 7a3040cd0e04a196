#include <cmath>

#include "tests/support/scratch.h"
#include "train/run/checkpoint_folder.h"
#include "train/run/run_lock.h"

namespace kronika::train {
namespace {

Checkpoint checkpoint_at(int64_t step, int64_t best_step = 0, float value = 0.5F) {
  const Tensor weight = Tensor::host(DType::fp32, {2, 2});
  weight.span<float>()[1] = value;
  return {{.identity = {{"seed", "1"}}, .steps = step, .updates = step, .best_step = best_step},
          {{"weight/w", weight}}};
}

}  // namespace

TEST(Checkpoint, NoFlippedBitChangesWhatIsRead) {
  const testing::Scratch scratch;
  write_checkpoint(scratch / "whole", checkpoint_at(7));
  const std::string bytes = read_file(scratch / "whole");
  ASSERT_EQ(read_checkpoint(scratch / "whole").state.serialize(), checkpoint_at(7).state.serialize());
  for (size_t bit = 0; bit < 8 * bytes.size(); bit += 7) {
    std::string flipped = bytes;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ 1 << bit % 8);
    EXPECT_THROW(read_checkpoint(scratch.write("flipped", flipped)), DamagedCheckpoint) << "bit " << bit;
  }
}

TEST(Checkpoint, AStateThatIsNotFiniteIsNeverSaved) {
  const testing::Scratch scratch;
  CheckpointFolder folder(scratch.path());
  folder.save(checkpoint_at(1));
  folder.save(checkpoint_at(2, 0, NAN));
  EXPECT_ERROR(folder.wait_until_saved(), "weight/w is not finite at step 2");
  EXPECT_EQ(folder.steps(), std::vector<int64_t>{1});
}

TEST(Checkpoint, TheLastTwoAndTheBestAreKept) {
  const testing::Scratch scratch;
  CheckpointFolder folder(scratch.path());
  scratch.write("notes-3.txt", "not ours");
  for (int step = 1; step <= 6; ++step) folder.save(checkpoint_at(step, std::min(step, 2)));
  folder.wait_until_saved();
  EXPECT_EQ(folder.steps(), (std::vector<int64_t>{2, 5, 6}));
  EXPECT_EQ(read_file(scratch / "notes-3.txt"), "not ours");
}

TEST(RunLock, KeepsOutThisMachineAndOthersWhileItIsHeld) {
  const testing::Scratch scratch;
  {
    const RunLock held(scratch.path(), "node1", 0.5);
    EXPECT_ERROR(RunLock(scratch.path(), "node1", 0.5), "another kronika is using this run folder");
    EXPECT_ERROR(RunLock(scratch.path(), "node2", 30), "on node1");
    EXPECT_NO_THROW(held.check());
  }
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
}

TEST(RunLock, ADeadMachinesLockExpiresAndASuspendedHolderLearnsOfIt) {
  const testing::Scratch scratch;
  const RunLock suspended(scratch.path(), "node1", 1000);
  const RunLock successor(scratch.path(), "node2", 0.1);
  EXPECT_NO_THROW(successor.check());
  EXPECT_ERROR(suspended.check(), "taken over");
}

}  // namespace kronika::train
