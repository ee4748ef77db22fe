#include "tools/formats/otf2/definitions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/text.hpp"

namespace taushim::trace {
namespace {

struct Otf2Collective {
  CallOperation ours;
  OTF2_CollectiveOp operation;
  OTF2_RegionRole role;
};

constexpr std::array<Otf2Collective, 17> kOtf2Collectives = {{
    {CallOperation::barrier, OTF2_COLLECTIVE_OP_BARRIER, OTF2_REGION_ROLE_BARRIER},
    {CallOperation::bcast, OTF2_COLLECTIVE_OP_BCAST, OTF2_REGION_ROLE_COLL_ONE2ALL},
    {CallOperation::scatter, OTF2_COLLECTIVE_OP_SCATTER, OTF2_REGION_ROLE_COLL_ONE2ALL},
    {CallOperation::scatterv, OTF2_COLLECTIVE_OP_SCATTERV, OTF2_REGION_ROLE_COLL_ONE2ALL},
    {CallOperation::gather, OTF2_COLLECTIVE_OP_GATHER, OTF2_REGION_ROLE_COLL_ALL2ONE},
    {CallOperation::gatherv, OTF2_COLLECTIVE_OP_GATHERV, OTF2_REGION_ROLE_COLL_ALL2ONE},
    {CallOperation::reduce, OTF2_COLLECTIVE_OP_REDUCE, OTF2_REGION_ROLE_COLL_ALL2ONE},
    {CallOperation::allgather, OTF2_COLLECTIVE_OP_ALLGATHER, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {CallOperation::allgatherv, OTF2_COLLECTIVE_OP_ALLGATHERV, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {CallOperation::alltoall, OTF2_COLLECTIVE_OP_ALLTOALL, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {CallOperation::alltoallv, OTF2_COLLECTIVE_OP_ALLTOALLV, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {CallOperation::alltoallw, OTF2_COLLECTIVE_OP_ALLTOALLW, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {CallOperation::allreduce, OTF2_COLLECTIVE_OP_ALLREDUCE, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {CallOperation::reduce_scatter, OTF2_COLLECTIVE_OP_REDUCE_SCATTER, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {CallOperation::reduce_scatter_block, OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK,
     OTF2_REGION_ROLE_COLL_ALL2ALL},
    {CallOperation::scan, OTF2_COLLECTIVE_OP_SCAN, OTF2_REGION_ROLE_COLL_OTHER},
    {CallOperation::exscan, OTF2_COLLECTIVE_OP_EXSCAN, OTF2_REGION_ROLE_COLL_OTHER},
}};

CallKind kind_of(const Site& site) { return site.is_mpi ? kind_of_call(site.name) : CallKind(); }

const Otf2Collective* collective_of(const Site& site) {
  const CallKind kind = kind_of(site);
  const auto found = std::ranges::find(kOtf2Collectives, kind.operation, &Otf2Collective::ours);
  return found == kOtf2Collectives.end() || kind.mode == CallMode::prepares ? nullptr : &*found;
}

OTF2_RegionRole role_of(const Site& site) {
  if (const Otf2Collective* const collective = collective_of(site)) return collective->role;
  const CallKind kind = kind_of(site);
  using enum CallOperation;
  switch (kind.operation) {
    case send:
    case receive:
    case exchange: return OTF2_REGION_ROLE_POINT2POINT;
    case one_sided: return OTF2_REGION_ROLE_RMA;
    case file_data:
    case file_data_all: return OTF2_REGION_ROLE_FILE_IO;
    case file_other: return OTF2_REGION_ROLE_FILE_IO_METADATA;
    default:
      return kind.shape() == CallShape::neighbors ? OTF2_REGION_ROLE_COLL_OTHER : OTF2_REGION_ROLE_FUNCTION;
  }
}

}  // namespace

Otf2Definitions::Otf2Definitions(const Trace& trace) : trace_(trace), sites_(trace.sites.size()) {
  text("");
  std::map<std::pair<std::string, std::string>, OTF2_RegionRef> region_refs;
  for (std::uint32_t index = 1; index < trace.sites.size(); ++index) {
    const Site& site = trace.sites[index];
    const auto [region, is_new] = region_refs.try_emplace({site.name, site.group}, regions_.size());
    if (is_new) regions_.push_back(index);
    SiteRefs& refs = sites_[index];
    refs.region = region->second;
    if (site.place.line != 0) refs.source = sources_.id_of({site.place.file, site.place.line});
    if (!site.place.caller.empty()) refs.caller = text(site.place.caller);
    if (const Otf2Collective* const collective = collective_of(site)) refs.collective = collective->operation;
  }
  for (const Location& location : trace.locations) places_.try_emplace(location.rank, places_.size());
}

// Readers want each string before the definition that uses it.
OTF2_StringRef Otf2Definitions::text(std::string_view raw) {
  constexpr std::size_t kLongest = 32000;  // Escaped, it still fits in a chunk.
  const OTF2_StringRef ref = texts_.id_of(printable(raw.substr(0, kLongest)));
  for (; writer_ != nullptr && texts_written_ < texts_.size(); ++texts_written_) {
    archive_->check(
        OTF2_GlobalDefWriter_WriteString(writer_, texts_written_, texts_[texts_written_].c_str()));
  }
  return ref;
}

std::vector<int> Otf2Definitions::group_of(std::uint32_t communicator, bool second) const {
  const Communicator& facts = trace_.communicators[communicator];
  std::vector<int> ranks = members_of(second ? facts.second : facts.first);
  std::erase_if(ranks, [&](int rank) { return !places_.contains(rank); });
  if (facts.first.empty() && !second) {
    for (const auto& [rank, place] : places_) ranks.push_back(rank);
  }
  return ranks;
}

const Otf2Definitions::Members& Otf2Definitions::members(std::uint32_t communicator) {
  constexpr std::size_t kMostHeld = 1 << 20;
  if (const auto known = members_.find(communicator); known != members_.end()) return known->second;
  if (members_held_ > kMostHeld + 16 * places_.size()) {
    members_.clear();
    members_held_ = 0;
  }
  Members& members = members_[communicator];
  for (const bool second : {false, true}) {
    std::uint32_t next = 0;
    for (const int rank : group_of(communicator, second)) members[rank] = next++;
  }
  members_held_ += members.size();
  return members;
}

std::optional<std::uint32_t> Otf2Definitions::rank_in(std::uint32_t communicator, int rank) {
  const Members& all = members(communicator);
  const auto member = all.find(rank);
  return member == all.end() ? std::nullopt : std::optional(member->second);
}

std::uint32_t Otf2Definitions::root_in(std::uint32_t communicator, int root, int rank, bool has_root) {
  if (!has_root) return OTF2_COLLECTIVE_ROOT_NONE;
  if (!trace_.communicators[communicator].second.empty()) {
    if (root == rank) return OTF2_COLLECTIVE_ROOT_SELF;
    if (root == kNoRank) return OTF2_COLLECTIVE_ROOT_THIS_GROUP;
  }
  return rank_in(communicator, root).value_or(OTF2_COLLECTIVE_ROOT_NONE);
}

void Otf2Definitions::write(const Otf2Archive& archive, const std::vector<std::uint64_t>& events,
                            const std::map<std::size_t, std::uint64_t>& metrics, Nanoseconds start,
                            Nanoseconds end) {
  archive_ = &archive;
  writer_ = archive.check(OTF2_Archive_GetGlobalDefWriter(archive.get()));
  archive.check(OTF2_GlobalDefWriter_WriteClockProperties(writer_, 1'000'000'000, start, end - start, start));
  archive.check(OTF2_GlobalDefWriter_WriteParadigm(writer_, OTF2_PARADIGM_MPI, text("MPI"),
                                                   OTF2_PARADIGM_CLASS_PROCESS));
  write_locations(events, metrics);
  write_regions();
  write_communicators();
  write_attributes_and_metrics();
}

void Otf2Definitions::write_locations(const std::vector<std::uint64_t>& events,
                                      const std::map<std::size_t, std::uint64_t>& metrics) {
  archive_->check(OTF2_GlobalDefWriter_WriteSystemTreeNode(writer_, 0, text("job"), text("machine"),
                                                           OTF2_UNDEFINED_SYSTEM_TREE_NODE));
  std::map<std::string, OTF2_SystemTreeNodeRef> hosts;
  for (const auto& [rank, place] : places_) {
    const std::string& name = trace_.processes.at(rank).host;
    const auto [host, is_new] = hosts.try_emplace(name, hosts.size() + 1);
    if (is_new) {
      archive_->check(OTF2_GlobalDefWriter_WriteSystemTreeNode(
          writer_, host->second, text(name.empty() ? "unknown" : name), text("node"), 0));
    }
    archive_->check(OTF2_GlobalDefWriter_WriteLocationGroup(
        writer_, static_cast<OTF2_LocationGroupRef>(place), text(fmt::format("MPI Rank {}", rank)),
        OTF2_LOCATION_GROUP_TYPE_PROCESS, host->second, OTF2_UNDEFINED_LOCATION_GROUP));
  }
  for (std::size_t index = 0; index < trace_.locations.size(); ++index) {
    const Location& location = trace_.locations[index];
    archive_->check(OTF2_GlobalDefWriter_WriteLocation(
        writer_, index, text(fmt::format("Thread {}", location.thread)), OTF2_LOCATION_TYPE_CPU_THREAD,
        events[index], static_cast<OTF2_LocationGroupRef>(places_.at(location.rank))));
  }
  for (OTF2_LocationRef ref = trace_.locations.size(); const auto& [index, count] : metrics) {
    const Location& location = trace_.locations[index];
    archive_->check(OTF2_GlobalDefWriter_WriteLocation(
        writer_, ref++, text(fmt::format("Events of thread {}", location.thread)), OTF2_LOCATION_TYPE_METRIC,
        count, static_cast<OTF2_LocationGroupRef>(places_.at(location.rank))));
  }
}

void Otf2Definitions::write_regions() {
  for (OTF2_RegionRef region = 0; region < regions_.size(); ++region) {
    const Site& site = trace_.sites[regions_[region]];
    const OTF2_StringRef name = text(site.name);
    archive_->check(OTF2_GlobalDefWriter_WriteRegion(writer_, region, name, name, text(site.group),
                                                     role_of(site),
                                                     site.is_mpi ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_USER,
                                                     OTF2_REGION_FLAG_NONE, OTF2_UNDEFINED_STRING, 0, 0));
  }
  for (OTF2_SourceCodeLocationRef source = 0; source < sources_.size(); ++source) {
    archive_->check(OTF2_GlobalDefWriter_WriteSourceCodeLocation(
        writer_, source, text(sources_[source].first), sources_[source].second));
  }
}

void Otf2Definitions::write_communicators() {
  OTF2_GroupRef next_ref = 0;
  const auto write_group = [&](OTF2_GroupType type, const std::vector<std::uint64_t>& members) {
    archive_->check(OTF2_GlobalDefWriter_WriteGroup(
        writer_, next_ref, text(""), type, OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE,
        static_cast<std::uint32_t>(members.size()), members.data()));
    return next_ref++;
  };
  std::vector<std::uint64_t> first_threads;
  for (std::size_t index = 0; index < trace_.locations.size(); ++index) {
    if (index == 0 || trace_.locations[index].rank != trace_.locations[index - 1].rank)
      first_threads.push_back(index);
  }
  write_group(OTF2_GROUP_TYPE_COMM_LOCATIONS, first_threads);

  for (OTF2_CommRef ref = 0; ref < communicators_.size(); ++ref) {
    const std::uint32_t index = communicators_[ref];
    const Communicator& facts = trace_.communicators[index];
    const auto write_side = [&](bool second) {
      std::vector<std::uint64_t> places;
      for (const int rank : group_of(index, second)) places.push_back(places_.at(rank));
      return write_group(OTF2_GROUP_TYPE_COMM_GROUP, places);
    };
    const OTF2_StringRef name =
        text(facts.key == format::kWorldKey ? "MPI_COMM_WORLD" : fmt::format("Communicator {}", index));
    const OTF2_GroupRef first = write_side(false);
    archive_->check(facts.second.empty()
                        ? OTF2_GlobalDefWriter_WriteComm(writer_, ref, name, first, OTF2_UNDEFINED_COMM,
                                                         OTF2_COMM_FLAG_NONE)
                        : OTF2_GlobalDefWriter_WriteInterComm(writer_, ref, name, first, write_side(true),
                                                              OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE));
  }
}

void Otf2Definitions::write_attributes_and_metrics() {
  const auto attribute = [&](Attribute ref, std::string_view name, std::string_view meaning, OTF2_Type type) {
    const OTF2_StringRef name_ref = text(name);
    archive_->check(OTF2_GlobalDefWriter_WriteAttribute(writer_, ref, name_ref, text(meaning), type));
  };
  attribute(call_site, "SOURCE_CODE_LOCATION", "Where the call stands", OTF2_TYPE_SOURCE_CODE_LOCATION);
  attribute(caller, "caller", "The function that made the call", OTF2_TYPE_STRING);
  attribute(bytes_sent, "bytes_sent", "Taken from the application's buffers", OTF2_TYPE_UINT64);
  attribute(bytes_received, "bytes_received", "Put into the application's buffers", OTF2_TYPE_UINT64);
  attribute(failed_polls, "failed_polls", "The polls that this one call stands for", OTF2_TYPE_UINT64);
  attribute(in_polls, "ns_in_polls", "The time inside those polls", OTF2_TYPE_UINT64);

  for (OTF2_MetricMemberRef ref = 0; ref < trace_.counters.size(); ++ref) {
    const Counter& counter = trace_.counters[ref];
    archive_->check(OTF2_GlobalDefWriter_WriteMetricMember(
        writer_, ref, text(counter.name), text(""), OTF2_METRIC_TYPE_USER,
        counter.is_monotonic ? OTF2_METRIC_ACCUMULATED_START : OTF2_METRIC_ABSOLUTE_POINT, OTF2_TYPE_DOUBLE,
        OTF2_BASE_DECIMAL, 0, text("")));
    archive_->check(OTF2_GlobalDefWriter_WriteMetricClass(writer_, ref, 1, &ref, OTF2_METRIC_ASYNCHRONOUS,
                                                          OTF2_RECORDER_KIND_CPU));
  }
}

}  // namespace taushim::trace
