#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace taushim {

/// The processes that analyse one trace together. Every operation is collective, except `send` and `receive`.
class Team {
 public:
  virtual ~Team() = default;

  [[nodiscard]] virtual int size() const = 0;
  /// This process's number, from 0.
  [[nodiscard]] virtual int number() const = 0;

  /// An all-to-all: takes the bytes for each process, and returns the bytes from each.
  virtual std::vector<std::string> exchange(std::vector<std::string> to_each) = 0;
  /// Gives process 0's bytes.
  virtual std::string broadcast(std::string bytes) = 0;
  virtual std::uint64_t least(std::uint64_t value) = 0;

  static constexpr int kLongestSingle = 256;
  /// Sends at most `kLongestSingle` bytes to another process. It may block until that one calls `receive`.
  virtual void send(int process, const std::string& bytes) = 0;
  /// From any process.
  virtual std::string receive() = 0;

  /// Process 0 gets the bytes of each, and the others get none.
  std::vector<std::string> gather(std::string bytes) {
    std::vector<std::string> to_each(static_cast<std::size_t>(size()));
    to_each.front() = std::move(bytes);
    to_each = exchange(std::move(to_each));
    if (number() != 0) to_each.clear();
    return to_each;
  }

  std::uint64_t most(std::uint64_t value) { return ~least(~value); }
};

/// One process, as in `taushim report`.
class TeamOfOne final : public Team {
 public:
  [[nodiscard]] int size() const override { return 1; }
  [[nodiscard]] int number() const override { return 0; }
  std::vector<std::string> exchange(std::vector<std::string> to_each) override { return to_each; }
  std::string broadcast(std::string bytes) override { return bytes; }
  std::uint64_t least(std::uint64_t value) override { return value; }
  void send(int /*process*/, const std::string& bytes) override { unread_ = bytes; }
  std::string receive() override { return std::exchange(unread_, {}); }

 private:
  std::string unread_;
};

}  // namespace taushim
