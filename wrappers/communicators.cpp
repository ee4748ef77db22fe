#include "wrappers/communicators.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>
#include <optional>
#include <shared_mutex>
#include <unordered_map>
#include <utility>

#include "core/base/guest.hpp"
#include "core/runtime/job/process_measurement.hpp"
#include "wrappers/thread_caches.hpp"

namespace taushim::communicators {
namespace {

struct Origin {
  /// Zero if unknown.
  std::uint64_t key = 0;
  /// How many processes took part in the call, or zero if all of them are members.
  int makers = 0;
};

// No MPI function is called under the lock: a thread in a callback holds the library's and may want ours.
struct Registry {
  /// Held for reading while `world_group` is in use. Readers never wait for one another.
  std::shared_mutex group_mutex;
  MPI_Group world_group = mpi.group_null;
  int keyval = MPI_KEYVAL_INVALID;
  bool is_tracing = false;
  std::mutex mutex;
  std::unordered_map<std::uintptr_t, Communicator> known;
  /// The origin of each new communicator, by handle, until its facts are first looked up.
  std::unordered_map<std::uintptr_t, Origin> origins;
  /// For each set of members, how many communicators `note_assembled` has seen with it.
  std::unordered_map<std::uint64_t, std::uint64_t> assembled;
};

constinit Registry* registry = nullptr;
constinit std::atomic<std::uint64_t> generation = 1;
constinit std::atomic<std::uintptr_t> anchor = 0;

// The attribute's delete callback. It runs on every free, even PMPI_Comm_free, before the handle is reused.
int forget(MPI_Comm comm, int /*keyval*/, void* /*value*/, void* /*state*/) noexcept {
  const ErrnoScope keep_errno;
  const std::lock_guard lock(registry->mutex);
  if (anchor == key_of(comm)) anchor = 0;
  const auto entry = registry->known.extract(key_of(comm));
  if (entry && entry.mapped().record != nullptr)
    ProcessMeasurement::instance()->recorder().communicators().free(*entry.mapped().record);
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

// The first `size` members of one of a communicator's groups.
RankMap translate(MPI_Comm comm, decltype(mpi.Comm_group) get_group, int size) {
  std::vector<int> members(static_cast<std::size_t>(size));
  std::iota(members.begin(), members.end(), 0);
  std::vector<int> world_ranks(members.size(), MPI_UNDEFINED);
  MPI_Group group{};
  const std::shared_lock lock(registry->group_mutex);
  if (registry->world_group != mpi.group_null && get_group(comm, &group) == MPI_SUCCESS) {
    // Duplicates share their group, which spares Open MPI a search for each member.
    if (group == registry->world_group) {
      world_ranks = members;
    } else {
      mpi.Group_translate_ranks(group, size, members.data(), registry->world_group, world_ranks.data());
    }
    mpi.Group_free(&group);
  }
  std::replace(world_ranks.begin(), world_ranks.end(), int{MPI_UNDEFINED}, journal::kNoRank);
  return RankMap(world_ranks);
}

const RankMap* kept(RankMap map) {
  if (const RankMap* const shared = RankMap::shared(std::move(map))) return shared;
  ProcessMeasurement::instance()->recorder().annotations().add_note(
      "the job made too many different groups, so messages on the later ones have no peers",
      NoteKind::hides_calls);
  return RankMap::shared(RankMap(format::RankRun{}));
}

const RankMap* peers_of(MPI_Comm comm, const Communicator& facts) {
  return kept(translate(comm, facts.is_inter ? mpi.Comm_remote_group : mpi.Comm_group, facts.peer_count));
}

// A hash step whose result is never zero or the key of MPI_COMM_WORLD.
std::uint64_t mix(std::uint64_t key, std::int64_t number) {
  key = (key ^ key >> 31) * 0x9E3779B97F4A7C15ULL + static_cast<std::uint64_t>(number);
  key = (key ^ key >> 29) * 0xBF58476D1CE4E5B9ULL;
  return key | 1ULL << 63;
}

std::uint64_t digest_of(const RankMap& members) {
  std::uint64_t key = 0;
  for (const format::RankRun& run : members.runs())
    key = mix(mix(mix(key, run.first), run.stride), run.count);
  return key;
}

// One call can make several communicators, which their first members tell apart.
void add_record(MPI_Comm comm, Origin origin, Communicator& facts) {
  const bool whole = registry->is_tracing;
  const bool may_have_siblings = facts.is_inter || facts.size < origin.makers;
  const RankMap local = whole || may_have_siblings ? translate(comm, mpi.Comm_group, whole ? facts.size : 1)
                                                   : RankMap(format::RankRun{});
  const RankMap remote =
      facts.is_inter ? translate(comm, mpi.Comm_remote_group, whole ? facts.peer_count : 1) : local;
  if (whole) facts.peers = kept(remote);
  const int own_first = local.world_rank(0), other_first = remote.world_rank(0);
  const format::Communicator record{
      .side = own_first > other_first ? 1U : 0U,
      .key = origin.key == 0 ? 0 : mix(origin.key, may_have_siblings ? std::min(own_first, other_first) : 0),
      .handle = key_of(comm),
      .rank = facts.rank,
      .size = facts.size,
      .remote_size = facts.is_inter ? facts.peer_count : 0};
  facts.record = ProcessMeasurement::instance()->recorder().communicators().add(
      record, local.runs(), facts.is_inter ? remote.runs() : std::vector<format::RankRun>());
  facts.id = facts.record != nullptr ? facts.record->id : UINT32_MAX;
}

Communicator shared_facts(MPI_Comm comm, bool with_ranks) {
  std::unique_lock lock(registry->mutex);
  const auto known = registry->known.find(key_of(comm));
  const auto earlier = known == registry->known.end() ? std::nullopt : std::optional(known->second);
  const auto origin = registry->origins.extract(key_of(comm));
  lock.unlock();
  if (earlier && (earlier->peers != nullptr || !with_ranks)) return *earlier;

  Communicator facts = earlier ? *earlier : describe(comm);
  if (!earlier) add_record(comm, origin ? origin.mapped() : Origin(), facts);
  if (with_ranks && facts.peers == nullptr) facts.peers = peers_of(comm, facts);
  lock.lock();
  const auto [entry, is_new] = registry->known.emplace(key_of(comm), facts);
  if (entry->second.peers == nullptr) entry->second.peers = facts.peers;
  // If another thread registered the communicator first, free our duplicate record.
  if (facts.record != nullptr && facts.record != entry->second.record)
    ProcessMeasurement::instance()->recorder().communicators().free(*facts.record);
  facts = entry->second;
  lock.unlock();
  // MPI_COMM_SELF is never reused, and the order of its attributes matters at finalize.
  if (is_new && comm != mpi.self && registry->keyval != MPI_KEYVAL_INVALID)
    mpi.Comm_set_attr(comm, registry->keyval, nullptr);
  return facts;
}

template <class Find>
void note_origin(MPI_Comm made, bool is_ready, Find find_origin) noexcept {
  if (registry == nullptr || made == mpi.comm_null) return;
  const ErrnoScope keep_errno;
  try {
    const Origin origin = find_origin();
    std::unique_lock lock(registry->mutex);
    registry->origins[key_of(made)] = origin;
    lock.unlock();
    if (is_ready) shared_facts(made, false);
  } catch (const std::exception&) {
    ProcessMeasurement::instance()->recorder().annotations().count_drop();
  }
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
  ProcessMeasurement::instance()->recorder().annotations().count_drop();
}

}  // namespace

constinit Communicator world{};

int do_not_copy(MPI_Comm /*comm*/, int /*keyval*/, void* /*state*/, void* /*in*/, void* /*out*/,
                int* copy) noexcept {
  *copy = 0;
  return MPI_SUCCESS;
}

void begin(int rank, int size, bool is_tracing) {
  const RankMap* const everyone = RankMap::shared(RankMap(format::RankRun{0, 1, size}));
  auto* const made = new Registry{.is_tracing = is_tracing};
  made->origins[key_of(mpi.self)] = {mix(0, rank), 0};
  format::Communicator* const record = ProcessMeasurement::instance()->recorder().communicators().add(
      {.key = format::kWorldKey, .handle = key_of(mpi.world), .rank = rank, .size = size}, everyone->runs(),
      {});
  world = {.peers = everyone, .record = record, .rank = rank, .size = size, .peer_count = size};
  registry = made;
}

void use_group(MPI_Group group) noexcept {
  if (registry != nullptr) {
    std::unique_lock lock(registry->group_mutex);
    const bool is_usable = group != mpi.group_null;
    std::swap(group, registry->world_group);
    lock.unlock();
    if (is_usable && registry->keyval == MPI_KEYVAL_INVALID)
      mpi.Comm_create_keyval(do_not_copy, forget, &registry->keyval, nullptr);
  }
  if (group != mpi.group_null) mpi.Group_free(&group);
}

void release() noexcept {
  use_group(mpi.group_null);
  if (registry == nullptr) return;
  if (registry->keyval != MPI_KEYVAL_INVALID) mpi.Comm_free_keyval(&registry->keyval);
  const std::lock_guard lock(registry->mutex);
  for (const auto& [handle, facts] : registry->known) {
    if (facts.record != nullptr)
      ProcessMeasurement::instance()->recorder().communicators().free(*facts.record);
  }
  registry->known.clear();
  ++generation;
}

bool is_whole_job(MPI_Group group) noexcept {
  if (registry == nullptr || group == mpi.group_null) return false;
  const std::shared_lock lock(registry->group_mutex);
  int size = 0, likeness = MPI_UNEQUAL;
  return registry->world_group != mpi.group_null && mpi.Group_size(group, &size) == MPI_SUCCESS &&
         size == world.size && mpi.Group_compare(group, registry->world_group, &likeness) == MPI_SUCCESS &&
         likeness == MPI_IDENT;
}

void set_anchor(MPI_Comm comm) noexcept { anchor = key_of(comm); }

bool is_anchor(MPI_Comm comm) noexcept { return anchor == key_of(comm); }

bool has_other_than(MPI_Comm comm) noexcept {
  const std::lock_guard lock(registry->mutex);
  return registry->known.size() > registry->known.count(key_of(comm));
}

void note_child(MPI_Comm parent, MPI_Comm made, bool is_ready) noexcept {
  format::Communicator* const record = facts_of(parent).record;
  if (record == nullptr) return;
  ++record->collectives;
  ++record->children;
  note_origin(made, is_ready, [&] {
    return Origin{record->key == 0 ? 0 : mix(record->key, record->children),
                  record->size + record->remote_size};
  });
}

void note_assembled(MPI_Comm made) noexcept {
  note_origin(made, true, [&] {
    const Communicator facts = describe(made);
    // A sum, so that both sides of an intercommunicator get the same digest.
    std::uint64_t members = digest_of(translate(made, mpi.Comm_group, facts.size));
    if (facts.is_inter) members += digest_of(translate(made, mpi.Comm_remote_group, facts.peer_count));
    constexpr std::size_t kMostSets = 65536;
    const std::lock_guard lock(registry->mutex);
    if (registry->assembled.size() >= kMostSets && !registry->assembled.contains(members)) return Origin();
    return Origin{mix(members, static_cast<std::int64_t>(++registry->assembled[members])), 0};
  });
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
