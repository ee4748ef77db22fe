// The choice of the run's folder and the roll call, on simulated clusters.
#include <gtest/gtest.h>

#include "core/runtime/job/start/run_folder.hpp"
#include "tests/unit/simulated_cluster.hpp"

namespace taushim::simulation {
namespace {

struct Rank {
  bool has_shim = true;
  Microseconds delay = 0;
  std::string meeting = "world";

  Path folder;
  RollCall::Result result = RollCall::Result::some;
  bool communicates = false;
  /// The delay between taking the roll call's result and sending its messages.
  Microseconds lateness = 0;
  bool is_able = true;
  /// The messages that this rank has received, by sender.
  std::map<int, std::vector<bool>> mail;
  std::set<int> listened_to;
};

class Mail final : public RollCallMessages {
 public:
  Mail(std::vector<Rank>& ranks, int own) : ranks_(ranks), own_(own) {}
  void listen_to(int rank) noexcept override { ranks_[own_].listened_to.insert(rank); }
  void send(int rank, bool value) noexcept override { ranks_[rank].mail[own_].push_back(value); }
  std::optional<bool> received(int rank, Step step) noexcept override {
    const auto mail = ranks_[own_].mail.find(rank);
    return mail != ranks_[own_].mail.end() && step < mail->second.size()
               ? std::optional<bool>(mail->second[step])
               : std::nullopt;
  }
  bool is_able() noexcept override { return ranks_[own_].is_able; }
  bool has_failed() noexcept override { return false; }

 private:
  std::vector<Rank>& ranks_;
  int own_;
};

class Cluster {
 public:
  explicit Cluster(std::uint64_t seed) : world(seed) {
    for (auto count = 1 + world.below(4); count != 0; --count) nodes.emplace_back(world, root, faults);
  }

  /// Runs the ranks, and returns false if they hang.
  bool launch(std::vector<Rank>& ranks, bool init_synchronizes) {
    const int size = static_cast<int>(ranks.size());
    int arrived = 0;
    return world.run(size, [&](int number) {
      Rank& rank = ranks[number];
      Client& files = nodes[number % nodes.size()];
      world.sleep(rank.delay);
      std::optional<RunFolder> folder;
      try {
        if (rank.has_shim)
          folder = find_run_folder(files, {"/", {"id", "job", id_repeats}, ++processes_, rank.meeting});
      } catch (const std::system_error&) {
        // The rank runs without files.
      }
      for (++arrived; init_synchronizes && arrived < size;) world.sleep(50'000);
      if (folder) rank.folder = folder->path;
      if (!folder || !folder->roll) return;
      if (world.chance(percent_breaking)) files.breaks_at = world.now() + world.below(20'000);
      Mail messages(ranks, number);
      rank.result = folder->roll->take(number, size);
      world.sleep(rank.lateness);
      rank.communicates = agree_to_communicate(rank.result, number, size, messages, files);
    });
  }

  World world;
  Handle root = std::make_shared<Inode>();
  Faults faults;
  std::deque<Client> nodes;
  bool id_repeats = false;
  int percent_breaking = 0;

 private:
  std::uint64_t processes_ = 0;
};

struct Tally {
  int together = 0;
  int alone = 0;
  int saved_by_a_greeting = 0;
};

void check_launch(Cluster& cluster, bool is_last, Tally& tally) {
  World& world = cluster.world;
  std::vector<Rank> ranks(2 + world.below(world.chance(2) ? 62 : 6));
  for (Rank& rank : ranks) rank.delay = world.below(world.chance(20) ? kSecond : 2000);
  const bool lacks_shim = world.chance(20), meets_elsewhere = world.chance(5),
             init_synchronizes = world.chance(85);
  ranks[world.below(std::ssize(ranks))].has_shim = !lacks_shim;
  if (meets_elsewhere) ranks[world.below(std::ssize(ranks))].meeting = "other";
  cluster.faults.percent_failing = is_last && world.chance(50) ? 1 + static_cast<int>(world.below(15)) : 0;
  cluster.percent_breaking = is_last && world.chance(20) ? 20 : 0;
  const bool has_late_rank = is_last && world.chance(3), has_unable_rank = is_last && world.chance(3);
  if (has_late_rank) ranks[world.below(std::ssize(ranks))].lateness = world.below(25 * kSecond);
  if (has_unable_rank) ranks[world.below(std::ssize(ranks))].is_able = false;
  const bool is_first = cluster.root->entries.empty();

  ASSERT_TRUE(cluster.launch(ranks, init_synchronizes)) << "it hangs";
  const bool is_together = ranks[0].communicates;
  ++(is_together ? tally.together : tally.alone);
  for (const Rank& rank : ranks) {
    // Our first collective would hang if only some ranks joined it.
    ASSERT_EQ(rank.communicates, is_together);
    ASSERT_TRUE(rank.is_able || !is_together);
    for (const auto& [sender, mail] : rank.mail)
      ASSERT_TRUE(rank.listened_to.contains(sender) && mail.size() == 2)
          << "the application would get a message of ours";
    ASSERT_TRUE(!is_together || rank.folder == ranks[0].folder);
    tally.saved_by_a_greeting += is_together && rank.result == RollCall::Result::unknown ? 1 : 0;
  }
  const bool has_faults = cluster.faults.percent_failing != 0 || cluster.percent_breaking != 0 ||
                          cluster.faults.is_stubborn || has_late_rank || has_unable_rank;
  if (!has_faults && !lacks_shim && !meets_elsewhere && init_synchronizes &&
      (is_first || cluster.id_repeats)) {
    ASSERT_TRUE(is_together) << "caches and late ranks alone must not cost the merge";
  }
}

TEST(RollCall, NoneOfFourThousandSchedulesHangs) {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
  GTEST_SKIP() << "a sanitizer cannot follow the simulated processes";
#endif
  Tally tally;
  for (std::uint64_t seed = 1; seed <= 4000; ++seed) {
    SCOPED_TRACE(seed);
    Cluster cluster(seed);
    cluster.faults = {.cache_time = cluster.world.chance(80) ? 60 * kSecond : 0,
                      .is_stubborn = cluster.world.chance(10)};
    cluster.id_repeats = cluster.world.chance(50);
    if (cluster.world.chance(20)) {
      ASSERT_NO_FATAL_FAILURE(check_launch(cluster, false, tally));
    }
    ASSERT_NO_FATAL_FAILURE(check_launch(cluster, true, tally));
  }
  EXPECT_GT(tally.together, 1600);
  EXPECT_GT(tally.alone, 1200);
  EXPECT_GT(tally.saved_by_a_greeting, 8);
}

TEST(RollCall, OneProcessMaySignForItsNode) {
  for (const int world_size : {64, 65}) {
    Cluster cluster(1);
    int arrived = 0;
    cluster.world.run(2, [&](int node) {
      RunFolder folder = find_run_folder(cluster.nodes[0], {"/", {"id", "job"}, node + 1UL, "world", 32});
      for (++arrived; arrived < 2;) cluster.world.sleep(1000);
      EXPECT_EQ(folder.roll->take(32 * node, world_size),
                world_size == 64 ? RollCall::Result::all : RollCall::Result::some);
    });
  }
}

}  // namespace
}  // namespace taushim::simulation
