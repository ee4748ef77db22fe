#include "tools/analysis/status/wait_graph.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace taushim::status {

WaitGraph::Node WaitGraph::add(Condition condition) {
  nodes_.push_back({.condition = condition});
  return nodes_.size() - 1;
}

void WaitGraph::link(Node waiter, Node awaited) {
  nodes_[waiter].awaited.push_back(awaited);
  nodes_[awaited].waiters.push_back(waiter);
}

std::vector<bool> WaitGraph::stuck() const {
  std::vector<std::size_t> lacking(size());
  std::vector<Node> freed;
  for (Node node = 0; node < size(); ++node) {
    const Entry& entry = nodes_[node];
    if (entry.condition == Condition::never) {
      lacking[node] = SIZE_MAX;
    } else if (entry.condition == Condition::nothing || entry.awaited.empty()) {
      freed.push_back(node);
    } else {
      lacking[node] = entry.condition == Condition::any ? 1 : entry.awaited.size();
    }
  }
  for (std::size_t next = 0; next < freed.size(); ++next) {
    for (const Node waiter : nodes_[freed[next]].waiters) {
      if (lacking[waiter] != 0 && --lacking[waiter] == 0) freed.push_back(waiter);
    }
  }
  return {lacking.begin(), lacking.end()};
}

// Without recursion, since a chain may be as long as the job is large.
std::vector<WaitGraph::Node> WaitGraph::finishing_order_of_waiters(const std::vector<bool>& stuck) const {
  std::vector<bool> unseen = stuck;
  std::vector<Node> order;
  std::vector<std::pair<Node, std::size_t>> path;
  const auto visit = [&](Node node) {
    if (unseen[node]) path.emplace_back(node, 0);
    unseen[node] = false;
  };
  for (Node start = 0; start < size(); ++start) {
    for (visit(start); !path.empty();) {
      auto& [node, next] = path.back();
      if (next < nodes_[node].waiters.size()) {
        visit(nodes_[node].waiters[next++]);
      } else {
        order.push_back(node);
        path.pop_back();
      }
    }
  }
  return order;
}

// Kosaraju's strongly connected components, of which those with no way out are kept.
std::vector<std::vector<WaitGraph::Node>> WaitGraph::knots(const std::vector<bool>& stuck) const {
  constexpr Node kNone = SIZE_MAX;
  std::vector<Node> leader(size(), kNone);
  std::vector<std::vector<Node>> found;
  std::vector<Node> order = finishing_order_of_waiters(stuck);
  std::reverse(order.begin(), order.end());
  for (const Node start : order) {
    if (leader[start] != kNone) continue;
    leader[start] = start;
    std::vector<Node> component = {start};
    bool loops = false, leads_out = false;
    for (std::size_t next = 0; next < component.size(); ++next) {
      for (const Node awaited : nodes_[component[next]].awaited) {
        if (!stuck[awaited]) continue;
        if (leader[awaited] == kNone) leader[component.emplace_back(awaited)] = start;
        (leader[awaited] == start ? loops : leads_out) = true;
      }
    }
    std::sort(component.begin(), component.end());
    if (loops && !leads_out) found.push_back(std::move(component));
  }
  std::sort(found.begin(), found.end());
  return found;
}

std::vector<WaitGraph::Node> WaitGraph::way(const std::vector<Node>& knot, Node start,
                                            const std::function<bool(Node)>& is_goal) const {
  std::map<Node, Node> reached_from = {{start, start}};
  std::vector<Node> queue = {start};
  std::size_t next = 0;
  for (; !is_goal(queue.at(next)); ++next) {
    const Node node = queue[next];
    for (const Node awaited : nodes_[node].awaited) {
      if (std::binary_search(knot.begin(), knot.end(), awaited) && reached_from.emplace(awaited, node).second)
        queue.push_back(awaited);
    }
  }
  std::vector<Node> steps;
  for (Node node = queue[next]; node != start; node = reached_from[node]) steps.push_back(node);
  std::reverse(steps.begin(), steps.end());
  return steps;
}

}  // namespace taushim::status
