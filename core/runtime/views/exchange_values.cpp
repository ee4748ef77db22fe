#include "core/runtime/views/exchange_values.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "core/runtime/messages/exchange.hpp"

namespace taushim::views {
namespace {

// A transport over the members, with their ranks rotated so that `root` is rank 0.
class Circle final : public Transport {
 public:
  Circle(Network& network, std::span<const int> members, int tag, int root)
      : network_(network),
        members_(members),
        tag_(tag),
        turn_(index_of(root)),
        rank_((index_of(network.control().rank()) - turn_ + size()) % size()) {}

  [[nodiscard]] int turn() const { return turn_; }
  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return static_cast<int>(members_.size()); }
  void send(int to, std::string_view bytes) noexcept override {
    network_.send_tagged(world_rank(to), tag_, bytes);
  }
  std::string receive(int from) noexcept override { return network_.receive_tagged(world_rank(from), tag_); }

 private:
  [[nodiscard]] int index_of(int member) const {
    return static_cast<int>(std::find(members_.begin(), members_.end(), member) - members_.begin());
  }
  [[nodiscard]] int world_rank(int rank) const {
    return members_[static_cast<std::size_t>((rank + turn_) % size())];
  }

  Network& network_;
  std::span<const int> members_;
  int tag_;
  int turn_;
  int rank_;
};

}  // namespace

std::vector<TimerValues> exchange_values(Network& network, std::span<const int> members, int tag,
                                         ViewPattern pattern, int sink, const TimerValues& own) {
  Circle circle(network, members, tag, pattern == ViewPattern::all_to_all ? members.front() : sink);
  std::string bytes(format::bytes_of(own));
  if (pattern != ViewPattern::one_to_all) bytes = gather_bytes(circle, std::move(bytes));
  if (pattern != ViewPattern::all_to_one) bytes = broadcast_bytes(circle, std::move(bytes));
  if (pattern == ViewPattern::all_to_one && circle.rank() != 0) return {};

  std::vector<TimerValues> values(pattern == ViewPattern::one_to_all ? 1 : members.size());
  if (bytes.size() != values.size() * sizeof own)
    throw std::runtime_error("another rank could not send its part");
  std::memcpy(values.data(), bytes.data(), bytes.size());
  if (pattern == ViewPattern::all_to_one)
    std::rotate(values.begin(), values.end() - circle.turn(), values.end());
  return values;
}

}  // namespace taushim::views
