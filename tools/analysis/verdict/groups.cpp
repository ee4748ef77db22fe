#include "tools/analysis/verdict/groups.hpp"

#include <fmt/format.h>

#include <boost/pending/disjoint_sets.hpp>

#include "tools/analysis/verdict/thresholds.hpp"

namespace taushim {
namespace {

using RankSets = boost::disjoint_sets_with_storage<>;

// Joins the ranks of a program that spend their time on the same path to an MPI call.
RankSets ranks_by_code(const JobSummary& job) {
  const std::uint32_t finalize = key_of_path("MPI_Finalize", {});
  RankSets sets(job.facts.size());
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::size_t> first_on_path;
  std::map<std::uint32_t, std::size_t> first_with_path;
  std::vector<std::size_t> without_path;
  for (std::size_t i = 0; i < job.facts.size(); ++i) {
    const RankFacts& rank = job.facts[i];
    bool has_path = false;
    for (const RankFacts::Call& call : rank.calls) {
      if (call.with_stretch() == 0 || call.path == finalize) continue;
      // A flat profile may have no path with such a share, so the costliest always counts.
      if (has_path && call.with_stretch() < thresholds::kSharedPathShare * rank.seconds &&
          call.calls < thresholds::kStepCalls)
        continue;
      has_path = true;
      sets.union_set(first_on_path.try_emplace({rank.program, call.path}, i).first->second, i);
    }
    if (has_path) first_with_path.try_emplace(rank.program, i);
    if (!has_path) without_path.push_back(i);
  }
  for (const std::size_t i : without_path)
    sets.union_set(first_with_path.try_emplace(job.facts[i].program, i).first->second, i);
  return sets;
}

}  // namespace

Groups Groups::of(const JobSummary& job) {
  RankSets by_code = ranks_by_code(job);
  // Members of an ensemble keep to their own communicators. One of a single rank says nothing, as with
  // MPI_COMM_SELF, and neither does one that only some of the ranks favour.
  std::map<std::uint32_t, int> sizes;
  for (const RankFacts& rank : job.facts) ++sizes[rank.communicator];
  std::set<std::size_t> undivided;
  for (std::size_t i = 0; i < job.facts.size(); ++i) {
    if (job.facts[i].communicator == 0 || sizes[job.facts[i].communicator] == 1)
      undivided.insert(by_code.find_set(i));
  }

  Groups groups;
  std::map<std::pair<std::size_t, std::uint32_t>, std::size_t> ids;
  for (std::size_t i = 0; i < job.facts.size(); ++i) {
    const std::size_t code = by_code.find_set(i);
    const auto [id, is_new] =
        ids.try_emplace({code, undivided.contains(code) ? 0 : job.facts[i].communicator}, groups.all.size());
    if (is_new) groups.all.push_back({{}, job.texts.at(job.facts[i].program)});
    groups.all[id->second].members.push_back(i);
    groups.of_rank.push_back(id->second);
  }
  std::map<std::string, int> namesakes, numbers;
  for (const Group& group : groups.all) ++namesakes[group.name];
  for (Group& group : groups.all) {
    const std::string program = group.name.empty() ? "the program" : group.name;
    group.name =
        namesakes[group.name] == 1 ? program : fmt::format("part {} of {}", ++numbers[group.name], program);
  }
  return groups;
}

std::vector<int> rank_numbers(const JobSummary& job, const std::vector<std::size_t>& indices) {
  std::vector<int> numbers;
  numbers.reserve(indices.size());
  for (const std::size_t i : indices) numbers.push_back(job.facts[i].rank);
  return numbers;
}

}  // namespace taushim
