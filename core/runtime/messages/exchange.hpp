#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <exception>
#include <optional>
#include <string>

#include "core/base/guest.hpp"
#include "core/format/codec.hpp"
#include "core/format/record_bytes.hpp"
#include "core/runtime/messages/transport.hpp"

// Collectives over a binomial tree. A rank that fails passes on an empty message and still takes every
// step, so a failure gives "no value" everywhere above or below it and never a hang.
namespace taushim {

namespace tree {

/// Calls `visit` for each child of a rank, nearest first.
template <class Visit>
void for_each_child(std::int64_t rank, int size, Visit visit) {
  for (std::int64_t step = 1; (rank & step) == 0 && rank + step < size; step *= 2)
    visit(static_cast<int>(rank + step));
}

template <class Visit>
void for_each_child(const Transport& peers, Visit visit) {
  for_each_child(peers.rank(), peers.size(), visit);
}

inline int parent_of(int rank) { return rank & (rank - 1); }

template <class Value>
std::string encode_or_empty(const std::optional<Value>& value) noexcept {
  return unless_it_throws([&] { return encode_value(value.value()); }).value_or(std::string());
}

}  // namespace tree

/// Decodes a `Number`. Returns zero if `bytes` has the wrong size.
template <class Number>
Number number_in(std::string_view bytes) noexcept {
  Number number{};
  if (bytes.size() == sizeof number) std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

/// Gives every rank the bytes of rank 0.
inline std::string broadcast_bytes(Transport& peers, std::string bytes) noexcept {
  if (peers.rank() != 0) bytes = peers.receive(tree::parent_of(peers.rank()));
  tree::for_each_child(peers, [&](int child) { peers.send(child, bytes); });
  return bytes;
}

/// Gives rank 0 the bytes of all ranks, in their order, less any that were lost.
inline std::string gather_bytes(Transport& peers, std::string bytes) noexcept {
  tree::for_each_child(peers, [&](int child) {
    const std::string below = peers.receive(child);
    unless_it_throws([&] { return bytes.append(below).size(); });
  });
  if (peers.rank() != 0) peers.send(tree::parent_of(peers.rank()), bytes);
  return bytes;
}

/// Gives every rank the largest number.
inline std::uint64_t largest_of(Transport& peers, std::uint64_t number) noexcept {
  tree::for_each_child(
      peers, [&](int child) { number = std::max(number, number_in<std::uint64_t>(peers.receive(child))); });
  if (peers.rank() != 0) peers.send(tree::parent_of(peers.rank()), format::bytes_of(number));
  return number_in<std::uint64_t>(broadcast_bytes(peers, std::string(format::bytes_of(number))));
}

/// Gives rank 0 the other ranks' bytes one rank at a time, on request, so that its memory does not grow with
/// the job. The destructor releases any ranks that were never asked.
class SequentialGather {
 public:
  /// Every rank except rank 0 calls this.
  static void contribute(Transport& peers, std::string_view bytes) noexcept {
    if (!peers.receive(0).empty()) peers.send(0, bytes);
  }

  explicit SequentialGather(Transport& peers) : peers_(peers) {}
  SequentialGather(const SequentialGather&) = delete;
  SequentialGather& operator=(const SequentialGather&) = delete;
  ~SequentialGather() {
    while (next_ < peers_.size()) peers_.send(next_++, "");
  }

  /// The next rank's bytes, or nothing after the last rank.
  std::optional<std::string> next() noexcept {
    if (next_ == peers_.size()) return std::nullopt;
    peers_.send(next_, "?");
    return peers_.receive(next_++);
  }

 private:
  Transport& peers_;
  int next_ = 1;
};

/// Gives every rank the value of rank 0.
template <class Value>
std::optional<Value> broadcast(Transport& peers, std::optional<Value> value) noexcept {
  if (peers.size() == 1) return value;
  const std::string bytes =
      broadcast_bytes(peers, peers.rank() == 0 ? tree::encode_or_empty(value) : std::string());
  return unless_it_throws([&] { return decode_value<Value>(bytes); });
}

/// Gives rank 0 all values, folded by `merge(into, from)`; the other ranks get none.
template <class Value, class Merge>
std::optional<Value> reduce(Transport& peers, std::optional<Value> value, Merge merge) noexcept {
  tree::for_each_child(peers, [&](int child) {
    const std::string bytes = peers.receive(child);
    try {
      if (value) merge(*value, decode_value<Value>(bytes));
    } catch (const std::exception&) {
      value.reset();
    }
  });
  if (peers.rank() == 0) return value;
  peers.send(tree::parent_of(peers.rank()), tree::encode_or_empty(value));
  return std::nullopt;
}

/// A job of one, for a rank that must not communicate.
class SingleRankTransport final : public Transport {
 public:
  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return 1; }
  void send(int, std::string_view) noexcept override {}
  std::string receive(int) noexcept override { return {}; }
};

}  // namespace taushim
