#pragma once

#include <array>

#include "core/data/format.hpp"
#include "wrappers/library.hpp"

// What a call is about to wait for. MPI has not checked these arguments yet, so they are only copied.
namespace taushim {

constexpr format::Need kUnknownNeed{.what = format::Need::What::other};

/// The two ABIs number the wildcard and MPI_PROC_NULL the opposite way round.
inline int peer_of_need(int peer) {
  constexpr int kOpposites = format::Need::kAny + format::Need::kNobody;
  return MPI_ANY_SOURCE == format::Need::kAny || peer >= 0 ? peer : kOpposites - peer;
}

inline format::Need sending(int peer, int tag, MPI_Comm comm) {
  return {key_of(comm), peer_of_need(peer), tag, format::Need::What::send, 0};
}

inline format::Need receiving(int peer, int tag, MPI_Comm comm) {
  static_assert(MPI_ANY_TAG == format::Need::kAny);
  return {key_of(comm), peer_of_need(peer), tag, format::Need::What::receive, 0};
}

inline format::Need joining(MPI_Comm comm) { return {key_of(comm), 0, 0, format::Need::What::collective, 0}; }

template <std::size_t Count>
class Needs {
 public:
  explicit Needs(const auto&... each) : needs_{each...} {}

  [[nodiscard]] const format::Need& last() const { return needs_.back(); }

  [[gnu::always_inline]] void write_to(format::Waiting& waiting) const {
    waiting.count = Count;
    for (std::size_t i = 0; i < Count; ++i) waiting.needs[i] = needs_[i];
  }

 private:
  std::array<format::Need, Count> needs_;
};

template <class... Each>
Needs(const Each&...) -> Needs<sizeof...(Each)>;

}  // namespace taushim
