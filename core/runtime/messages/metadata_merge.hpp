#pragma once

#include <set>
#include <string>

#include "core/format/rank_data.hpp"
#include "core/runtime/messages/transport.hpp"

namespace taushim {

/// Collective: the keys whose value is the same on every rank. Rank 0 broadcasts its pairs, and each rank
/// strikes out those that it lacks or has otherwise. Only these may be dropped: a pair that rank 0 shares
/// with some ranks alone could not be told from one that the others never had.
std::set<std::string> find_shared_keys(Transport& peers, const Metadata& own);

/// The outcome of the one merge of a job.
struct MetadataMerge {
  /// As they stood then.
  Metadata shared;
  double seconds = 0;

  /// Collective.
  static MetadataMerge run(Transport& peers, const Metadata& own) noexcept;

  /// Whether all ranks had this pair, value and all.
  [[nodiscard]] bool covers(const Metadata::value_type& pair) const {
    const auto found = shared.find(pair.first);
    return found != shared.end() && found->second == pair.second;
  }
};

}  // namespace taushim
