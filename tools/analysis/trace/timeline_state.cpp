#include "tools/analysis/trace/timeline_state.hpp"

namespace taushim::trace {

void foresee(RankState& rank, const std::vector<Request*>& wanted) {
  using Fate = Request::Fate;
  auto unknown = wanted.begin();
  const auto all_known = [&] {
    unknown = std::find_if(unknown, wanted.end(), [](auto* each) { return each->fate == Fate::unknown; });
    return unknown == wanted.end();
  };
  if (all_known()) return;
  look_ahead(rank, [&](const Event& event) {
    Request* const request = request_of(rank, event);
    if (request == nullptr || request->fate != Fate::unknown || !request->posted) return false;
    const bool ends = event.kind == Kind::receive || event.kind == Kind::cancelled;
    if (!ends && rank.threads.size() > 1) return false;
    // If the event does not end the request, its handle was freed and reused. Then only the posting is known.
    const Event& outcome = ends ? event : *request->posted;
    request->fate = event.kind == Kind::cancelled ? Fate::nothing : Fate::receives;
    request->source = outcome.peer;
    request->tag = outcome.tag;
    return all_known();
  });
  for (; !all_known(); (*unknown)->fate = Fate::receives) {
    (*unknown)->source = (*unknown)->posted->peer;
    (*unknown)->tag = (*unknown)->posted->tag;
  }
}

}  // namespace taushim::trace
