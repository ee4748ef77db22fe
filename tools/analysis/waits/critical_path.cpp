#include "tools/analysis/waits/critical_path.hpp"

#include <algorithm>
#include <system_error>

#include "core/format/codec.hpp"

namespace taushim {
namespace {

constexpr std::uint64_t kStepsInBlock = 256;
constexpr unsigned kActivityBits = 33;

}  // namespace

void CriticalPath::extend(std::uint32_t location, std::uint32_t site, bool in_mpi,
                          trace::Nanoseconds length) {
  Thread& thread = threads_[location];
  if (thread.steps % kStepsInBlock == 0 && thread.steps != 0) put_aside(thread);
  ++thread.steps;
  put_value(thread.new_steps, 2 * std::uint64_t{site} + (in_mpi ? 1 : 0));
  put_value(thread.new_steps, length);
}

void CriticalPath::redirect(const PathPoint& point, const PathPoint& cause, trace::Nanoseconds length) {
  std::string& bytes = threads_[point.location].new_redirections;
  put_value(bytes, point.steps - 1);
  put_value(bytes, length);
  put_value(bytes, cause);
}

void CriticalPath::put_aside(Thread& thread) {
  const std::size_t begin = unwritten_.size();
  put_value(unwritten_, thread.last_block.offset);
  put_value(unwritten_, thread.last_block.size);
  put_value(unwritten_, thread.new_steps);
  unwritten_ += thread.new_redirections;
  thread.last_block = {written_ + begin, unwritten_.size() - begin};
  thread.new_steps.clear();
  thread.new_redirections.clear();
  if (unwritten_.size() >= std::size_t{1} << 16) write_blocks();
}

void CriticalPath::write_blocks() {
  try {
    if (failure_.empty()) spool_.append(unwritten_);
  } catch (const std::system_error& error) {
    failure_ = error.what();
  }
  written_ += unwritten_.size();
  unwritten_.clear();
}

// Rewinds the thread to its first `steps` steps. It reads earlier blocks as needed, and drops the
// redirections of later steps.
void CriticalPath::step_back_to(Thread& thread, std::uint64_t steps) {
  const auto drop_later_redirections = [&] {
    while (!thread.redirections.empty() && thread.redirections.front().step >= steps) {
      std::pop_heap(thread.redirections.begin(), thread.redirections.end());
      thread.redirections.pop_back();
    }
  };
  while (thread.steps - thread.block.size() >= steps) {
    thread.steps -= thread.block.size();
    thread.block.clear();
    std::string block(thread.last_block.size, '\0');
    spool_.read(thread.last_block.offset, block.data(), block.size());
    std::string_view rest = block;
    thread.last_block = {take_value<std::uint64_t>(rest), take_value<std::uint64_t>(rest)};
    std::string_view encoded_steps = format::take(rest, take_value<std::uint64_t>(rest));
    // If the chain skips this block's steps, we need only its redirections of earlier ones.
    if (const std::uint64_t first = (thread.steps - 1) / kStepsInBlock * kStepsInBlock; first >= steps) {
      thread.steps = first;
      encoded_steps = {};
    }
    while (!encoded_steps.empty())
      thread.block.push_back(
          {take_value<std::uint64_t>(encoded_steps), take_value<std::uint64_t>(encoded_steps)});
    while (!rest.empty()) {
      const Redirection next{take_value<std::uint64_t>(rest), take_value<std::uint64_t>(rest),
                             take_value<PathPoint>(rest)};
      if (next.step >= steps) continue;
      thread.redirections.push_back(next);
      std::push_heap(thread.redirections.begin(), thread.redirections.end());
    }
  }
  thread.block.resize(thread.block.size() - (thread.steps - steps));
  thread.steps = steps;
  drop_later_redirections();
}

// Follows the chain back along one thread. Returns its point on the next thread, or none at the chain's
// start.
PathPoint CriticalPath::follow_thread(const PathPoint& from) {
  Thread& thread = threads_[from.location];
  // No step is taken twice, so even a damaged journal cannot lead in a circle.
  for (std::uint64_t steps = std::min(from.steps, thread.steps); steps > thread.first_step; --steps) {
    step_back_to(thread, steps);
    const Step step = thread.block.back();
    thread.block.pop_back();
    --thread.steps;
    trace::Nanoseconds& length =
        lengths_[static_cast<std::uint64_t>(from.rank) << kActivityBits | step.activity];
    if (!thread.redirections.empty() && thread.redirections.front().step == thread.steps) {
      length += thread.redirections.front().length;
      return thread.redirections.front().cause;
    }
    length += step.length;
  }
  return {};
}

std::vector<CriticalStep> CriticalPath::follow(PathPoint end, const Roster& roster, Team& team) {
  for (Thread& thread : threads_) put_aside(thread);
  write_blocks();
  if (team.most(failure_.size()) != 0 || end.rank == kUnknownRank) return {};

  // One process at a time follows the chain and hands it on. The one that reaches its start tells all to
  // stop.
  const auto is_here = [&](const PathPoint& point) {
    return point.rank != kUnknownRank && roster.process_of(point.rank) == team.number();
  };
  for (PathPoint point = end; point.rank != kUnknownRank;) {
    if (!is_here(point)) {
      point = decode_value<PathPoint>(team.receive());
      continue;
    }
    while (is_here(point)) point = follow_thread(point);
    if (point.rank != kUnknownRank) team.send(roster.process_of(point.rank), encode_value(point));
    for (int other = 0; point.rank == kUnknownRank && other < team.size(); ++other) {
      if (other != team.number()) team.send(other, encode_value(point));
    }
  }

  std::vector<CriticalStep> steps;
  for (const auto& [key, length] : lengths_) {
    if (length == 0) continue;
    steps.push_back({static_cast<int>(key >> kActivityBits), static_cast<std::uint32_t>(key / 2),
                     key % 2 != 0, static_cast<double>(length) / 1e9});
  }
  return steps;
}

}  // namespace taushim
