#include "core/format/folder/communicator_reader.hpp"

#include <unistd.h>

#include <algorithm>

#include "core/format/folder/run_layout.hpp"
#include "core/format/record_walk.hpp"

namespace taushim {

CommunicatorData parse_communicator(std::string_view record, int world_size) {
  CommunicatorData communicator{.facts = format::take<format::Communicator>(record)};
  const auto take_runs = [&](std::uint32_t runs, std::int64_t members, auto& into) {
    for (std::uint32_t i = 0; i < runs; ++i) {
      const format::RankRun run = into.emplace_back(format::take<format::RankRun>(record));
      const std::int64_t last = run.first + std::int64_t{run.stride} * (run.count - std::int64_t{1});
      members -= run.count;
      if (run.count < 1 || members < 0 || std::min<std::int64_t>(run.first, last) < -1 ||
          std::max<std::int64_t>(run.first, last) >= world_size) {
        format::throw_damaged("a communicator's member is not a rank of the job");
      }
    }
  };
  take_runs(communicator.facts.local_runs, communicator.facts.size, communicator.local);
  take_runs(communicator.facts.remote_runs, communicator.facts.remote_size, communicator.remote);
  return communicator;
}

void for_each_communicator(const RankData& rank, const Path& run,
                           const std::function<void(const CommunicatorData&)>& visit) {
  for (const auto& [id, communicator] : rank.communicators) visit(communicator);
  const Path path = layout::communicators_file(run, rank.rank);
  if (is_absent(path)) return;
  const std::string bytes = read_file(path);
  try {
    for (std::string_view rest = bytes; rest.size() >= sizeof(format::Communicator);) {
      std::string_view front = rest;
      const auto header = format::take<format::RecordHeader>(front);
      if (header.kind != format::Kind::communicator || header.size < sizeof(format::Communicator))
        format::throw_damaged(fmt::format("bad record at byte {}", bytes.size() - rest.size()));
      // If a write was cut short, the records that it lacks are still in the rank's data.
      if (header.size > rest.size()) return;
      visit(parse_communicator(format::take(rest, header.size), rank.world_size));
    }
  } catch (const FormatError& error) {
    throw FormatError(fmt::format("{}: {}", path.native(), error.what()));
  }
}

}  // namespace taushim
