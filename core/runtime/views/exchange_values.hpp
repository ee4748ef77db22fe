#pragma once

#include <span>
#include <vector>

#include "core/runtime/messages/network.hpp"
#include "core/runtime/views/timer_values.hpp"

namespace taushim::views {

/// Collective over `members`, which are world ranks and include this one and, unless the pattern is
/// all-to-all, `sink`. Returns what the pattern gives this rank, in member order. It runs over a tree of
/// messages with `tag`, so it needs no MPI communicator, of which a library has only so many.
std::vector<TimerValues> exchange_values(Network& network, std::span<const int> members, int tag,
                                         ViewPattern pattern, int sink, const TimerValues& own);

}  // namespace taushim::views
