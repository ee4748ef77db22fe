// Writes the TAU traces of a made-up ring exchange, whose ranks run at once and so interleave closely.
#include <algorithm>
#include <array>
#include <random>

#include "core/base/guest.hpp"
#include "core/format/tau/trace_thread.hpp"
#include "core/settings/values.hpp"

namespace taushim::tau {
namespace {

void write_rank(const Path& folder, int rank, int ranks, std::uint64_t records) {
  constexpr std::uint64_t kStart = 1'800'000'000'000'000;
  std::mt19937 random(static_cast<unsigned>(rank));
  EventTable table;
  // Ids differ between ranks, as in TAU.
  std::array<std::string_view, 4> names = {"MPI_Isend()  ", "MPI_Recv()  ", "MPI_Wait()  ",
                                           "MPI_Allreduce()  "};
  const auto in_order = names;
  std::shuffle(names.begin(), names.end(), random);
  for (const std::string_view name : names) table.timer(name, "MPI");
  std::array<SiteEvents, 4> calls;
  for (std::size_t i = 0; i < calls.size(); ++i) calls[i].timer = table.timer(in_order[i], "MPI");

  FileOutput out(folder / fmt::format("tautrace.{}.0.0.trc", rank));
  RecordWriter writer(out, RecordLayout(TraceLayout::native));
  std::set<std::string> warnings;
  ThreadRecords thread({.node = static_cast<std::uint16_t>(rank), .start_microseconds = kStart}, table,
                       warnings, [&](const TraceRecord& record) { writer.write(record); });
  std::uint64_t slot = kStart;
  const auto pass_time = [&] { thread.set_time((slot += 100) + random() % 100); };
  while (writer.records() < records) {
    for (std::size_t call = 0; call < calls.size(); ++call) {
      pass_time();
      thread.enter(calls[call]);
      if (call == 0) thread.send((rank + 1) % ranks, 7, 4096);
      pass_time();
      if (call == 1) thread.receive((rank + ranks - 1) % ranks, 7, 4096);
      thread.leave(calls[call]);
    }
  }
  thread.finish(slot + 100, false);
  out.finish();
  FileOutput events(folder / fmt::format("events.{}.edf", rank));
  table.write(events);
  events.finish();
}

}  // namespace
}  // namespace taushim::tau

int main(int argc, char** argv) {
  using namespace taushim;
  try {
    if (argc != 4) throw std::invalid_argument("usage: make-traces FOLDER FILES RECORDS");
    const auto files = static_cast<int>(parse_count(argv[2], 1, tau::kLargestNode + 1));
    const std::uint64_t records = parse_count(argv[3], 1, std::uint64_t{1} << 40);
    make_folders(argv[1]);
    for (int rank = 0; rank < files; ++rank)
      tau::write_rank(argv[1], rank, files, records / static_cast<unsigned>(files));
    return 0;
  } catch (const std::exception& error) {
    say(error.what());
    return 1;
  }
}
