#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>

#include "core/base/file_requests.hpp"
#include "core/runtime/helpers/semaphore.hpp"
#include "core/runtime/stacks/own_thread.hpp"

namespace taushim {

/// The thread that performs file requests for the application's threads. It starts with the first request.
///
/// A request times out when no file system has answered for `limit`. While the thread stays stuck, further
/// requests fail at once. A slow server may delay the application by `kLimitsInAll` times the limit in total,
/// and after that by a twentieth of the elapsed time.
class StoreThread final : public FileRequestRunner {
 public:
  using Seconds = std::chrono::duration<double>;
  static constexpr int kLimitsInAll = 10;

  explicit StoreThread(Seconds limit) : limit_(limit) {}
  StoreThread(const StoreThread&) = delete;
  StoreThread& operator=(const StoreThread&) = delete;
  ~StoreThread() { rest(); }

  void set_limit(Seconds limit) { limit_ = limit; }
  /// Ends the thread until the next request. If it is busy or has a file open, it ends by itself afterwards.
  void rest() noexcept;
  /// Whether a request has ever timed out.
  [[nodiscard]] bool has_stalled() const { return has_stalled_; }

  [[nodiscard]] bool serves_this_thread() const noexcept override {
    return !OwnThread::is_ours(kernel_thread_id());
  }
  void run(const std::shared_ptr<FileRequest>& request, std::chrono::milliseconds usual_time) override;
  void note_answer() noexcept override { ++answers_; }
  void count_open_files(int change) noexcept override;

 private:
  struct Turn {
    std::shared_ptr<FileRequest> request;
    Seconds usual_time;
    Semaphore done;
  };

  void work() noexcept;
  void join();
  bool wait_for(Turn& turn, Seconds credit, Seconds& waited);
  [[noreturn]] void throw_stall();

  std::atomic<Seconds> limit_;
  std::atomic<std::uint64_t> answers_ = 0;
  std::atomic<int> open_files_ = 0;
  std::atomic<bool> has_stalled_ = false;
  /// The usual time of the request that is being performed.
  std::atomic<Seconds> usual_time_{};
  Semaphore wake_;

  std::mutex mutex_;
  /// The queue of requests. The first is being performed.
  std::deque<std::shared_ptr<Turn>> turns_;
  bool is_stuck_ = false;
  bool should_end_ = false;
  bool has_ended_ = false;
  /// Time that requests took beyond their usual time. It shrinks by a twentieth of the time that passes.
  Seconds debt_{};
  std::chrono::steady_clock::time_point debt_as_of_;
  /// Held while the thread is started or ended.
  std::mutex thread_mutex_;
  std::optional<OwnThread> thread_;
};

}  // namespace taushim
