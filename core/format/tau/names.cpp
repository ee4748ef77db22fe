#include "core/format/tau/names.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "core/base/text.hpp"
#include "core/format/place.hpp"

namespace taushim::tau {
namespace {

// ParaProf takes any name that contains "=>" for a call path, even C++'s operator<=>.
std::string without_arrows(std::string_view name) { return replace_all(safe_name(name), "=>", "= >"); }

struct Spelling {
  CallOperation operation;
  std::string_view blocking;
  std::string_view nonblocking;
};

constexpr std::array<Spelling, 21> kCollectives = {{
    {CallOperation::bcast, "broadcast", "ibroadcast"},
    {CallOperation::reduce, "reduce", "ireduce"},
    {CallOperation::allreduce, "all-reduce", "iall-reduce"},
    {CallOperation::scan, "scan", "iscan"},
    {CallOperation::exscan, "exscan", "iexscan"},
    {CallOperation::gather, "gather", "igather"},
    {CallOperation::gatherv, "gatherv", "igatherv"},
    {CallOperation::scatter, "scatter", "iscatter"},
    {CallOperation::scatterv, "scatterv", "iscatterv"},
    {CallOperation::allgather, "all-gather", "iall-gather"},
    {CallOperation::allgatherv, "all-gather", "iall-gatherv"},
    {CallOperation::alltoall, "all-to-all", "iall-to-all"},
    {CallOperation::alltoallv, "all-to-all", "iall-to-allv"},
    {CallOperation::alltoallw, "all-to-all", "iall-to-allw"},
    {CallOperation::reduce_scatter, "reduce-scatter", "ireduce-scatter"},
    {CallOperation::reduce_scatter_block, "reduce-scatter-block", "ireduce-scatter-block"},
    {CallOperation::neighbor_allgather, "neighbor-all-gather", "ineighbor-all-gather"},
    {CallOperation::neighbor_allgatherv, "neighbor-all-gatherv", "ineighbor-all-gatherv"},
    {CallOperation::neighbor_alltoall, "neighbor-all-to-all", "ineighbor-all-to-all"},
    {CallOperation::neighbor_alltoallv, "neighbor-all-to-allv", "ineighbor-all-to-allv"},
    {CallOperation::neighbor_alltoallw, "neighbor-all-to-allw", "ineighbor-all-to-allw"},
}};

}  // namespace

std::string timer_name(const SiteData& site) {
  return without_arrows(site.timer) + (site.is_mpi ? "()  " : "");
}

std::string sample_name(const Frame& address, const SymbolTable& symbols) {
  const Place place = place_of(address, symbols);
  if (place.caller == place.address) return without_arrows("[SAMPLE] UNRESOLVED " + address.module);
  return without_arrows(fmt::format("[SAMPLE] {} [{{{}}} {{{}}}]", place.caller,
                                    place.line == 0 ? address.module : place.file, place.line));
}

std::string call_site_name(const SiteData& site, const SymbolTable& symbols) {
  std::string name = fmt::format("[CALLSITE] {}{}", site.timer, site.is_mpi ? "()" : "");
  for (const Frame& frame : site.frames) {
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
  const CallKind kind = kind_of_call(function);
  for (const Spelling& known : kCollectives) {
    if (known.operation == kind.operation && kind.mode != CallMode::prepares)
      return fmt::format("Message size for {}",
                         kind.mode == CallMode::starts ? known.nonblocking : known.blocking);
  }
  return std::nullopt;
}

std::string safe_name(std::string_view text) {
  // Escapes can make text four times as long, and TAU's readers take lines under 64 KiB.
  constexpr std::size_t kLongest = 12000;
  return replace_all(printable(text.substr(0, kLongest)), "\"", "'") + (text.size() > kLongest ? "..." : "");
}

}  // namespace taushim::tau
