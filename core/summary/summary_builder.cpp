#include "core/summary/summary_builder.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace taushim {
namespace {

// A consistency check: no share of the run may exceed 100%.
JobSummary check_shares(const RankData& rank) {
  // Clock readings at the two ends of a call and of the run are not taken at quite the same instants.
  constexpr double kSlack = 1.001;
  std::vector<double> by_thread(rank.threads.size());
  for (const auto& [id, site] : rank.sites) {
    if (site.is_mpi && rank.is_in_run(site)) by_thread[site.thread] += rank.time.seconds(site.exclusive);
  }
  const double run = rank.time.seconds(rank.measured);
  const double in_calls = std::accumulate(by_thread.begin(), by_thread.end(), 0.0);
  const bool is_inconsistent =
      std::ranges::any_of(by_thread, [&](double seconds) { return seconds > run * kSlack; });
  return {.share_base = std::max(run, in_calls),
          .overlapping_ranks = !is_inconsistent && in_calls > run * kSlack ? 1 : 0,
          .inconsistent_ranks = is_inconsistent ? 1 : 0};
}

}  // namespace

std::span<const SummaryBuilder::RankSite> SummaryBuilder::add(const RankData& rank,
                                                              const SymbolTable& symbols) {
  const bool truncated =
      std::any_of(rank.threads.begin(), rank.threads.end(), [](auto& t) { return t.journal.truncated; });
  decltype(JobSummary::metrics) metrics;
  const MetricValues& values = metrics_ = metrics_of(rank);
  for (const auto& [name, metric] : values)
    metrics[name] = {metric.unit, metric.combine, Spread::of(rank.rank, metric.value)};
  job_.merge({.program = program_of(rank),
              .world_size = rank.world_size,
              .ranks = 1,
              .outgrown_files = rank.outgrew_file ? 1 : 0,
              .truncated_traces = truncated ? 1 : 0,
              .metrics = std::move(metrics),
              .notes = rank.notes,
              .timers = timers_of(rank),
              .events = events_of(rank),
              .sample_seconds = rank.sample_seconds,
              .series = TimeSeries::of(rank)});
  if (job_.metadata.empty()) job_.metadata = rank.metadata;
  job_.merge(check_shares(rank));
  if (rank.suspended != 0) job_.notes.emplace(kSuspendedNote, NoteKind::remark);
  paths_.begin_rank(rank, symbols);
  add_calls(rank, symbols);
  add_facts(rank, values);
  add_instances(rank, symbols);
  return rank_sites_;
}

SummaryBuilder::SiteTally& SummaryBuilder::tally_of(std::uint32_t site) {
  while (sites_.size() <= site) {
    const CallSite& call = index_.site(static_cast<std::uint32_t>(sites_.size()));
    sites_.push_back({{},
                      function_ids_.id_of(call.function),
                      key_of_site(call),
                      kind_of_call(call.function),
                      call.function == "MPI_Finalize"});
    functions_.resize(function_ids_.size());
  }
  return sites_[site];
}

// A call that completes requests or ends an epoch has no bytes of its own. Give it an even share of the bytes
// that were posted.
double SummaryBuilder::completed_bytes() const {
  double bytes = 0, calls = 0;
  for (const auto& [id, unused, site] : called_) {
    const CallKind& kind = sites_[id].kind;
    if (kind.mode == CallMode::starts || kind.operation == CallOperation::one_sided) {
      bytes += static_cast<double>(site->bytes_sent() + site->bytes_received());
    } else if (kind.completes_others()) {
      calls += static_cast<double>(site->calls - std::min(site->calls, site->failed_polls));
    }
  }
  return bytes / std::max(calls, 1.0);
}

void SummaryBuilder::add_calls(const RankData& rank, const SymbolTable& symbols) {
  rank_sites_.clear();
  rank_calls_.clear();
  called_.clear();
  for (const auto& [id_in_rank, site] : rank.sites) {
    if (!site.is_used_mpi()) continue;
    const std::uint32_t id = index_.site_id(site, symbols);
    SiteTally& tally = tally_of(id);
    if (tally.is_end && site.stretches)
      rank_calls_.push_back({id, 0, 1, 0, rank.time.seconds(*site.stretches)});
    if (!rank.is_in_run(site)) continue;
    if (tally.rank.seconds.ranks == 0) rank_sites_.push_back({id, {}});
    tally.rank.add(rank, site);
    if (rank.threads[site.thread].is_listener) tally.listening_seconds += rank.time.seconds(site.exclusive);
    functions_[tally.function].rank.add(rank, site);
    if (site.calls != 0) called_.push_back({id, id_in_rank, &site});
  }
  const double completed = completed_bytes();
  for (const auto& [id, unused, site] : called_) {
    SiteTally& tally = sites_[id];
    tally.timing.merge(SiteTiming::of(rank, *site, tally.kind.completes_others() ? completed : 0));
    for (const PathData& path : paths_of(*site)) {
      const std::uint32_t node = paths_.node_of(*site, path);
      // Other threads' stretches overlap those of the main thread.
      rank_calls_.push_back({id, node, static_cast<double>(path.calls), rank.time.seconds(path.ticks),
                             site->stretches && site->thread == 0 ? rank.time.seconds(path.stretches) : NAN});
      if (path.calls == 0 && path.ticks == 0 && path.stretches != 0) continue;
      tally.paths[node].merge(
          {rank.time.seconds(path.ticks), path.calls, path.is_estimate || site->time_is_estimated});
    }
  }
  for (auto& [id, totals] : rank_sites_) {
    totals = std::exchange(sites_[id].rank, {});
    sites_[id].job.merge(totals);
  }
  // Sites that are excluded from timing have bytes but no calls.
  std::erase_if(rank_sites_, [](const auto& site) { return site.totals.calls == 0; });
  for (Tally& function : functions_) function.job.merge(std::exchange(function.rank, {}));
}

