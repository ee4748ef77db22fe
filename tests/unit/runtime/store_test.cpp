// Requests to a file system that stalls, and snapshots that are written in place.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "core/format/folder/joint_file.hpp"
#include "core/format/record_bytes.hpp"
#include "core/runtime/helpers/store_thread.hpp"
#include "core/runtime/job/snapshots.hpp"
#include "tests/unit/support.hpp"

namespace taushim {
namespace {

class StoreRequests : public testing::Test {
 protected:
  StoreRequests() { FileRequestRunner::of_process() = &store; }
  ~StoreRequests() override { FileRequestRunner::of_process() = nullptr; }

  StoreThread store{std::chrono::seconds(60)};
};

TEST_F(StoreRequests, RunOnAnotherThreadAndBringBackResultsAndErrors) {
  EXPECT_NE(request_files(kernel_thread_id), kernel_thread_id());
  EXPECT_THAT([] { read_file("/no/such/file"); },
              testing::ThrowsMessage<std::system_error>(testing::HasSubstr("/no/such/file: No such file")));
  const ScratchFolder folder;
  const std::string bytes = std::string(3 << 20, 'x') + "end";
  write_file(folder.path() / "file", bytes);
  store.rest();
  EXPECT_TRUE(read_file(folder.path() / "file") == bytes);
}

TEST_F(StoreRequests, FailAtOnceWhileOneIsStuckAndWorkAgainAfterIt) {
  const auto answer = std::make_shared<Semaphore>();
  store.set_limit(std::chrono::milliseconds(100));
  EXPECT_EQ(request_call([answer] { return static_cast<int>(answer->wait_for(std::chrono::hours(1))); }), -1);
  EXPECT_EQ(errno, kStalled);
  store.set_limit(std::chrono::hours(1));
  EXPECT_EQ(files::access("/", F_OK), -1);
  answer->post();
  while (files::access("/", F_OK) != 0) std::this_thread::yield();
  EXPECT_TRUE(store.has_stalled());
}

TEST_F(StoreRequests, ThatAreEachAnsweredJustInTimeHaveALimitToo) {
  store.set_limit(std::chrono::milliseconds(200));
  int answered = 0;
  const auto slowly = [] { return usleep(150'000); };
  while (answered < 100 && request_call(slowly) == 0) ++answered;
  EXPECT_LT(answered, 100);
  // The thread can be ended only once it has finished.
  store.set_limit(std::chrono::hours(1));
  while (files::access("/", F_OK) != 0) std::this_thread::yield();
}

std::string block_of_rank(int rank, std::size_t lines, char filling) {
  const format::Header header{
      .magic = format::kMagic, .used = sizeof header + lines * format::kRecordAlignment, .rank = rank};
  return std::string(format::bytes_of(header)) + std::string(lines * format::kRecordAlignment, filling);
}

TEST(SnapshotFile, HasTheLastWholeSnapshotWhereverAWriterStops) {
  const ScratchFolder folder;
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a seeded test.
  std::vector<std::string> saved;
  for (int round = 0; round < 60; ++round) {
    std::vector<std::string> blocks;
    SnapshotWriter out(folder.path() / "node.dat", 7);
    EXPECT_EQ(out.is_new(), saved.empty());
    const bool is_killed = random() % 3 == 0;
    for (int rank = 0, ranks = is_killed ? static_cast<int>(random() % 4) : 3; rank < ranks; ++rank)
      out.add(blocks.emplace_back(block_of_rank(rank, random() % 3000, static_cast<char>('a' + round % 26))));
    if (!is_killed) {
      out.finish();
      saved = blocks;
    }
    for (int rank = 0; rank < std::ssize(saved); ++rank)
      ASSERT_TRUE(JointFile::latest_block(folder.path() / "node.dat", rank) == saved[rank]) << round;
  }
}

TEST(SnapshotPace, SlowsWithTheSizeAndAgeOfTheRunAndWithTheServer) {
  using std::chrono::seconds;
  EXPECT_EQ(SnapshotPace(128).interval(), seconds(2));
  EXPECT_EQ(SnapshotPace(100'000).interval(), seconds(500));
  EXPECT_EQ(SnapshotPace(128).interval_at(seconds(127)), seconds(2));
  EXPECT_EQ(SnapshotPace(128).interval_at(seconds(300)), seconds(8));
  EXPECT_EQ(SnapshotPace(128).interval_at(std::chrono::hours(24)), seconds(16));

  SnapshotPace pace(128);
  for (const int expected : {4, 8, 16, 32, 32}) {
    pace.note_cost(seconds(1), {});
    EXPECT_EQ(pace.interval(), seconds(expected));
  }
  pace.note_cost(std::chrono::milliseconds(1), {});
  EXPECT_EQ(pace.interval(), seconds(2));
}

}  // namespace
}  // namespace taushim
