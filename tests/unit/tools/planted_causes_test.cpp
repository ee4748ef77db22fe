// The scored suite: simulated runs of 2 to 1,024 ranks with noise, each with a known cause or none.
#include <iostream>

#include "core/format/codec.hpp"
#include "tests/unit/simulated_verdicts.hpp"

namespace taushim {
namespace {

using Doing = SimulatedJob::Doing;

constexpr auto kPlantedKinds = std::to_array<std::string_view>(
    {"imbalance", "moving_imbalance", "late_sender", "late_receiver", "file_io", "cpu_contention",
     "shared_cores", "slow_host", "idle_threads", "tiny_messages", "polling", "polled_imbalance", "slow_io",
     "communication", "memory_growth"});

// A line of the simulated program for each thing that it does.
enum Line : std::uint32_t {
  usual_work = 10,
  extra_work = 11,
  output = 20,
  send = 30,
  receive = 31,
  costly = 40,
  meeting = 50,
  second_meeting = 60
};

struct Truth {
  std::string_view kind;
  /// The late rank, or one of those that have the trouble.
  std::optional<int> rank;
  std::uint32_t line = 0;
};

class Planting {
 public:
  /// With `is_mended` the same program runs without its fault.
  Planting(std::uint32_t seed, int size, bool is_mended = false)
      : job(size, static_cast<SimulatedJob::Layer>(seed / 4 % 3), seed),
        shape_(seed % 4),
        is_mended_(is_mended),
        culprit_(static_cast<int>(job.random() % static_cast<unsigned>(size))),
        steps_(size > 100 ? 8 : 10 + static_cast<int>(job.random() % 30)),
        work_(std::pow(10, draw(-1.5, -0.5))),
        extra_(work_ * draw(0.5, 2)) {
    job.noise = draw(0, size > 100 ? 0.015 : 0.025);
  }

  Truth play(std::string_view kind, std::string_view second_kind = "") {
    Truth truth{kind};
    for (int step = 0; step < steps_; ++step) {
      work(kind == "healthy" ? 1 + step % 3 : 1);
      truth = plant(kind, step, extra_);
      meet(meeting);
      if (second_kind.empty()) continue;
      culprit_ = (culprit_ + 1) % job.size();
      work(0.25);
      plant(second_kind, step, extra_ / 3);
      culprit_ = (culprit_ + job.size() - 1) % job.size();
      meet(second_meeting);
    }
    return truth;
  }

  SimulatedJob job;

 private:
  double draw(double least, double most) { return std::uniform_real_distribution(least, most)(job.random); }
  void work(double times) {
    job.spend(usual_work, [&](int) { return times * work_; });
  }

  void meet(std::uint32_t line) {
    if (shape_ < 2) return job.exchange(shape_ == 0, line);
    job.meet(shape_ == 2 ? "MPI_Allreduce" : "MPI_Win_fence", line);
  }

  // Adds `seconds` on the ranks that `is_late` picks. In the mended program, extra work is shared among all
  // ranks, and any other delay is gone.
  template <class IsLate>
  void delay(IsLate is_late, double seconds, Doing doing, std::uint32_t line) {
    const double mended = doing == Doing::work && line == extra_work ? seconds / job.size() : 0;
    job.spend(
        line, [&](int rank) { return is_mended_      ? mended
                                     : is_late(rank) ? seconds
                                                     : 0; }, doing);
  }

  // Even ranks work and then send, and odd ranks receive and then work; or the other way round.
  Truth plant_order(bool sender_is_late, double seconds) {
    const int paired = job.size() / 2 * 2;
    const auto work_on = [&](int parity) {
      job.spend(extra_work, [&](int rank) { return (rank < paired ? rank % 2 : 0) == parity ? seconds : 0; });
    };
    work_on(0);
    if (is_mended_) work_on(1);
    for (int rank = 0; rank < paired; rank += 2)
      sender_is_late ? job.pass(rank, rank + 1, send, receive, 1024)
                     : job.pass(rank + 1, rank, send, receive, 1 << 20);
    if (!is_mended_) work_on(1);
    return {sender_is_late ? "late_sender" : "late_receiver", paired == 2 ? std::optional(0) : std::nullopt,
            sender_is_late ? receive : send};
  }