// Several addresses may be one line of the source, so a site and a path may come more than once.
std::array<RankFacts::Call, RankFacts::kCalls> SummaryBuilder::costliest_calls() {
  const auto name_of = [](const RankCall& call) { return std::pair(call.site, call.node); };
  std::ranges::sort(rank_calls_, {}, name_of);
  // Until the end, the two keys are the site's id and the node.
  std::array<RankFacts::Call, RankFacts::kCalls> costliest{};
  for (auto call = rank_calls_.begin(); call != rank_calls_.end();) {
    RankFacts::Call sum{call->site, call->node, 0, 0, NAN};
    for (const auto name = name_of(*call); call != rank_calls_.end() && name_of(*call) == name; ++call) {
      sum.calls += static_cast<float>(call->calls);
      sum.seconds += static_cast<float>(call->seconds);
      if (!std::isnan(call->stretch))
        sum.stretch = std::fmax(sum.stretch, 0.0F) + static_cast<float>(call->stretch);
    }
    if (sum.with_stretch() <= costliest.back().with_stretch()) continue;
    for (RankFacts::Call& kept : costliest) {
      if (sum.with_stretch() > kept.with_stretch()) std::swap(sum, kept);
    }
  }
  for (RankFacts::Call& call : costliest) {
    if (call.with_stretch() == 0) break;
    const auto [key, is_new] = path_keys_.try_emplace({call.site, call.path});
    if (is_new) key->second = key_of_path(index_.site(call.site).function, paths_.path_to(call.path));
    std::tie(call.site, call.path) = std::pair(sites_[call.site].key, key->second);
  }
  return costliest;
}

void SummaryBuilder::add_facts(const RankData& rank, const MetricValues& values) {
  RankFacts& facts = job_.facts.emplace_back(RankFacts::of(rank, values));
  job_.texts.try_emplace(facts.host, rank.metadata_value("Hostname"));
  job_.texts.try_emplace(facts.cpus, cpus_of(rank));
  job_.texts.try_emplace(facts.program, program_of(rank));
  for (const auto& [id, totals] : rank_sites_) {
    RankFacts::SiteSeconds entry{sites_[id].key, static_cast<float>(totals.seconds.sum)};
    for (auto& kept : facts.sites) {
      if (entry.seconds > kept.seconds) std::swap(entry, kept);
    }
  }
  facts.calls = costliest_calls();
  for (const DeviceData& device : rank.devices)
    job_.devices.emplace_back(device).host = rank.metadata_value("Hostname");
  if (facts.io > job_.files.seconds) job_.files = CostliestFiles::of(rank, facts);
  pieces_ = time_pieces_of(rank, values, paths_);
  leaves_.add(facts, pieces_, paths_, rank.sample_seconds);

  for (const SampleData& sample : rank.samples) {
    if (!rank.mpi_call_of(sample).empty() || sample.is(format::Samples::idle)) continue;
    Sampled& sampled = sampled_[paths_.node_of(sample.frames, sample.callers)];
    const double seconds = static_cast<double>(sample.count) * rank.sample_seconds;
    sampled.seconds += seconds;
    sampled.main_seconds += sample.is(format::Samples::other_thread) ? 0 : seconds;
  }
}

void SummaryBuilder::add_instances(const RankData& rank, const SymbolTable& symbols) {
  InstanceList own{rank.instance_limit};
  for (const auto& [communicator, number, site, duration, stretch] : rank.instances) {
    const std::uint64_t hash = format::Instances::hash_of(communicator, number);
    const auto known = rank.sites.find(site);
    if (hash > job_.instances.limit || known == rank.sites.end()) continue;
    const auto seconds = static_cast<float>(rank.time.seconds(duration));
    own.entries.push_back(
        {hash, tally_of(index_.site_id(known->second, symbols)).key, 1, rank.rank, seconds, seconds});
  }
  std::ranges::sort(own.entries, {}, &Instance::hash);
  job_.instances.merge(own);
}

Functions SummaryBuilder::functions() const {
  Functions functions;
  std::map<Place, double> by_place;
  for (const auto& [leaf, own] : sampled_) {
    if (leaf == 0) continue;
    FunctionTotals& totals = functions[paths_.function(leaf)];
    totals.merge({own.seconds, own.main_seconds});
    const Place& place = paths_.step(leaf).place;
    if (const double there = by_place[place] += own.seconds; there > totals.hottest_seconds)
      std::tie(totals.hottest, totals.hottest_seconds) = std::pair(place, there);
    // A recursive function counts once.
    std::set<std::string_view> seen;
    for (std::uint32_t node = leaf; node != 0; node = paths_.parent(node)) {
      if (seen.insert(paths_.function(node)).second)
        functions[paths_.function(node)].inclusive += own.seconds;
    }
  }
  return functions;
}

Paths SummaryBuilder::spelt_out(const std::map<std::uint32_t, PathTotals>& paths) const {
  Paths all;
  for (const auto& [node, totals] : paths) all[paths_.path_to(node)] = totals;
  return all;
}

JobSummary SummaryBuilder::summary() const {
  JobSummary summary = job_;
  summary.functions = functions();
  summary.work = leaves_.leaves();
  for (std::uint32_t id = 0; id < sites_.size(); ++id) {
    if (sites_[id].job.calls == 0) continue;
    summary.sites[index_.site(id)] = sites_[id].job;
    summary.details[index_.site(id)] = {sites_[id].timing, spelt_out(sites_[id].paths),
                                        sites_[id].listening_seconds};
    summary.calls[index_.site(id).function] = functions_[sites_[id].function].job;
  }
  return summary;
}

}  // namespace taushim
