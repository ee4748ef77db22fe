#include "tools/analysis/waits/roster.hpp"

#include "core/base/numbering.hpp"
#include "core/format/codec.hpp"

namespace taushim {
namespace {

struct RosterPart {
  /// For each process.
  std::vector<std::vector<int>> ranks;
  std::vector<CallSite> sites;
};
TAUSHIM_FIELDS(RosterPart, ranks, sites)

}  // namespace

std::vector<CallSite> mpi_sites_of(const trace::Trace& trace) {
  Numbering<CallSite> distinct;
  for (const trace::Site& site : trace.sites) {
    if (site.is_mpi) distinct.id_of({site.name, site.place});
  }
  std::vector<CallSite> sites;
  distinct.append_to(sites);
  return sites;
}

Roster::Roster(const trace::Trace& share, Team& team) {
  RosterPart own{{{}}, mpi_sites_of(share)};
  for (const auto& [rank, process] : share.processes) own.ranks.front().push_back(rank);
  RosterPart all;
  Numbering<CallSite> sites;
  for (const std::string& bytes : team.gather(encode_value(own))) {
    auto part = decode_value<RosterPart>(bytes);
    all.ranks.push_back(std::move(part.ranks.front()));
    for (const CallSite& site : part.sites) sites.id_of(site);
  }
  sites.append_to(all.sites);
  all = decode_value<RosterPart>(team.broadcast(encode_value(all)));

  sites_ = std::move(all.sites);
  for (int process = 0; const std::vector<int>& ranks : all.ranks) {
    for (const int rank : ranks) {
      ranks_.push_back(rank);
      processes_.resize(static_cast<std::size_t>(rank), -1);
      processes_.push_back(process);
    }
    ++process;
  }
}

}  // namespace taushim
