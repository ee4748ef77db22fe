#pragma once

#include <vector>

#include "core/base/fields.hpp"
#include "core/format/rank_data.hpp"

namespace taushim {

/// One execution of a blocking collective, over the members that have been merged so far.
struct Instance {
  /// `format::Instances::hash_of`
  std::uint64_t hash = 0;
  /// By `key_of_site`. Zero if the members called it from different sites.
  std::uint32_t site = 0;
  int members = 1;
  /// The member with the shortest call came last.
  int last_rank = 0;
  float shortest = 0;
  float sum = 0;
};

/// A job's sample of its collectives. Its size has a bound, however many communicators there are.
struct InstanceList {
  /// Every member of an instance has kept it if its hash is at most this.
  std::uint64_t limit = UINT64_MAX;
  /// In the order of their hashes.
  std::vector<Instance> entries;

  void merge(const InstanceList& other);
};
TAUSHIM_FIELDS(InstanceList, limit, entries)

}  // namespace taushim
