#include "tools/analysis/trace/requests.hpp"

#include <algorithm>

namespace taushim::trace {
namespace {

bool has_wildcard(const Event& posted) { return posted.peer < 0 || posted.tag < 0; }

}  // namespace

void Requests::begin(const Event& event, std::uint64_t serial, std::size_t threads) {
  Request& request = entry_for(event, serial, threads);
  const bool posts = event.kind == Kind::receive_posted;
  (posts ? request.posted : request.started).emplace(event).request = serial;
  if (!posts) return;
  receives_[pattern_of(request)] = &request;
  if (has_wildcard(event)) ++with_wildcards_;
}

Request& Requests::entry_for(const Event& event, std::uint64_t serial, std::size_t threads) {
  // MPI_Isendrecv starts both halves of one request in one call.
  Request* const latest = find(event.request, event.at.location);
  if (latest != nullptr && event.kind == Kind::receive_posted && !latest->posted && latest->started &&
      latest->started->at == event.at) {
    return *latest;
  }
  // If more open requests have one handle than there are threads, the oldest was freed and will never end.
  const auto first = open_.lower_bound({event.request, 0});
  if (static_cast<std::size_t>(std::distance(first, open_.lower_bound({event.request, serial}))) >= threads) {
    on_abandoning(first->second);
    end(first->second);
  }
  return open_[{event.request, serial}] = {
             .id = event.request, .serial = serial, .location = event.at.location};
}

Requests::Pattern Requests::pattern_of(const Request& request) {
  return {request.posted->communicator, request.posted->peer, request.posted->tag, request.serial};
}

void Requests::unlist_receive(const Request& request) {
  if (request.posted && receives_.erase(pattern_of(request)) != 0 && has_wildcard(*request.posted))
    --with_wildcards_;
}

Request* Requests::find(std::uint64_t id, std::uint32_t location) {
  Request* found = nullptr;
  // Prefer the thread's own latest request with this id, or else the oldest of any thread.
  for (auto entry = open_.lower_bound({id, 0}); entry != open_.end() && entry->first.first == id; ++entry) {
    if (found == nullptr || entry->second.location == location) found = &entry->second;
  }
  return found;
}

void Requests::end(const Request& request) {
  unlist_receive(request);
  open_.erase({request.id, request.serial});
}

void Requests::abandon_all() {
  while (!open_.empty()) {
    on_abandoning(open_.begin()->second);
    end(open_.begin()->second);
  }
}

std::vector<Request*> Requests::rivals_of(const Event& receive, std::uint64_t serial) {
  std::vector<Request*> rivals;
  if (receives_.empty()) return rivals;
  for (const std::int32_t source : {receive.peer, kNoRank}) {
    for (const std::int32_t tag : {receive.tag, -1}) {
      const Pattern last{receive.communicator, source, tag, serial};
      for (auto entry = receives_.lower_bound({receive.communicator, source, tag, 0});
           entry != receives_.end() && entry->first < last; ++entry)
        rivals.push_back(entry->second);
      if (with_wildcards_ == 0) return rivals;
    }
  }
  std::sort(rivals.begin(), rivals.end(), [](auto* a, auto* b) { return a->serial < b->serial; });
  return rivals;
}

}  // namespace taushim::trace
