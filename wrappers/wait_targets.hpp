#pragma once

#include <array>

#include "core/format/records.hpp"
#include "wrappers/library.hpp"

// What a call is about to wait for. MPI has not checked these arguments yet, so they are only copied.
namespace taushim {

constexpr format::WaitTarget kUnknownTarget{.what = format::WaitTarget::What::other};

/// The two ABIs number the wildcard and MPI_PROC_NULL the opposite way round.
inline int stored_peer(int peer) {
  constexpr int kOpposites = format::WaitTarget::kAny + format::WaitTarget::kNobody;
  return MPI_ANY_SOURCE == format::WaitTarget::kAny || peer >= 0 ? peer : kOpposites - peer;
}

inline format::WaitTarget sending(int peer, int tag, MPI_Comm comm) {
  return {key_of(comm), stored_peer(peer), tag, format::WaitTarget::What::send, 0};
}

inline format::WaitTarget receiving(int peer, int tag, MPI_Comm comm) {
  static_assert(MPI_ANY_TAG == format::WaitTarget::kAny);
  return {key_of(comm), stored_peer(peer), tag, format::WaitTarget::What::receive, 0};
}

inline format::WaitTarget joining(MPI_Comm comm) {
  return {key_of(comm), 0, 0, format::WaitTarget::What::collective, 0};
}

template <std::size_t Count>
class WaitTargets {
 public:
  explicit WaitTargets(const auto&... each) : targets_{each...} {}

  [[nodiscard]] const format::WaitTarget& last() const { return targets_.back(); }

  [[gnu::always_inline]] void write_to(format::Waiting& waiting) const {
    waiting.count = Count;
    for (std::size_t i = 0; i < Count; ++i) waiting.targets[i] = targets_[i];
  }

 private:
  std::array<format::WaitTarget, Count> targets_;
};

template <class... Each>
WaitTargets(const Each&...) -> WaitTargets<sizeof...(Each)>;

}  // namespace taushim
