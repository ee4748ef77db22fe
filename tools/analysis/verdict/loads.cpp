#include "tools/analysis/verdict/loads.hpp"

#include <algorithm>
#include <numeric>

#include "tools/analysis/verdict/thresholds.hpp"

namespace taushim {
namespace {

const RankFacts::Call* call_on(const RankFacts& rank, std::uint32_t path) {
  const auto* const found = std::ranges::find(rank.calls, path, &RankFacts::Call::path);
  return found == rank.calls.end() ? nullptr : found;
}

}  // namespace

double sum_of(const ByRank& seconds) { return std::accumulate(seconds.begin(), seconds.end(), 0.0); }

std::size_t index_of_most(const ByRank& seconds) {
  return static_cast<std::size_t>(std::ranges::max_element(seconds) - seconds.begin());
}

Loads::Loads(const JobSummary& job, const Groups& groups, const WaitTable& waits) : groups_(groups) {
  is_inferred_ =
      std::ranges::none_of(job.facts, [](const RankFacts& rank) { return rank.calls[0].stretch >= 0; });
  choose_stretches(job, waits);
  if (is_inferred_) infer_from_waiting(job, waits);
  // Stretches include brief calls, so they may add up to more than the time outside MPI.
  Stretch rest{.seconds = ByRank(job.facts.size())};
  for (std::size_t i = 0; i < job.facts.size(); ++i) {
    const double outside = std::max(0.0, job.facts[i].outside_mpi());
    double sum = 0;
    for (const Stretch& stretch : stretches_) sum += stretch.seconds[i];
    for (Stretch& stretch : stretches_) stretch.seconds[i] *= sum > outside ? outside / sum : 1;
    rest.seconds[i] = std::max(0.0, outside - sum);
  }
  stretches_.push_back(std::move(rest));
}

// If some ranks take much longer to reach the call, the others must wait in it. Where they do not, they did
// the same work on the way to another call, as when a rank skips an empty message.
bool Loads::holds_ranks_together(const JobSummary& job, const Stretch& stretch) const {
  double lag = 0, in_call = 0;
  for (const Group& group : groups_.all) {
    double longest = 0;
    for (const std::size_t i : group.members) longest = std::max(longest, stretch.seconds[i]);
    for (const std::size_t i : group.members) {
      if (thresholds::kBeyondSpeedRatio * stretch.seconds[i] >= longest) continue;
      const RankFacts::Call* const call = call_on(job.facts[i], stretch.path);
      lag += longest - stretch.seconds[i];
      in_call += call != nullptr ? std::min<double>(call->seconds, longest - stretch.seconds[i]) : 0;
    }
  }
  return in_call >= lag / 2;
}

// Fills in the paths that most ranks of a group have. If stretches are inferred, it gives each rank's time in
// the calls instead.
void Loads::choose_stretches(const JobSummary& job, const WaitTable& waits) {
  struct Use {
    std::uint32_t site = 0;
    double ranks = 0;
    double calls = 0;
    double seconds = 0;
  };
  const auto seconds_of = [&](const RankFacts::Call& call) {
    return is_inferred_ ? call.seconds : call.stretch;
  };
  const std::uint32_t finalize = key_of_path("MPI_Finalize", {});
  std::map<std::uint32_t, std::map<std::size_t, Use>> uses;
  for (std::size_t i = 0; i < job.facts.size(); ++i) {
    for (const RankFacts::Call& call : job.facts[i].calls) {
      if (call.with_stretch() == 0 || std::isnan(seconds_of(call))) continue;
      Use& use = uses[call.path][groups_.of_rank[i]];
      use = {call.site, use.ranks + 1, use.calls + call.calls, use.seconds + seconds_of(call)};
    }
  }
  std::vector<std::pair<double, std::uint32_t>> order;
  for (auto& [path, by_group] : uses) {
    std::erase_if(by_group, [&, is_common = path == finalize](const auto& entry) {
      return !is_common &&
             entry.second.ranks <
                 thresholds::kMostRanks * static_cast<double>(groups_.all[entry.first].members.size());
    });
    double seconds = 0;
    for (const auto& [group, use] : by_group) seconds += use.seconds;
    if (seconds > 0) order.emplace_back(seconds, path);
  }
  std::ranges::sort(order, std::greater());
  order.resize(std::min(order.size(), thresholds::kMostStretches));

  for (const auto& [unused, path] : order) {
    const Use& first = uses[path].begin()->second;
    Stretch stretch{first.site, path, first.calls <= thresholds::kOneOffCalls * first.ranks,
                    ByRank(job.facts.size())};
    for (const auto& [group, use] : uses[path]) {
      for (const std::size_t i : groups_.all[group].members) {
        const RankFacts::Call* const call = call_on(job.facts[i], path);
        // What is missing from a rank's list takes no longer than the last entry.
        stretch.seconds[i] = call != nullptr ? std::fmax(seconds_of(*call), 0.0F)
                                             : std::min<double>(use.seconds / use.ranks,
                                                                job.facts[i].calls.back().with_stretch());
      }
    }
    const auto row = std::ranges::find(waits.sites, stretch.site, &SiteWaits::key);
    const bool is_meeting = row != waits.sites.end() && row->kind.mode == CallMode::blocks &&
                            !row->is_file_call() && row->kind.operation != CallOperation::send &&
                            row->kind.operation != CallOperation::receive;
    if (is_inferred_ ? is_meeting : path == finalize || holds_ranks_together(job, stretch))
      stretches_.push_back(std::move(stretch));
  }
}

// A rank that spends less time at a meeting than another came that much later. The work that all ranks have
// is put before the meetings that recur.
void Loads::infer_from_waiting(const JobSummary& job, const WaitTable& waits) {
  if (waits.in_finalize > 0) {
    Stretch& last = stretches_.emplace_back(Stretch{.is_one_off = true});
    for (const RankFacts& rank : job.facts) last.seconds.push_back(job.measured().most - rank.seconds);
  }
  const bool has_steps = !std::ranges::all_of(stretches_, &Stretch::is_one_off);
  std::vector<double> weights;
  ByRank unplaced;
  for (const RankFacts& rank : job.facts) unplaced.push_back(rank.outside_mpi());
  for (Stretch& stretch : stretches_) {
    weights.push_back(has_steps && stretch.is_one_off ? 0 : sum_of(stretch.seconds));
    for (const Group& group : groups_.all) {
      double longest = 0;
      for (const std::size_t i : group.members) longest = std::max(longest, stretch.seconds[i]);
      for (const std::size_t i : group.members)
        unplaced[i] -= stretch.seconds[i] = longest - stretch.seconds[i];
    }
  }
  for (std::size_t stretch = 0; stretch < stretches_.size(); ++stretch) {
    for (std::size_t i = 0; i < unplaced.size() && weights[stretch] > 0; ++i)
      stretches_[stretch].seconds[i] += std::max(0.0, unplaced[i]) * weights[stretch] / sum_of(weights);
  }
}

Loads::Change Loads::unchanged() const {
  return [this](std::size_t stretch, std::size_t rank) { return stretches_[stretch].seconds[rank]; };
}

Loads::Arrival Loads::arrival(const Change& change) const {
  Arrival result;
  ByRank sums(groups_.of_rank.size());
  for (std::size_t stretch = 0; stretch < stretches_.size(); ++stretch) {
    double longest = 0;
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const double seconds = change(stretch, i);
      sums[i] += seconds;
      longest = std::max(longest, seconds);
    }
    result.tight += longest;
  }
  result.loose = sums[index_of_most(sums)];
  return result;
}

