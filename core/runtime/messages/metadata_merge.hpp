#pragma once

#include <set>
#include <string>

#include "core/format/rank_data.hpp"
#include "core/runtime/messages/transport.hpp"

namespace taushim {

/// Collective: the keys whose value is the same on every rank. Rank 0 broadcasts its pairs, and each rank
/// removes those that it lacks or has another value for. Only these keys may be dropped from a rank's data:
/// otherwise a reader could not tell a dropped pair from one that the rank never had.
std::set<std::string> find_shared_keys(Transport& peers, const Metadata& own);

/// The outcome of a job's metadata merge, which happens once.
struct MetadataMerge {
  /// The pairs that all ranks had at the time of the merge.
  Metadata shared;
  double seconds = 0;

  /// Collective.
  static MetadataMerge run(Transport& peers, const Metadata& own) noexcept;

  /// Whether all ranks had this key with this value.
  [[nodiscard]] bool covers(const Metadata::value_type& pair) const {
    const auto found = shared.find(pair.first);
    return found != shared.end() && found->second == pair.second;
  }
};

}  // namespace taushim
