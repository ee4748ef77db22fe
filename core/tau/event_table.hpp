#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "core/base/output.hpp"

namespace taushim::tau {

enum ReservedEvent : std::int32_t {
  kInitEvent = 60000,
  kFlushCloseEvent = 60003,
  kWallClockEvent = 60005,
  kSendEvent = 60007,
  kReceiveEvent = 60008,
};

/// A rank's `events.N.edf`. Names must have passed through `safe_name`.
class EventTable {
 public:
  /// `name` with its type, as in a profile.
  std::int32_t timer(std::string_view name, std::string_view group);
  std::int32_t user_event(std::string_view name);
  void write(Output& out) const;

 private:
  std::int32_t define(std::string definition);

  std::map<std::string, std::int32_t> ids_;
  std::int32_t last_id_ = 0;
};

}  // namespace taushim::tau
