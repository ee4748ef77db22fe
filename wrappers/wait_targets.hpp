#pragma once

#include <array>

#include "core/format/records.hpp"
#include "wrappers/datatypes.hpp"

// What a call is about to wait for. MPI has not checked these arguments yet, so they are only copied.
namespace taushim {

constexpr format::WaitTarget kUnknownTarget{.what = format::WaitTarget::What::other};

/// Each ABI has its own numbers for the wildcards and MPI_PROC_NULL.
inline int stored_peer(int peer) {
  using format::WaitTarget;
  constexpr bool kIsAsStored = MPI_ANY_SOURCE == WaitTarget::kAny && MPI_PROC_NULL == WaitTarget::kNobody;
  if (kIsAsStored || peer >= 0) return peer;
  return peer == MPI_ANY_SOURCE ? WaitTarget::kAny : WaitTarget::kNobody;
}

inline int stored_tag(int tag) { return tag == MPI_ANY_TAG ? format::WaitTarget::kAny : tag; }

inline format::WaitTarget sending(int peer, int tag, MPI_Comm comm) {
  return {key_of(comm), stored_peer(peer), tag, format::WaitTarget::What::send, 0};
}

inline format::WaitTarget receiving(int peer, int tag, MPI_Comm comm) {
  return {key_of(comm), stored_peer(peer), stored_tag(tag), format::WaitTarget::What::receive, 0};
}

/// `object` is a communicator, a window or a file.
format::WaitTarget joining(auto object) {
  return {key_of(object), 0, 0, format::WaitTarget::What::collective, 0};
}

/// As `format::WaitTarget` stores it. MPI must not be asked about a type that may be invalid, so only the
/// sizes in the cache are known.
inline std::uint32_t stored_bytes(MPI_Count count, MPI_Datatype type) {
  const std::uint64_t size = type_cache::find(type);
  const std::uint64_t bytes = static_cast<std::uint32_t>(count) * size;
  const bool is_known =
      size != type_cache::kDerived && (static_cast<std::uint64_t>(count) | bytes) < INT32_MAX;
  return is_known ? static_cast<std::uint32_t>(bytes) + 1 : 0;
}

/// For a blocking collective. `root` is negative if it has none.
inline format::WaitTarget agreeing(MPI_Comm comm, int root, std::uint32_t sent = 0,
                                   std::uint32_t received = 0) {
  return {key_of(comm), static_cast<std::int32_t>(static_cast<std::uint32_t>(root) + 1),
          static_cast<std::int32_t>(sent), format::WaitTarget::What::collective, received};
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
