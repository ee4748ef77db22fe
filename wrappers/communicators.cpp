#include "wrappers/communicators.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>
#include <optional>
#include <unordered_map>

#include "core/base/guest.hpp"
#include "core/job/session.hpp"
#include "wrappers/thread_caches.hpp"

namespace taushim::communicators {
namespace {

// No MPI function is called under the lock: a thread in a callback holds the library's and may want ours.
struct Registry {
  MPI_Group world_group{};
  int keyval = MPI_KEYVAL_INVALID;
  bool is_tracing = false;
  std::mutex mutex;
  std::unordered_map<std::uintptr_t, Communicator> known;
};

constinit Registry* registry = nullptr;
constinit std::atomic<std::uint64_t> generation = 1;

// An attribute's delete callback hears of every free, also by PMPI_Comm_free, before the handle is reused.
int forget(MPI_Comm comm, int /*keyval*/, void* /*value*/, void* /*state*/) noexcept {
  const std::lock_guard lock(registry->mutex);
  registry->known.erase(key_of(comm));
  ++generation;
  return MPI_SUCCESS;
}

void describe_neighbours(MPI_Comm comm, Communicator& facts) {
  int topology = MPI_UNDEFINED;
  mpi.Topo_test(comm, &topology);
  if (topology == MPI_CART) {
    int dimensions = 0;
    mpi.Cartdim_get(comm, &dimensions);
    facts.sources = facts.destinations = 2 * dimensions;
    for (int dimension = 0; dimension < std::min(dimensions, 32); ++dimension) {
      int below = 0, above = 0;
      mpi.Cart_shift(comm, dimension, 1, &below, &above);
      const std::uint64_t absent = (below == MPI_PROC_NULL ? 1U : 0U) | (above == MPI_PROC_NULL ? 2U : 0U);
      facts.absent_neighbours |= absent << (2 * dimension);
    }
  } else if (topology == MPI_GRAPH) {
    mpi.Graph_neighbors_count(comm, facts.rank, &facts.sources);
    facts.destinations = facts.sources;
  } else if (topology == MPI_DIST_GRAPH) {
    int weighted = 0;
    mpi.Dist_graph_neighbors_count(comm, &facts.sources, &facts.destinations, &weighted);
  }
}

Communicator describe(MPI_Comm comm) {
  Communicator facts;
  int is_inter = 0;
  mpi.Comm_test_inter(comm, &is_inter);
  mpi.Comm_rank(comm, &facts.rank);
  mpi.Comm_size(comm, &facts.size);
  facts.is_inter = is_inter != 0;
  facts.peer_count = facts.size;
  if (facts.is_inter) {
    mpi.Comm_remote_size(comm, &facts.peer_count);
  } else {
    describe_neighbours(comm, facts);
  }
  return facts;
}

RankMap translate(MPI_Comm comm, decltype(mpi.Comm_group) get_group, int size) {
  std::vector<int> members(static_cast<std::size_t>(size));
  std::iota(members.begin(), members.end(), 0);
  std::vector<int> world_ranks(members.size(), MPI_UNDEFINED);
  MPI_Group group{};
  if (get_group(comm, &group) == MPI_SUCCESS) {
    mpi.Group_translate_ranks(group, size, members.data(), registry->world_group, world_ranks.data());
    mpi.Group_free(&group);
  }
  std::replace(world_ranks.begin(), world_ranks.end(), MPI_UNDEFINED, journal::kNoRank);
  return RankMap(world_ranks);
}

void add_ranks(MPI_Comm comm, Communicator& facts) {
  facts.peers = RankMap::shared(
      translate(comm, facts.is_inter ? mpi.Comm_remote_group : mpi.Comm_group, facts.peer_count));
  if (!registry->is_tracing) return;
  Recorder& recorder = Session::instance()->recorder();
  facts.id = facts.is_inter ? recorder.add_communicator(translate(comm, mpi.Comm_group, facts.size).runs(),
                                                        facts.peers->runs())
                            : recorder.add_communicator(facts.peers->runs(), {});
}

Communicator shared_facts(MPI_Comm comm, bool with_ranks) {
  std::unique_lock lock(registry->mutex);
  const auto known = registry->known.find(key_of(comm));
  const auto earlier = known == registry->known.end() ? std::nullopt : std::optional(known->second);
  lock.unlock();
  with_ranks |= registry->is_tracing;
  if (earlier && (earlier->peers != nullptr || !with_ranks)) return *earlier;

  Communicator facts = earlier ? *earlier : describe(comm);
  if (with_ranks) add_ranks(comm, facts);
  lock.lock();
  const auto [entry, is_new] = registry->known.emplace(key_of(comm), facts);
  if (entry->second.peers == nullptr) entry->second = facts;
  facts = entry->second;
  lock.unlock();
  // MPI_COMM_SELF is never reused, and the order of its attributes matters at finalize.
  if (is_new && comm != mpi.self) mpi.Comm_set_attr(comm, registry->keyval, nullptr);
  return facts;
}

[[gnu::noinline]] void refresh(ThreadCaches::KnownCommunicator& cached, MPI_Comm comm,
                               bool with_ranks) noexcept {
  const ErrnoScope keep_errno;
  try {
    const std::uint64_t now = generation;
    if (registry != nullptr) {
      cached = {key_of(comm), now, shared_facts(comm, with_ranks)};
      return;
    }
  } catch (const std::exception&) {
    // Counted below.
  }
  cached = {};
  Session::instance()->recorder().count_drop();
}

}  // namespace

constinit Communicator world{};

int do_not_copy(MPI_Comm /*comm*/, int /*keyval*/, void* /*state*/, void* /*in*/, void* /*out*/,
                int* copy) noexcept {
  *copy = 0;
  return MPI_SUCCESS;
}

void begin(MPI_Group group, int rank, int size, bool is_tracing) {
  const RankMap* const everyone = RankMap::shared(RankMap(format::RankRun{0, 1, size}));
  auto* const made = new Registry{.world_group = group, .is_tracing = is_tracing};
  mpi.Comm_create_keyval(do_not_copy, forget, &made->keyval, nullptr);
  const std::uint32_t id = Session::instance()->recorder().add_communicator(everyone->runs(), {});
  world = {.peers = everyone, .id = id, .rank = rank, .size = size, .peer_count = size};
  registry = made;
}

const Communicator& look_up(MPI_Comm comm, bool with_ranks) noexcept {
  auto& cached = this_thread_caches().communicators[(key_of(comm) * 0x9E3779B97F4A7C15ULL) >> 58];
  if (cached.handle != key_of(comm) || cached.generation != generation.load(std::memory_order_relaxed) ||
      (with_ranks && cached.facts.peers == nullptr)) {
    refresh(cached, comm, with_ranks);
  }
  return cached.facts;
}

}  // namespace taushim::communicators