double Loads::time_without_transfer(double waiting) const { return (sum_of(totals()) + waiting) / ranks(); }

// A real run lies between the two arrivals, since not every call holds all ranks. Its waiting shows where.
double Loads::gain(const Change& change, double waiting) const {
  const Arrival now = arrival(unchanged()), then = arrival(change);
  const double spread = now.tight - now.loose;
  const double tightness = spread > 1e-9 * now.tight
                               ? std::clamp((time_without_transfer(waiting) - now.loose) / spread, 0.0, 1.0)
                               : 0;
  return std::max(0.0, (1 - tightness) * (now.loose - then.loose) + tightness * (now.tight - then.tight));
}

double Loads::waiting_beyond_totals(double waiting) const {
  return std::max(0.0, time_without_transfer(waiting) - arrival(unchanged()).loose);
}

double Loads::waiting_beyond_stretches(double waiting) const {
  return std::max(0.0, time_without_transfer(waiting) - arrival(unchanged()).tight);
}

// Samples do not say in which stretch they were taken. What a rank has more of than the others of its group
// is taken from the stretches in which it is longer than they are, and the rest from all stretches alike.
Loads::Change Loads::without(const ByRank& seconds) const {
  const auto above_least = [&](ByRank figures) {
    for (const Group& group : groups_.all) {
      double least = HUGE_VAL;
      for (const std::size_t i : group.members) least = std::min(least, figures[i]);
      for (const std::size_t i : group.members) figures[i] -= least;
    }
    return figures;
  };
  std::vector<ByRank> left;
  for (const Stretch& stretch : stretches_) left.push_back(above_least(stretch.seconds));
  const ByRank extra = above_least(seconds), all = totals();
  for (std::size_t i = 0; i < seconds.size(); ++i) {
    double longer = 0;
    for (const ByRank& excess : left) longer += excess[i];
    const double first = std::min(extra[i], longer);
    const double kept = all[i] > seconds[i] ? (all[i] - seconds[i]) / (all[i] - first) : 0;
    for (std::size_t stretch = 0; stretch < left.size(); ++stretch)
      left[stretch][i] =
          kept * (stretches_[stretch].seconds[i] - (first > 0 ? left[stretch][i] * first / longer : 0));
  }
  return [left = std::move(left)](std::size_t stretch, std::size_t rank) { return left[stretch][rank]; };
}

void Loads::apply(const Change& change) {
  for (std::size_t stretch = 0; stretch < stretches_.size(); ++stretch) {
    for (std::size_t i = 0; i < groups_.of_rank.size(); ++i)
      stretches_[stretch].seconds[i] = change(stretch, i);
  }
}

void Loads::leave_out(std::vector<std::size_t> ranks) {
  for (Stretch& stretch : stretches_) {
    for (const std::size_t i : ranks) stretch.seconds[i] = 0;
  }
  left_out_ = std::move(ranks);
}

ByRank Loads::totals() const {
  ByRank sums(groups_.of_rank.size());
  for (const Stretch& stretch : stretches_)
    std::ranges::transform(sums, stretch.seconds, sums.begin(), std::plus());
  return sums;
}

ByRank Loads::group_means(const ByRank& seconds) const {
  ByRank means(seconds.size());
  for (const Group& group : groups_.all) {
    double sum = 0;
    for (const std::size_t i : group.members) sum += seconds[i];
    for (const std::size_t i : group.members) means[i] = sum / static_cast<double>(group.members.size());
  }
  return means;
}

}  // namespace taushim
