// TAU profiles that the application asks for while it runs.
#include <fcntl.h>

#include <mutex>

#include "core/base/text.hpp"
#include "core/format/tau/profile_xml.hpp"
#include "core/runtime/api/api.hpp"
#include "core/runtime/api/this_thread.hpp"
#include "core/runtime/helpers/name_finder.hpp"

namespace taushim::api {
namespace {

struct Dump {
  Path folder = measurement().profile_folder();
  RankData rank = measurement().read_back();
  SymbolTable symbols;

  Dump() {
    if (folder.empty()) throw std::runtime_error("the run has no folder, as is so before MPI_Init");
    if (measurement().settings().callsite || !rank.samples.empty())
      symbols = NameFinder(measurement().settings().symbol_timeout).try_to_find(rank.frames());
  }

  [[nodiscard]] tau::Profile profile_of(std::uint32_t thread) const {
    return tau::profile_of(rank, thread, symbols, tau::row_options(measurement().settings()));
  }

  [[nodiscard]] Path path_of(std::string_view prefix, std::uint32_t thread) const {
    return folder / fmt::format("{}.{}.0.{}", prefix, rank.rank, thread);
  }
};

std::uint32_t own_thread() {
  ThreadRecorder* const thread = measurement().recorder().is_stopped()
                                     ? this_thread_recorder()
                                     : recorder_of_this_thread(measurement().recorder());
  return thread != nullptr ? thread->record().id : 0;
}

}  // namespace

bool dump(const char* prefix) noexcept {
  return attempt("TAU_DB_DUMP wrote nothing", [&] {
    // One at a time, since two threads may write the same files.
    static auto* const mutex = new std::mutex;
    const std::lock_guard lock(*mutex);
    const std::uint32_t own = own_thread();
    const Dump now;
    for (std::uint32_t thread = 0; thread < now.rank.threads.size(); ++thread) {
      if (prefix == nullptr && thread != own) continue;
      FileOutput out(now.path_of(prefix != nullptr ? replace_all(prefix, "/", "_") : "dump", thread));
      tau::write_text_profile(out, now.profile_of(thread), now.rank.metadata);
      out.finish();
    }
  });
}

void snapshot(const char* name) noexcept {
  attempt("TAU_PROFILE_SNAPSHOT wrote nothing", [&] {
    static auto* const mutex = new std::mutex;
    static auto* const series = new std::map<std::uint32_t, tau::SnapshotSeries>;
    const std::lock_guard lock(*mutex);
    const std::uint32_t thread = own_thread();
    const Dump now;
    // Work on a copy, so that a failed write does not mark any row as defined.
    tau::SnapshotSeries next = (*series)[thread];
    File file(now.path_of("snapshot", thread), O_WRONLY | O_CREAT | (next.is_new() ? O_TRUNC : O_APPEND));
    MemoryOutput out;
    next.write(out, now.rank, thread, name != nullptr ? name : "", now.profile_of(thread));
    file.write(out.take());
    file.close();
    (*series)[thread] = std::move(next);
  });
}

}  // namespace taushim::api
