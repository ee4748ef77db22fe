#include <cstring>
#include <random>

#include "core/format/folder/run_layout.hpp"
#include "tests/unit/journal_events.hpp"
#include "tests/unit/support.hpp"

namespace taushim {
namespace {

std::string stored_file() { return read_file(FIXTURES "/format-1/data/rank-0.dat"); }

TEST(DataFile, EveryTruncationIsRefused) {
  const std::string whole = stored_file();
  for (std::size_t length = 0; length < whole.size(); length += 7) {
    EXPECT_THROW(parse_rank_data(whole.substr(0, length)), FormatError) << length;
  }
}

TEST(DataFile, AnyChangedByteOfASealedFileIsRefused) {
  const std::string whole = stored_file();
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string damaged = whole;
    damaged[at] ^= 0x01;
    EXPECT_THROW(parse_rank_data(damaged), FormatError) << at;
  }
}

// A live file has no checksum, so the reader must check each length and id itself.
TEST(DataFile, RandomDamageToALiveFileIsRefusedOrRead) {
  Recorder recorder({.journal_buffer = 256});
  ThreadRecorder& thread = *recorder.threads().begin_thread();
  thread.add_message(record_call(thread, kSend), 0, 8);
  recorder.annotations().add_metadata({{"key", "value"}});
  const std::string whole = recorder.block().copy();
  std::mt19937 random(1);  // NOLINT(cert-msc*): seeded on purpose.
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string damaged = whole;
    for (int i = 0; i < 3; ++i) damaged[random() % damaged.size()] = static_cast<char>(random());
    try {
      EXPECT_LE(parse_rank_data(damaged).sites.size(), 1U);
    } catch (const FormatError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

TEST(DataFile, TheJournalOfVersion1Replays) {
  std::uint64_t bytes = 0;
  const JournalEvents read(parse_rank_data(stored_file()), 0,
                           layout::journal_file(FIXTURES "/format-1", 0, 0));
  for (const trace::Event& event : read.details) {
    if (event.kind == trace::Kind::send && event.peer == 1 && event.tag == 300) bytes += event.sent;
  }
  EXPECT_EQ(bytes, 4000U);
}

}  // namespace
}  // namespace taushim
