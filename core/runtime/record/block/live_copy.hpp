#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/base/clock.hpp"
#include "core/format/records.hpp"

namespace taushim {

/// Stores both readings with one instruction, since half of a new pair would give a wrong tick rate. `place`
/// is aligned to 16 bytes.
void store_whole(ClockPair& place, ClockPair value);

/// Copies a block that other threads are recording in, without making them wait. The copy counts no call
/// twice, has whole journal entries only, and defines all that it refers to. `used` is the block's published
/// length.
std::string copy_live_records(const char* block, const std::atomic<std::size_t>& used, bool with_journals);

/// A small copy with the same total time for each timer. Sites that differ only in their code address are
/// merged, and records other than threads, timers, sites and metrics are left out.
std::string copy_live_times(const char* block, std::size_t used);

/// Where a rank's time has gone so far.
struct LiveCosts {
  using FrameKey = std::tuple<std::uint32_t, format::FrameKind, std::uint64_t>;

  /// Indexed by site id, and including any call in progress. Zero for all but the outermost MPI calls.
  std::vector<Ticks> ticks_by_site = {0};
  /// Samples outside MPI, by their innermost frame.
  std::map<FrameKey, std::uint64_t> samples_by_frame;
};
LiveCosts read_live_costs(const char* block, std::size_t used, Ticks now);

/// Follows the site records of a live block, for a thread that does not own them.
class LiveSites {
 public:
  struct MpiTime {
    Ticks ticks = 0;
    bool is_in_call = false;
    /// When the last call ended.
    Ticks last_left = 0;
    /// The site that has gained the most time since the last reading, and how much.
    std::uint32_t busiest_site = 0;
    Ticks its_gain = 0;
  };

  /// `thread` is the thread whose time `time_in_mpi` reports.
  explicit LiveSites(std::uint32_t thread) : thread_(thread) {}

  /// Reads the records that have been added since the last update.
  void update(const char* block, std::size_t used);
  /// Includes a call that is in progress, up to `now`.
  MpiTime time_in_mpi(Ticks now);
  [[nodiscard]] bool is_in_call() const;
  /// The same total for each of the other threads, by the kernel's id.
  [[nodiscard]] std::map<std::uint32_t, Ticks> others_time_in_mpi(Ticks now) const;
  /// An MPI site of `thread` whose call returns to `frame`, or zero.
  [[nodiscard]] std::uint32_t site_at(std::uint32_t thread, const format::Frame& frame) const;
  [[nodiscard]] bool has_timers() const { return has_timers_; }
  [[nodiscard]] std::size_t size() const { return outermost_.size(); }

 private:
  std::uint32_t thread_;
  std::size_t reached_ = sizeof(format::Header);
  /// By site id.
  std::vector<bool> is_in_mpi_ = {false};
  /// The outermost MPI sites of `thread`, each with its time at the last reading, and those of other threads.
  std::vector<std::pair<const char*, Ticks>> outermost_;
  std::vector<const char*> of_others_;
  /// By thread.
  std::vector<std::uint32_t> kernel_ids_;
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint64_t>, std::uint32_t> by_frame_;
  bool has_timers_ = false;
};

/// The calls that have ended at the sites among `records`, which may be live.
std::uint64_t calls_in_records(std::string_view records);

}  // namespace taushim
