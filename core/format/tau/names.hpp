#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/format/rank_data.hpp"

// What TAU calls things. Its readers rely on these spellings, trailing blanks included.
namespace taushim::tau {

constexpr std::string_view kRootTimer = ".TAU application";
constexpr std::string_view kRootGroup = "TAU_UTILITY";
constexpr std::string_view kSentToAll = "Message size sent to all nodes";
constexpr std::string_view kReceivedFromAll = "Message size received from all nodes";
constexpr std::string_view kReceivedInWait = "Message size received in wait";

/// `MPI_Send()  `, or an application's own name.
std::string timer_name(const SiteData& site);

/// `[SAMPLE] solve [{a.c} {7}]`
std::string sample_name(const Frame& address, const SymbolTable& symbols);

/// `[CALLSITE] MPI_Send() [@] [solve] [{a.c} {12}]`, with a further `[@]` part for each outer frame.
std::string call_site_name(const SiteData& site, const SymbolTable& symbols);

/// `Message size for all-reduce` for MPI_Allreduce; nothing for a call that is no collective.
std::optional<std::string> collective_event_name(std::string_view function);

/// TAU's files have no escapes, so this replaces what would break a line or its quotes, and cuts long text.
std::string safe_name(std::string_view text);

}  // namespace taushim::tau
