// What the ranks of a job do together, with a thread for each rank.
#include <barrier>
#include <condition_variable>
#include <deque>
#include <thread>

#include "core/runtime/job/start/roll_call.hpp"
#include "core/runtime/job/start/run_folder.hpp"
#include "core/runtime/messages/clock_sync.hpp"
#include "core/runtime/messages/exchange.hpp"
#include "core/runtime/messages/metadata_merge.hpp"
#include "core/summary/job_summary.hpp"
#include "tests/unit/support.hpp"

namespace taushim {
namespace {

struct Mailboxes {
  std::mutex mutex;
  std::condition_variable changed;
  std::map<std::pair<int, int>, std::deque<std::string>> messages;
};

class ThreadTransport final : public Transport {
 public:
  ThreadTransport(Mailboxes& boxes, int rank, int size) : boxes_(boxes), rank_(rank), size_(size) {}
  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  void send(int to, std::string_view bytes) noexcept override {
    const std::lock_guard lock(boxes_.mutex);
    boxes_.messages[{rank_, to}].emplace_back(bytes);
    boxes_.changed.notify_all();
  }

  std::string receive(int from) noexcept override {
    std::unique_lock lock(boxes_.mutex);
    auto& queue = boxes_.messages[{from, rank_}];
    boxes_.changed.wait(lock, [&] { return !queue.empty(); });
    std::string bytes = queue.front();
    queue.pop_front();
    return bytes;
  }

 private:
  Mailboxes& boxes_;
  int rank_;
  int size_;
};

void on_each_rank(int size, const std::function<void(Transport&)>& body) {
  Mailboxes boxes;
  std::vector<std::jthread> ranks(static_cast<std::size_t>(size));
  for (int rank = 0; rank < size; ++rank) {
    ranks[static_cast<std::size_t>(rank)] = std::jthread([&, rank] {
      ThreadTransport peers(boxes, rank, size);
      body(peers);
    });
  }
}

TEST(MetadataMerge, OnlyPairsThatEveryRankHasAreShared) {
  for (const int size : {2, 3, 8, 13}) {
    on_each_rank(size, [&](Transport& peers) {
      Metadata own = {
          {"same", std::string(100000, '\xff')}, {"rank", std::to_string(peers.rank())}, {"most", "x"}};
      if (peers.rank() == size - 1) own.erase("most");
      EXPECT_THAT(find_shared_keys(peers, own), testing::ElementsAre("same"));
    });
  }
}

// Each reading moves the one true clock on, so every trip takes some ticks and no real time matters.
TEST(ClockSync, OffsetsAddUpAlongTheTreeAndASharedClockHasNone) {
  std::atomic<std::int64_t> true_time = 1;
  on_each_rank(13, [&](Transport& peers) {
    const std::int64_t error = peers.rank() / 4 * 5'000'000'000LL;
    const std::int64_t offset = measure_clock_offset(peers, [&] { return ++true_time + error; });
    EXPECT_LE(std::abs(offset + error), peers.rank() < 4 ? 0 : 1000) << peers.rank();
  });
}

TEST(Exchange, ARankThatFailsHangsNobody) {
  using Keys = std::set<std::string>;
  on_each_rank(7, [](Transport& peers) {
    const auto own = peers.rank() == 5 ? std::nullopt : std::optional(Keys{"a"});
    EXPECT_FALSE(broadcast(peers, reduce(peers, own, [](Keys& into, Keys from) { into.merge(from); })));
  });
}

TEST(RollCall, RanksThatRaceGetOneFolderAndOneResult) {
  const ScratchFolder parent;
  for (int launch = 1; launch <= 20; ++launch) {
    const int world_size = 6 + launch % 2;
    std::barrier mpi_init(6);
    on_each_rank(6, [&](Transport& peers) {
      const auto own_id = std::uint64_t{100} * launch + peers.rank();
      RunFolder folder =
          find_run_folder(SharedFiles::real(), {parent.path(), {"id", "name", true}, own_id, "world"});
      mpi_init.arrive_and_wait();
      EXPECT_EQ(folder.roll->take(peers.rank(), world_size),
                world_size == 6 ? RollCall::Result::all : RollCall::Result::some);
      EXPECT_EQ(folder.path.filename(),
                launch == 1 ? "taushim-name" : "taushim-name-" + std::to_string(launch));
    });
  }
}

}  // namespace
}  // namespace taushim
