#pragma once

#include <cstdint>
#include <optional>

#include "core/format/records.hpp"

// What the kernel says of a rank's process.
namespace taushim::status {

enum class Presence : std::uint8_t {
  running,
  stopped,   ///< By a signal or a debugger.
  silent,    ///< On another node, and its heartbeat is overdue.
  gone,      ///< Ended without writing its results.
  finished,  ///< Wrote its results.
  unknown,   ///< Has no data that can be read.
};

/// A record that identifies the calling process.
format::Process this_process();

/// `running`, `stopped` or `gone`; nothing for a process that cannot be seen from here.
std::optional<Presence> presence_here(const format::Process& process);

/// Counts this process's threads without opening a descriptor. Zero if unknown.
std::uint32_t count_threads() noexcept;

}  // namespace taushim::status
