#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "wrappers/forms/tracked_requests.hpp"

// Per-thread buffers for calls on arrays of requests. They allocate only for an array larger than before.
namespace taushim {

class RequestArray {
 public:
  /// Statuses to use when the caller passes MPI_STATUSES_IGNORE.
  [[nodiscard]] MPI_Status* statuses() { return statuses_.data(); }

 protected:
  template <class>
  friend class ArrayPool;

  /// The stack position of the call that uses this; zero if there is none.
  std::uintptr_t borrower_ = 0;
  /// The application's array in the latest call that used this.
  const MPI_Request* requests_ = nullptr;
  int capacity_ = 0;
  std::vector<MPI_Status> statuses_;
};

/// For MPI_Waitall. It completes every request, so they are looked up beforehand, while messages travel.
class TakenRequests : public RequestArray {
 public:
  static constexpr bool kRemembersHandles = false;

  void reserve(std::size_t count) { taken_.resize(count); }
  /// Returns whether there is anything to record.
  bool begin(int count, const MPI_Request* requests, format::Waiting& waiting) noexcept;
  void end(Site& site, int result, const MPI_Request* requests, const MPI_Status* statuses) noexcept;

 private:
  struct Taken {
    int index;
    TrackedRequest request;
  };

  std::vector<Taken> taken_;
  const Taken* end_ = nullptr;
};

/// For calls that may complete few of their requests. Only the handles are copied beforehand, and those that
/// complete are looked up afterwards. A loop mostly passes the same array, so the copy is kept, and with it
/// what the call waits for.
class WatchedRequests : public RequestArray {
 public:
  static constexpr bool kRemembersHandles = true;

  void reserve(std::size_t count);
  void begin(int count, const MPI_Request* requests) noexcept;
  void write_to(format::Waiting& waiting) noexcept;

  [[nodiscard]] bool has_changed(int index) const { return handles_[index] != requests_[index]; }
  /// Does nothing if `index` is MPI_UNDEFINED.
  void complete(Site& site, int index, const MPI_Status& status) noexcept;
  void end(int result) {
    if (result != MPI_SUCCESS) [[unlikely]] {
      discard_failed();
    }
    borrower_ = 0;
  }

 private:
  static constexpr int kBlock = 256;
  static constexpr int kNotCounted = -1;
  static constexpr std::size_t kListed = std::tuple_size_v<decltype(format::Waiting::targets)>;

  void copy_changes(int count) noexcept;
  void discard_failed() noexcept;
  void count_live();
  void extend_list();
  void strike_off(int index);
  void forget_list() { listed_ = listed_until_ = 0; }

  int count_ = 0;
  bool has_seen_cancellation_ = false;
  std::uint64_t ticket_ = 0;
  std::vector<MPI_Request> handles_;
  /// How many handles stand for a request, in all and in each block; or `kNotCounted`.
  int live_ = 0;
  std::vector<int> live_in_block_;

  /// The live requests before `listed_until_`, and what they wait for.
  int listed_ = 0;
  int listed_until_ = 0;
  std::array<int, kListed> indices_{};
  std::array<format::WaitTarget, kListed> targets_{};
};

/// A callback or a coroutine may make such a call while another is under way, so each call borrows an array.
/// A call left by an exception or a longjmp holds its array until another has the same stack position.
template <class Array>
class ArrayPool {
 public:
  /// Null if there are no requests, or no memory. The array's `end` gives it back.
  Array* borrow(std::uintptr_t stack, int count, const MPI_Request* requests) {
    if (count <= 0 || requests == nullptr) return nullptr;
    Array* const array = latest_;
    if (array == nullptr || array->borrower_ != 0 || array->capacity_ < count ||
        (Array::kRemembersHandles && array->requests_ != requests)) [[unlikely]] {
      return borrow_another(stack, count, requests);
    }
    array->borrower_ = stack;
    return array;
  }

 private:
  Array* borrow_another(std::uintptr_t stack, int count, const MPI_Request* requests) noexcept;

  Array* latest_ = nullptr;
  /// The most recently used comes first.
  std::vector<std::unique_ptr<Array>> arrays_;
};

}  // namespace taushim
