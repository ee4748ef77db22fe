// The parts of the hot path and of trace writing, each on its own. Compare them with two_clock_reads.
#include <benchmark/benchmark.h>

#include "core/format/tau/trace_record.hpp"
#include "core/runtime/record/recorder.hpp"

namespace taushim {
namespace {

constexpr Timer kSend{1, "MPI_Send", "MPI"};

void two_clock_reads(benchmark::State& state, ClockSource source) {
  while (state.KeepRunning()) benchmark::DoNotOptimize(read_clock(source) + read_clock(source));
}

// The argument is the number of sites, a power of two, which are visited in turn.
void site_lookup(benchmark::State& state) {
  Recorder recorder({});
  ThreadRecorder& thread = *recorder.threads().begin_thread();
  const auto sites = static_cast<std::size_t>(state.range(0));
  const std::vector<std::array<char, 24>> code(sites);
  for (const auto& place : code) thread.site(kSend, &place);
  for (std::size_t i = 0; state.KeepRunning(); ++i)
    benchmark::DoNotOptimize(thread.known_site(kSend.id, &code[i & (sites - 1)]));
}

void recorded_message(benchmark::State& state) {
  Recorder recorder({.clock = best_clock_source()});
  ThreadRecorder& thread = *recorder.threads().begin_thread();
  thread.site(kSend, &state);
  while (state.KeepRunning()) {
    Site& site = *thread.known_site(kSend.id, &state);
    thread.leave(site, thread.enter(site, 0));
    thread.add_message(site, 0, 800);
  }
}

class Discard final : public Output {
 public:
  Discard() : Output(1 << 16) {}

 private:
  void drain() override { buffer().clear(); }
};

void record_writer(benchmark::State& state, TraceLayout layout) {
  Discard out;
  tau::RecordWriter writer(out, tau::RecordLayout(layout));
  for (std::uint64_t time = 0; state.KeepRunning(); ++time) writer.write({7, 1, 0, 1, time});
  state.SetItemsProcessed(state.iterations());
}

// NOLINTBEGIN(cert-err58-cpp)
BENCHMARK_CAPTURE(two_clock_reads, best, best_clock_source());
BENCHMARK_CAPTURE(two_clock_reads, monotonic, ClockSource::monotonic);
BENCHMARK(site_lookup)->Arg(1)->Arg(64)->Arg(4096);
BENCHMARK(recorded_message);
BENCHMARK_CAPTURE(record_writer, little32, TraceLayout::little32);
BENCHMARK_CAPTURE(record_writer, big64, TraceLayout::big64);
// NOLINTEND(cert-err58-cpp)

}  // namespace
}  // namespace taushim
