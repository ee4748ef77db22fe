#include "core/runtime/job/end/job_symbols.hpp"

#include "core/format/place.hpp"
#include "core/runtime/helpers/name_finder.hpp"
#include "core/runtime/messages/exchange.hpp"

namespace taushim {
namespace {

struct WantedNames {
  std::set<Frame> sites;
  /// The frames of sites, callers and samples. The last two are limited, because every rank must hold all the
  /// names. The tools look up any that are left out.
  std::set<Frame> all;

  void merge(WantedNames& other) {
    constexpr std::size_t kMostFrames = 16384;
    all.insert(other.sites.begin(), other.sites.end());
    sites.merge(other.sites);
    if (all.size() < kMostFrames) all.merge(other.all);
  }
};
TAUSHIM_FIELDS(WantedNames, sites, all)

// Adds an empty entry for each address in `asked` that has no name, although this rank has loaded its file.
// No other node's copy of that file would have a name either, so no rank needs to look again.
SymbolTable with_own_files_settled(JobEnd& job, SymbolTable found, const std::set<Frame>& asked) {
  std::set<std::pair<std::string, std::string>> loaded;
  for (const Frame& own : job.data.frames()) loaded.emplace(own.module, own.build_id);
  for (const Frame& address : asked) {
    if (found.contains(address) || !loaded.contains({address.module, address.build_id})) continue;
    found.try_emplace(address);
    if (address.module.starts_with('/'))
      job.data.notes.emplace(note_on_changed_file(address.module), NoteKind::remark);
  }
  return found;
}

}  // namespace

void resolve_job_symbols(JobEnd& job) noexcept {
  constexpr std::string_view kNoNames = "names of sites are left to `taushim report`";
  NameFinder finder(job.settings.symbol_timeout);
  const auto wanted = reduce(job.peers, unless_it_throws([&] {
                               return WantedNames{job.data.frames_of_sites(), job.data.frames()};
                             }),
                             [](WantedNames& into, WantedNames from) { into.merge(from); });
  std::optional<SymbolTable> resolved;
  if (job.is_root() && job.settings.symbol_timeout.count() != 0) {
    resolved = job.notices.attempt(kNoNames, [&] {
      if (!wanted) throw std::runtime_error("a rank could not send its addresses");
      if (auto all = finder.find_in_half_the_time(wanted->all))
        return with_own_files_settled(job, std::move(*all), wanted->all);
      SymbolTable of_sites = finder.find(wanted->sites);
      job.notices.add(
          "names of callers and samples are left to `taushim report`: finding them takes longer than "
          "TAUSHIM_SYMBOL_TIMEOUT");
      return with_own_files_settled(job, std::move(of_sites), wanted->sites);
    });
  }
  resolved = broadcast(job.peers, std::move(resolved));
  if (!resolved) return;
  job.symbols = std::move(*resolved);
  job.notices.attempt(kNoNames, [&] {
    // The remaining addresses are in files that rank 0 could not read, so this rank looks them up itself.
    std::set<Frame> missing = job.data.frames_of_sites();
    std::erase_if(missing, [&](const Frame& address) { return job.symbols.contains(address); });
    job.data.symbols = with_own_files_settled(job, finder.find(missing), missing);
    job.symbols.insert(job.data.symbols.begin(), job.data.symbols.end());
    if (job.is_root()) job.data.symbols = job.symbols;
  });
}

}  // namespace taushim
