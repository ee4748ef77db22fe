#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>

#include "core/job/codec.hpp"
#include "core/job/transport.hpp"

// Collectives over a binomial tree. A rank that fails passes on an empty message and still takes every
// step, so a failure gives "no value" everywhere above or below it and never a hang.
namespace taushim {

/// The result of `make`, or nothing.
template <class Make>
auto unless_it_throws(Make make) noexcept -> std::optional<decltype(make())> {
  try {
    return make();
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

namespace tree {

/// Calls `visit` for each child of this rank, nearest first.
template <class Visit>
void for_each_child(const Transport& peers, Visit visit) {
  const std::int64_t rank = peers.rank();
  for (std::int64_t step = 1; (rank & step) == 0 && rank + step < peers.size(); step *= 2)
    visit(static_cast<int>(rank + step));
}

inline int parent_of(int rank) { return rank & (rank - 1); }

template <class Value>
std::string encode_or_empty(const std::optional<Value>& value) noexcept {
  return unless_it_throws([&] { return encode_value(value.value()); }).value_or(std::string());
}

}  // namespace tree

/// Gives every rank the value of rank 0.
template <class Value>
std::optional<Value> broadcast(Transport& peers, std::optional<Value> value) noexcept {
  if (peers.size() == 1) return value;
  const std::string bytes =
      peers.rank() == 0 ? tree::encode_or_empty(value) : peers.receive(tree::parent_of(peers.rank()));
  tree::for_each_child(peers, [&](int child) { peers.send(child, bytes); });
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
class Alone final : public Transport {
 public:
  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return 1; }
  void send(int, std::string_view) noexcept override {}
  std::string receive(int) noexcept override { return {}; }
};

}  // namespace taushim
