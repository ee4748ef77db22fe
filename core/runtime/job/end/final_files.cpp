#include "core/runtime/job/end/final_files.hpp"

#include "core/base/output.hpp"
#include "core/format/folder/run_layout.hpp"
#include "core/format/rank_file.hpp"
#include "core/runtime/messages/rank_range.hpp"
#include "core/runtime/record/block/live_copy.hpp"

namespace taushim {
namespace {

constexpr int kUsualRanksOnNode = 128;

}  // namespace

FinalFiles::FinalFiles(JobEnd& job, std::string_view live_block, const NodeFiles& node) noexcept
    : job_(job),
      live_block_(live_block),
      node_(node),
      root_run_id_(largest_of(job.peers, job.is_root() ? job.data.run_id : 0)),
      shares_root_folder_(!job.destinations.run.empty() && job.data.run_id == root_run_id_) {
  const int own = !shares_root_folder_      ? job.peers.size()
                  : node.ranks_on_node != 0 ? node.ranks_on_node
                                            : kUsualRanksOnNode;
  range_length_ = std::max(1, static_cast<int>(largest_of(job.peers, static_cast<std::uint64_t>(own))));
}

void FinalFiles::write(const std::optional<MetadataMerge>& merge) noexcept {
  write_rank_zero(merge);
  const bool is_in_range_file = write_range();
  if (!job_.is_root()) is_stored_ = (is_in_range_file && shares_root_folder_) || write_alone();
  // A live file is removed only once all of its data is in final files.
  if (is_stored_ && !node_.own_file.empty()) files::unlink(node_.own_file);
  if (holds_for_all(job_.peers, is_stored_) && job_.has_whole_job() && !node_.shared_file.empty())
    files::unlink(node_.shared_file);
}

// Other ranks drop only the metadata and symbols that rank 0 has stored, so no kill or full disk loses any.
void FinalFiles::write_rank_zero(const std::optional<MetadataMerge>& merge) noexcept {
  RankData& data = job_.data;
  std::optional<std::set<std::string>> stored;
  if (job_.is_root()) {
    job_.notices.attempt("metadata is not merged", [&] {
      if (!merge) return;
      for (const auto& pair : data.metadata) {
        if (merge->covers(pair)) data.shared_keys.insert(pair.first);
      }
      data.metadata.emplace("TAU MetaData Merge Time", fmt::format("{:.6f} seconds", merge->seconds));
    });
    is_stored_ = write_alone();
    if (is_stored_) stored = unless_it_throws([&] { return data.shared_keys; });
  }
  stored = broadcast(job_.peers, std::move(stored));
  if (job_.is_root()) return;
  if (!stored) {
    unless_it_throws([&] { return data.symbols = job_.symbols; });
  } else if (merge) {
    data.inherits_metadata = std::erase_if(data.metadata, [&](auto& pair) {
                               return stored->contains(pair.first) && merge->covers(pair);
                             }) != 0;
  }
}

bool FinalFiles::write_range() noexcept {
  RankRange range(job_.peers, range_length_);
  if (range.size() == 1) return false;
  const auto own_part = [&] {
    if (shares_root_folder_ || live_block_.empty()) return seal(live_block_, job_.data, root_run_id_);
    // This rank's journals are in another folder, so the copy in rank 0's must not refer to them.
    return seal(copy_live_records(live_block_.data(), live_block_.size(), false), job_.data, root_run_id_);
  };
  bool is_written = false;
  if (range.rank() == 0) {
    SequentialGather parts(range);
    is_written = !job_.destinations.run.empty() && job_.notices.attempt("each rank keeps a data file", [&] {
      FileOutput out(layout::final_file(job_.destinations.run, std::max(range.first(), 1), range.last()));
      if (!job_.is_root()) out.write(own_part());
      while (const auto part = parts.next()) {
        if (part->empty()) throw std::runtime_error("a rank could not send its part");
        out.write(*part);
      }
      out.finish();
    });
  } else {
    SequentialGather::contribute(range, unless_it_throws(own_part).value_or(std::string()));
  }
  return !broadcast_bytes(range, is_written ? "!" : "").empty();
}

bool FinalFiles::write_alone() noexcept {
  const RankData& data = job_.data;
  return !job_.destinations.run.empty() && job_.notices.attempt("a rank's data file is not final", [&] {
    write_file(layout::final_file(job_.destinations.run, data.rank, data.rank),
               seal(live_block_, data, data.run_id));
  });
}

}  // namespace taushim
