#include "core/runtime/job/end/parallel_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "core/base/output.hpp"
#include "core/runtime/job/start/launch.hpp"

namespace taushim {
namespace {

// An NFS client may write back whole pages, so no two nodes may share one.
constexpr std::uint64_t kLargestPage = std::uint64_t{64} * 1024;

// Its name is new, so no node can have cached that it is missing.
std::string make_draft_of(const Path& path) {
  if (path.empty() || !can_replace(path)) return {};
  const Path draft =
      path.parent_path() / fmt::format(".{}.{:016x}", path.filename().native(), unique_number());
  std::string name = draft.native();
  File(draft, O_WRONLY | O_CREAT | O_EXCL).close();
  return name;
}

// On the first rank of a range. `size` is that of all its parts, and `room` what the file has for them.
bool write_range(RankRange& range, const std::string& draft, std::string_view own, std::uint64_t offset,
                 std::uint64_t size, std::uint64_t room) noexcept {
  SequentialGather parts(range);
  try {
    File file(draft, O_WRONLY | O_NOFOLLOW);
    file.seek(offset);
    file.write(own);
    std::uint64_t written = own.size();
    while (const auto part = parts.next()) {
      file.write(*part);
      written += part->size();
    }
    file.write(std::string(room - size, '\n'));
    file.close();
    return written == size;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

bool write_in_parallel(Transport& job, RankRange& range, const Path& path, std::string_view part,
                       const std::function<std::string()>& ending) noexcept {
  const bool is_root = job.rank() == 0;
  const std::string own_draft =
      is_root ? unless_it_throws([&] { return make_draft_of(path); }).value_or("") : std::string();
  const std::string draft =
      broadcast_bytes(job, unless_it_throws([&] { return std::string(own_draft); }).value_or(""));
  const std::uint64_t size = running_sum(range, part.size()).total;
  const std::uint64_t room = range.rank() == 0 ? (size + kLargestPage - 1) / kLargestPage * kLargestPage : 0;
  const RunningSum place = running_sum(job, room);

  if (range.rank() != 0) SequentialGather::contribute(range, part);
  bool is_whole =
      holds_for_all(job, range.rank() != 0 || write_range(range, draft, part, place.before, size, room));
  if (is_root) {
    is_whole = is_whole && unless_it_throws([&] {
                             File file(draft, O_WRONLY | O_NOFOLLOW);
                             file.seek(place.total);
                             file.write(ending());
                             file.close();
                             return files::rename(draft, path) == 0;
                           }).value_or(false);
    if (!is_whole && !own_draft.empty()) unless_it_throws([&] { return files::unlink(own_draft); });
  }
  return !broadcast_bytes(job, is_whole ? "!" : "").empty();
}

}  // namespace taushim