  Truth plant_in_ranks(std::string_view kind, int step, double seconds) {
    if (kind == "idle_threads") {
      job.spend(extra_work, [&](int) { return seconds; });
      for (int rank = 0; rank < job.size(); ++rank) {
        job[rank].cpus =
            fmt::format("{}-{}", rank % job.ranks_per_host() * 4, rank % job.ranks_per_host() * 4 + 3);
        job.add(rank, metrics::kComputeThreads, step == 0 ? 4 : 0);
        job.add(rank, metrics::kThreadWorkSeconds, 4 * work_ + seconds);
        job[rank].samples.push_back({.count = static_cast<std::uint64_t>(300 * work_),
                                     .frames = {Frame::interpreted("app.py", "parallel", 1)},
                                     .flags = format::Samples::other_thread});
      }
      return {kind};
    }
    job.spend(usual_work, [](int) { return 0.2; });
    job.memory_of = [culprit = culprit_, rate = 4e7 / work_](int rank, double time) {
      return 5e8 + (rank == culprit ? rate * time : 0);
    };
    return {kind, culprit_};
  }

  Truth plant_calls(std::string_view kind, double seconds) {
    for (int rank = 0; rank < job.size() && !is_mended_; ++rank) {
      if (kind == "tiny_messages")
        job.repeat(rank, "MPI_Send", costly, static_cast<std::uint64_t>(seconds / 1e-6), seconds, 16);
      if (kind == "communication")
        job.repeat(rank, "MPI_Alltoall", costly, 4, seconds, static_cast<std::uint64_t>(seconds * 5e8));
      if (kind == "slow_io" && (shape_ % 2 == 0 || rank == culprit_))
        job.repeat(rank, "MPI_File_write_at", costly, 100, seconds, 4096);
      if (kind == "polling" || (kind == "polled_imbalance" && rank != culprit_))
        job.repeat(rank, "MPI_Test", costly, 100'000, seconds, 0).failed_polls += 99'999;
    }
    if (kind != "polled_imbalance")
      return {kind, kind == "slow_io" ? std::optional(culprit_) : std::nullopt, costly};
    job.spend(extra_work, [&](int rank) { return rank == culprit_ ? seconds : 0; });
    return {"imbalance", culprit_, costly};
  }

  Truth plant(std::string_view kind, int step, double seconds) {
    const auto is_culprit = [&](int rank) { return rank == culprit_; };
    if (kind == "healthy") return {kind};
    if (kind == "imbalance")
      return delay(is_culprit, seconds, Doing::work, extra_work), Truth{kind, culprit_, meeting};
    if (kind == "file_io")
      return delay(is_culprit, seconds, Doing::file_io, output), Truth{kind, culprit_, output};
    if (kind == "cpu_contention")
      return delay(is_culprit, seconds, Doing::cpu_wait, usual_work), Truth{kind, culprit_};
    if (kind == "late_sender" || kind == "late_receiver") return plant_order(kind == "late_sender", seconds);
    if (kind == "idle_threads" || kind == "memory_growth") return plant_in_ranks(kind, step, seconds);
    if (kind == "moving_imbalance") {
      const int late = job.size() < 16 ? step % job.size()
                                       : static_cast<int>(job.random() % static_cast<unsigned>(job.size()));
      return delay([&](int rank) { return rank == late; }, seconds, Doing::work, extra_work),
             Truth{kind, {}, meeting};
    }
    if (kind == "slow_host") {
      delay([&](int rank) { return job.host_of(rank) == job.host_of(culprit_); }, seconds, Doing::work,
            usual_work);
      return {kind, {}, meeting};
    }
    if (kind == "shared_cores") {
      job[0].cpus = job[1].cpus;
      return delay([](int rank) { return rank < 2; }, work_, Doing::cpu_wait, usual_work), Truth{kind, 0};
    }
    return plant_calls(kind, seconds);
  }

  std::uint32_t shape_;
  bool is_mended_;
  int culprit_;
  int steps_;
  double work_;
  double extra_;
};

bool is_right(const Diagnosis& diagnosis, const JobSummary& summary, const Truth& truth) {
  if (diagnosis.findings.empty()) return false;
  const Finding& first = diagnosis.findings[0];
  const bool has_rank = !truth.rank || (first.late_rank && truth.kind != "shared_cores"
                                            ? first.late_rank == truth.rank
                                            : std::ranges::count(first.ranks, *truth.rank) != 0);
  return kinds_in(diagnosis, summary)[0] == truth.kind && has_rank &&
         (truth.line == 0 || first.site.place.line == truth.line);
}

// Large jobs take long to play, so they come rarely.
int size_for(std::uint32_t seed, std::string_view kind) {
  constexpr std::array kSizes = {2, 3, 4, 8, 16, 2, 32};
  const int size = seed == 2 ? 1024 : seed == 5 ? 128 : kSizes.at(seed % kSizes.size());
  return kind == "slow_host" ? std::max(size, 4) : size;
}

TEST(PlantedCauses, TheFirstFindingHasTheRightKindRankAndLine) {
  constexpr std::uint32_t kSeeds = 24;
  int runs = 0, right_by_default = 0, right_traced = 0, alone = 0;
  for (const std::string_view kind : kPlantedKinds) {
    int misses = 0;
    for (std::uint32_t seed = 0; seed < kSeeds; ++seed, ++runs) {
      Planting planting(seed, size_for(seed, kind));
      const Truth truth = planting.play(kind);
      const auto [summary, by_default, traced] = verdicts_on(planting.job);
      right_by_default += is_right(by_default, summary, truth) ? 1 : 0;
      right_traced += is_right(traced, summary, truth) ? 1 : 0;
      alone += by_default.findings.size() == 1 ? 1 : 0;
      for (const Diagnosis* diagnosis : {&by_default, &traced}) {
        if (is_right(*diagnosis, summary, truth)) continue;
        ++misses;
        std::cout << kind << ", seed " << seed << (diagnosis == &traced ? ", traced: " : ": ")
                  << (diagnosis->findings.empty()
                          ? "none"
                          : text_of(diagnosis->findings[0], summary, diagnosis->budget()).text)
                  << "\n";
      }
    }
    EXPECT_LE(misses, 2 * kSeeds / 6) << kind;
  }
  std::cout << runs << " runs: right by default " << right_by_default << ", traced " << right_traced
            << "; one finding alone " << alone << "\n";
  EXPECT_GE(std::min({right_by_default, right_traced, alone}), 0.95 * runs);
}

TEST(PlantedCauses, HealthyRunsGetNone) {
  int alarms = 0;
  for (std::uint32_t seed = 0; seed < 200; ++seed) {
    Planting planting(seed, size_for(seed, ""));
    planting.play("healthy");
    const Verdicts verdicts = verdicts_on(planting.job);
    alarms += verdicts.by_default.verdict != Verdict::healthy || verdicts.traced.verdict != Verdict::healthy
                  ? 1
                  : 0;
  }
  std::cout << "200 healthy runs: " << alarms << " with a finding\n";
  EXPECT_LE(alarms, 2);
}

TEST(PlantedCauses, TwoAtOnceAreBothFoundInOrder) {
  int runs = 0, right = 0;
  for (const auto& [first, second] : {std::pair("imbalance", "file_io"),
                                      {"file_io", "imbalance"},
                                      {"imbalance", "tiny_messages"},
                                      {"cpu_contention", "file_io"},
                                      {"communication", "imbalance"},
                                      {"late_sender", "slow_io"}}) {
    for (std::uint32_t seed = 6; seed < 22; ++seed, ++runs) {
      Planting planting(seed, std::max(size_for(seed, ""), 4));
      const Truth truth = planting.play(first, second);
      const auto [summary, by_default, traced] = verdicts_on(planting.job);
      const bool is_found = is_right(by_default, summary, truth) &&
                            kinds_in(by_default, summary) == std::vector<std::string>{first, second} &&
                            kinds_in(traced, summary) == kinds_in(by_default, summary);
      if (!is_found)
        std::cout << first << " and " << second << ", seed " << seed << ": "
                  << fmt::to_string(fmt::join(kinds_in(by_default, summary), ", ")) << "\n";
      right += is_found ? 1 : 0;
    }
  }
  std::cout << runs << " runs with two causes: " << right << " right\n";
  EXPECT_GE(right, 0.95 * runs);
}

TEST(PlantedCauses, TheGainIsWhatTheMendedProgramGains) {
  for (const char* kind : {"imbalance", "moving_imbalance", "late_sender", "late_receiver", "file_io",
                           "cpu_contention", "shared_cores", "slow_host", "slow_io"}) {
    for (std::uint32_t seed = 6; seed < 14; ++seed) {
      Planting faulty(seed, size_for(seed, kind)), mended(seed, size_for(seed, kind), true);
      faulty.play(kind);
      mended.play(kind);
      const double gain = faulty.job.seconds() - mended.job.seconds();
      const Finding first = verdicts_on(faulty.job).by_default.findings.at(0);
      EXPECT_NEAR(first.gain.value_or(first.gain_limit), gain, 0.2 * gain) << kind << ", seed " << seed;
    }
  }
}

TEST(PlantedCauses, TheSummaryReducedOverRanksHasTheReportsVerdict) {
  for (const std::string_view kind : kPlantedKinds) {
    Planting planting(7, 8);
    planting.play(kind);
    SummaryBuilder builder;
    JobSummary reduced;
    for (const RankData& rank : planting.job.finish()) {
      builder.add(rank, planting.job.symbols);
      reduced.merge(decode_value<JobSummary>(encode_value(JobSummary::of(rank, planting.job.symbols))));
    }
    const auto first_text = [](const JobSummary& summary) {
      const Diagnosis diagnosis = diagnose(summary);
      return text_of(diagnosis.findings.at(0), summary, diagnosis.budget()).text;
    };
    EXPECT_EQ(first_text(reduced), first_text(builder.summary()));
  }
}

}  // namespace
}  // namespace taushim
