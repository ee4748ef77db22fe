#pragma once

#include <cerrno>
#include <chrono>
#include <exception>
#include <memory>
#include <optional>
#include <system_error>
#include <type_traits>

#include "core/base/guest.hpp"

// A file server may stop answering at any moment, and a call into it cannot be cancelled. So inside an
// application, a thread of ours makes each such call, and the application's thread waits with a timeout.
// Elsewhere, and on our own threads, a request is an ordinary call.
namespace taushim {

class FileRequest {
 public:
  virtual ~FileRequest() = default;
  virtual void perform() noexcept = 0;
};

class FileRequestRunner {
 public:
  /// False on our own threads.
  [[nodiscard]] virtual bool serves_this_thread() const noexcept = 0;
  /// Returns once the request is done. Throws if it gives up waiting; the request may still run later.
  virtual void run(const std::shared_ptr<FileRequest>& request, std::chrono::milliseconds usual_time) = 0;
  /// Notes that a file system has answered one of our threads, and so has not stalled.
  virtual void note_answer() noexcept = 0;
  /// Counts the descriptors that requests hold open. Only the runner's thread can use them.
  virtual void count_open_files(int change) noexcept = 0;

  /// Null outside an application.
  static FileRequestRunner*& of_process() noexcept;
  static bool is_needed() noexcept { return of_process() != nullptr && of_process()->serves_this_thread(); }

 protected:
  ~FileRequestRunner() = default;
};

/// The errno of a request that timed out.
constexpr int kStalled = ETIME;
inline bool is_stall(const std::exception& error) {
  const auto* const cause = dynamic_cast<const std::system_error*>(&error);
  return cause != nullptr && cause->code().value() == kStalled;
}

/// Runs `work` as a request, and passes on its result or exception. It may outlive a caller that times out,
/// so it must own all that it uses. `usual_time` is how long it may take even when nothing stalls.
template <class Work>
auto request_files(Work work, std::chrono::milliseconds usual_time = {}) -> decltype(work()) {
  if (!FileRequestRunner::is_needed()) {
    const struct Answer {
      ~Answer() {
        if (FileRequestRunner* const runner = FileRequestRunner::of_process()) runner->note_answer();
      }
    } answer;
    return work();
  }
  struct Request final : FileRequest {
    explicit Request(Work&& given) : work(std::move(given)) {}
    void perform() noexcept override {
      try {
        result.emplace(work());
      } catch (const std::exception&) {
        failure = std::current_exception();
      }
    }

    Work work;
    std::optional<decltype(work())> result;
    std::exception_ptr failure;
  };
  const auto request = std::make_shared<Request>(std::move(work));
  FileRequestRunner::of_process()->run(request, usual_time);
  if (request->failure) std::rethrow_exception(request->failure);
  return std::move(*request->result);
}

/// `request_files` for a call that returns -1 and sets errno. A failed request is reported the same way.
template <class Call>
auto request_call(Call call, std::chrono::milliseconds usual_time = {}) noexcept -> decltype(call()) {
  try {
    const auto [result, error] = request_files(
        [call = std::move(call)] {
          const auto value = call();
          return std::pair(value, errno);
        },
        usual_time);
    errno = error;
    return result;
  } catch (const std::system_error& error) {
    errno = error.code().value();
  } catch (const std::exception&) {
    errno = ENOMEM;
  }
  return -1;
}

}  // namespace taushim
