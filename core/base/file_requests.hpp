#pragma once

#include <cerrno>
#include <chrono>
#include <exception>
#include <memory>
#include <optional>
#include <system_error>
#include <type_traits>

#include "core/base/guest.hpp"

// A file server may stop answering at any moment, and a call into it cannot be taken back. So inside an
// application, a thread of ours makes each such call, and the application's thread waits for it with a limit.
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
  /// Returns once the request has been performed. Throws if it has not been, though it still may be.
  virtual void run(const std::shared_ptr<FileRequest>& request, std::chrono::milliseconds usual_time) = 0;
  /// One of our threads has had an answer from a file system.
  virtual void note_answer() noexcept = 0;
  /// Counts the descriptors that requests have opened, which only later requests can use.
  virtual void count_open_files(int change) noexcept = 0;

  /// Null outside an application.
  static FileRequestRunner*& of_process() noexcept;
  static bool is_needed() noexcept { return of_process() != nullptr && of_process()->serves_this_thread(); }

 protected:
  ~FileRequestRunner() = default;
};

/// The error of a request that was given up.
constexpr int kStalled = ETIME;
inline bool is_stall(const std::exception& error) {
  const auto* const cause = dynamic_cast<const std::system_error*>(&error);
  return cause != nullptr && cause->code().value() == kStalled;
}

/// Returns or throws what `work` does. It may go on after the caller has given up, so it must own all that it
/// uses. `usual_time` is what it may take although every file system answers.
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

/// The same for a call that returns -1 and sets errno. A request that cannot be made fails that way too.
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
