#include "core/tau/names.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "core/base/text.hpp"
#include "core/symbols/place.hpp"

namespace taushim::tau {
namespace {

bool remove_prefix(std::string_view& text, std::string_view prefix) {
  const bool has_it = text.starts_with(prefix);
  if (has_it) text.remove_prefix(prefix.size());
  return has_it;
}

// ParaProf takes any name with this arrow for a call path, C++'s operator<=> too.
std::string without_arrows(std::string_view name) { return replace_all(safe_name(name), "=>", "= >"); }

struct Spelling {
  std::string_view function;
  std::string_view blocking;
  std::string_view nonblocking;
};

constexpr std::array<Spelling, 21> kCollectives = {{
    {"BCAST", "broadcast", "ibroadcast"},
    {"REDUCE", "reduce", "ireduce"},
    {"ALLREDUCE", "all-reduce", "iall-reduce"},
    {"SCAN", "scan", "iscan"},
    {"EXSCAN", "exscan", "iexscan"},
    {"GATHER", "gather", "igather"},
    {"GATHERV", "gatherv", "igatherv"},
    {"SCATTER", "scatter", "iscatter"},
    {"SCATTERV", "scatterv", "iscatterv"},
    {"ALLGATHER", "all-gather", "iall-gather"},
    {"ALLGATHERV", "all-gather", "iall-gatherv"},
    {"ALLTOALL", "all-to-all", "iall-to-all"},
    {"ALLTOALLV", "all-to-all", "iall-to-allv"},
    {"ALLTOALLW", "all-to-all", "iall-to-allw"},
    {"REDUCE_SCATTER", "reduce-scatter", "ireduce-scatter"},
    {"REDUCE_SCATTER_BLOCK", "reduce-scatter-block", "ireduce-scatter-block"},
    {"NEIGHBOR_ALLGATHER", "neighbor-all-gather", "ineighbor-all-gather"},
    {"NEIGHBOR_ALLGATHERV", "neighbor-all-gatherv", "ineighbor-all-gatherv"},
    {"NEIGHBOR_ALLTOALL", "neighbor-all-to-all", "ineighbor-all-to-all"},
    {"NEIGHBOR_ALLTOALLV", "neighbor-all-to-allv", "ineighbor-all-to-allv"},
    {"NEIGHBOR_ALLTOALLW", "neighbor-all-to-allw", "ineighbor-all-to-allw"},
}};

}  // namespace

std::string timer_name(const SiteData& site) {
  return without_arrows(site.timer) + (site.is_mpi ? "()  " : "");
}

std::string sample_name(const CodeAddress& address, const SymbolTable& symbols) {
  const Place place = place_of(address, symbols);
  if (place.caller == place.address) return without_arrows("[SAMPLE] UNRESOLVED " + address.module);
  return without_arrows(fmt::format("[SAMPLE] {} [{{{}}} {{{}}}]", place.caller,
                                    place.line == 0 ? address.module : place.file, place.line));
}

std::string call_site_name(const SiteData& site, const SymbolTable& symbols) {
  std::string name = fmt::format("[CALLSITE] {}{}", site.timer, site.is_mpi ? "()" : "");
  for (const CodeAddress& frame : site.frames) {
    const Place place = place_of(frame, symbols);
    if (place.caller == place.address) {
      name += fmt::format(" [@] [{}] UNRESOLVED ADDR {:#x}", frame.module, frame.offset);
    } else {
      name += fmt::format(" [@] [{}] [{{{}}} {{{}}}]", place.caller,
                          place.line == 0 ? place.address : place.file, place.line);
    }
  }
  return without_arrows(name);
}

std::optional<std::string> collective_event_name(std::string_view function) {
  const std::string upper = upper_case(function);
  std::string_view base = upper;
  if (!remove_prefix(base, "MPI_")) return std::nullopt;
  if (base.ends_with("_C")) base.remove_suffix(2);
  const bool nonblocking = remove_prefix(base, "I");
  for (const Spelling& known : kCollectives) {
    if (known.function == base)
      return fmt::format("Message size for {}", nonblocking ? known.nonblocking : known.blocking);
  }
  return std::nullopt;
}

std::string safe_name(std::string_view text) {
  // Escapes can make text four times as long, and TAU's readers take lines under 64 KiB.
  constexpr std::size_t kLongest = 12000;
  return replace_all(printable(text.substr(0, kLongest)), "\"", "'") + (text.size() > kLongest ? "..." : "");
}

}  // namespace taushim::tau
