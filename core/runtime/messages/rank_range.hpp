#pragma once

#include <algorithm>
#include <array>

#include "core/runtime/messages/exchange.hpp"

// Collectives for the end of a large job, whose files several ranks write at once.
namespace taushim {

/// Splits the job into ranges of `length` consecutive ranks, and is a transport within the caller's range.
class RankRange final : public Transport {
 public:
  RankRange(Transport& job, int length)
      : job_(job), first_(job.rank() / length * length), size_(std::min(length, job.size() - first_)) {}

  [[nodiscard]] int rank() const override { return job_.rank() - first_; }
  [[nodiscard]] int size() const override { return size_; }
  void send(int to, std::string_view bytes) noexcept override { job_.send(first_ + to, bytes); }
  std::string receive(int from) noexcept override { return job_.receive(first_ + from); }

  /// The range's first and last rank, as ranks of the job.
  [[nodiscard]] int first() const { return first_; }
  [[nodiscard]] int last() const { return first_ + size_ - 1; }
  [[nodiscard]] bool is_whole_job() const { return size_ == job_.size(); }

 private:
  Transport& job_;
  int first_;
  int size_;
};

/// Tells every rank whether `holds` is true on all ranks. A lost message counts as false.
inline bool holds_for_all(Transport& peers, bool holds) noexcept {
  tree::for_each_child(peers, [&](int child) { holds &= !peers.receive(child).empty(); });
  if (peers.rank() != 0) peers.send(tree::parent_of(peers.rank()), holds ? "!" : "");
  return !broadcast_bytes(peers, holds ? "!" : "").empty();
}

struct RunningSum {
  /// The sum over all lower ranks.
  std::uint64_t before = 0;
  /// The sum over all ranks. Valid only on rank 0.
  std::uint64_t total = 0;
};

inline RunningSum running_sum(Transport& peers, std::uint64_t number) noexcept {
  // A child and those below it are consecutive ranks, and children come in rising order.
  std::array<std::uint64_t, 32> before_child{};
  std::size_t children = 0;
  RunningSum sum{.total = number};
  tree::for_each_child(peers, [&](int child) {
    before_child[children++] = sum.total;
    sum.total += number_in<std::uint64_t>(peers.receive(child));
  });
  if (peers.rank() != 0) {
    peers.send(tree::parent_of(peers.rank()), format::bytes_of(sum.total));
    sum.before = number_in<std::uint64_t>(peers.receive(tree::parent_of(peers.rank())));
  }
  children = 0;
  tree::for_each_child(
      peers, [&](int child) { peers.send(child, format::bytes_of(sum.before + before_child[children++])); });
  return sum;
}

}  // namespace taushim
