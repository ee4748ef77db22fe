#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/summary/path_index.hpp"

namespace taushim::status {

/// Ranks with the same frames share one path, so that a large job takes little memory.
using SharedPath = std::shared_ptr<const CallPath>;

/// Where one thread was last seen, or several that do the same.
struct StackState {
  std::uint32_t threads = 1;
  std::uint32_t flags = 0;
  std::string system_call;
  /// When it got these flags, in seconds since the epoch, and how long ago that is.
  double since = 0;
  double seconds = 0;
  /// The whole stack, and its outer part that has not changed for a while. Neither is null.
  SharedPath last;
  SharedPath steady;

  [[nodiscard]] bool is(format::Stack::Flag flag) const { return (flags & flag) != 0; }
};

/// The step to name as a thread's place: the user's own code, or else the innermost that is no language's
/// runtime. `path` must not be empty.
std::size_t step_to_name(const CallPath& path);

/// Collects the frames of a job's stacks, so that their names are looked up all at once.
class StackNames {
 public:
  /// The result's paths stay empty until `name_all`. Frames that have been on the stack since `steady_since`
  /// count as steady.
  StackState add(const RankData& rank, const StackData& stack, Ticks steady_since);
  void name_all(SymbolTable& symbols, const FindNames& find_names);

 private:
  /// By the program's file, and then by the frames, innermost first.
  std::map<std::string, std::map<std::vector<Frame>, std::shared_ptr<CallPath>>, std::less<>> paths_;
};

}  // namespace taushim::status
