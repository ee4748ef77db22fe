#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace taushim::status {

/// A wait-for graph. A node can proceed once any, or all, of the nodes that it waits for have proceeded.
class WaitGraph {
 public:
  using Node = std::size_t;
  enum class Condition : std::uint8_t { nothing, any, all, never };

  Node add(Condition condition);
  void set_condition(Node node, Condition condition) { nodes_[node].condition = condition; }
  void link(Node waiter, Node awaited);
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }

  /// Which nodes can never proceed.
  [[nodiscard]] std::vector<bool> stuck() const;

  /// The sets of stuck nodes that wait for each other and for no other stuck node, each in order.
  [[nodiscard]] std::vector<std::vector<Node>> knots(const std::vector<bool>& stuck) const;

  /// The shortest path inside a knot from `start` to a goal, without `start`. The knot must contain a goal.
  [[nodiscard]] std::vector<Node> way(const std::vector<Node>& knot, Node start,
                                      const std::function<bool(Node)>& is_goal) const;

 private:
  struct Entry {
    Condition condition;
    std::vector<Node> awaited;
    std::vector<Node> waiters;
  };

  [[nodiscard]] std::vector<Node> finishing_order_of_waiters(const std::vector<bool>& stuck) const;

  std::vector<Entry> nodes_;
};

}  // namespace taushim::status
