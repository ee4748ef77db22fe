#include "tests/unit/journal_events.hpp"
#include "tests/unit/support.hpp"

namespace taushim {
namespace {

TEST(Polls, ARunIsOneEntryUntilAPauseOrAnotherCall) {
  struct {
    format::Journal record{.capacity = 512};
    std::array<char, 512> buffer{};
  } live;
  JournalFiles store(0);
  JournalWriter writer(live.record, store, 0);
  for (Ticks start = 100; start < 100'000; start += 100) writer.failed_poll(1, start, start + 30, 1000);
  writer.failed_poll(1, 200'000, 200'010, 1000);
  writer.call(1, 200'020, 200'030);
  writer.failed_poll(1, 200'040, 200'050, 1000);

  RankData rank;
  rank.sites[1] = {};
  rank.threads.push_back({.journal = {0, std::string(live.buffer.data(), live.record.committed)}});
  std::vector<std::uint64_t> numbers;
  for (const trace::Event& event : JournalEvents(rank, 0, "unused").all) {
    if (event.kind == trace::Kind::polls) numbers.push_back(event.count);
    // Ticks become seconds and then nanoseconds, which may round down.
    numbers.push_back(event.kind == trace::Kind::polls ? (event.busy + 1) / 2 * 2 : event.at.time);
  }
  EXPECT_THAT(numbers, testing::ElementsAre(100, 999, 29'970, 99'930, 200'000, 1, 10, 200'010, 200'020,
                                            200'030, 200'040, 1, 10, 200'050));
}

}  // namespace
}  // namespace taushim
