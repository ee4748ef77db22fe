#pragma once

#include <set>

#include "core/format/rank_data.hpp"

namespace taushim {

/// Looks addresses up in their files with libdw. An address gets no entry if its file cannot be read here or
/// was rebuilt, and an empty one if the file has nothing to say about it.
SymbolTable resolve_frames(const std::set<Frame>& frames);
/// The same, but for a file that was rebuilt it also tries `program`, which leads to a running process's own.
SymbolTable resolve_in_job(const std::set<Frame>& frames, const std::string& program);

/// Resolves the frames that `symbols` lacks. Each gets an entry, which is empty if nothing was found.
SymbolTable resolve_missing(const std::set<Frame>& frames, const SymbolTable& symbols);

}  // namespace taushim
