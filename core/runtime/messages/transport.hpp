#pragma once

#include <string>
#include <string_view>

namespace taushim {

/// Messages between the ranks of a job, which the application never sees. A message that cannot be
/// delivered arrives empty, so that every rank goes on to the next step.
class Transport {
 public:
  virtual ~Transport() = default;
  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  /// Returns only when the receiver has asked for it, so senders cannot flood one rank.
  virtual void send(int to, std::string_view bytes) noexcept = 0;
  virtual std::string receive(int from) noexcept = 0;
};

}  // namespace taushim
