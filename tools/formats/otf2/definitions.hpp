#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/base/numbering.hpp"
#include "core/format/trace/trace.hpp"
#include "tools/formats/otf2/archive.hpp"

namespace taushim::trace {

/// A trace's definitions as OTF2 numbers them. Locations and metrics keep the trace's indices. Communicators
/// have only the ranks that the trace has, so a part of a job is a whole one to a viewer.
class Otf2Definitions {
 public:
  enum Attribute : OTF2_AttributeRef {
    call_site,
    caller,
    bytes_sent,
    bytes_received,
    failed_polls,
    in_polls
  };

  struct SiteRefs {
    OTF2_RegionRef region = OTF2_UNDEFINED_REGION;
    OTF2_SourceCodeLocationRef source = OTF2_UNDEFINED_SOURCE_CODE_LOCATION;
    OTF2_StringRef caller = OTF2_UNDEFINED_STRING;
    /// Nothing where OTF2 has no such collective.
    std::optional<OTF2_CollectiveOp> collective;
  };

  explicit Otf2Definitions(const Trace& trace);

  [[nodiscard]] const SiteRefs& site(std::uint32_t index) const { return sites_[index]; }
  OTF2_CommRef communicator(std::uint32_t index) { return communicators_.id_of(index); }
  /// A world rank's rank in its group of the communicator; nothing if the trace lacks it.
  std::optional<std::uint32_t> rank_in(std::uint32_t communicator, int rank);
  /// The root field of a collective that `rank` takes part in.
  std::uint32_t root_in(std::uint32_t communicator, int root, int rank, bool has_root);

  /// `events` is the number that each location has, and they lie from `start` to `end`. `metrics` is the
  /// number of values for each thread that has any. Those get a location of their own after all threads',
  /// since a reader such as Pipit takes a metric on a thread's location for a reading at the next entry or
  /// exit.
  void write(const Otf2Archive& archive, const std::vector<std::uint64_t>& events,
             const std::map<std::size_t, std::uint64_t>& metrics, Nanoseconds start, Nanoseconds end);

 private:
  /// Maps a world rank to its rank in its own group of a communicator.
  using Members = std::unordered_map<int, std::uint32_t>;

  OTF2_StringRef text(std::string_view raw);
  [[nodiscard]] std::vector<int> group_of(std::uint32_t communicator, bool second) const;
  const Members& members(std::uint32_t communicator);
  void write_locations(const std::vector<std::uint64_t>& events,
                       const std::map<std::size_t, std::uint64_t>& metrics);
  void write_regions();
  void write_communicators();
  void write_attributes_and_metrics();

  const Trace& trace_;
  const Otf2Archive* archive_ = nullptr;
  OTF2_GlobalDefWriter* writer_ = nullptr;
  Numbering<std::string> texts_;
  OTF2_StringRef texts_written_ = 0;
  /// The first site of each region.
  std::vector<std::uint32_t> regions_;
  Numbering<std::pair<std::string, std::uint32_t>> sources_;
  std::vector<SiteRefs> sites_;
  /// Maps a world rank to its index among the ranks in the trace.
  std::map<int, std::uint64_t> places_;
  Numbering<std::uint32_t> communicators_;
  std::unordered_map<std::uint32_t, Members> members_;
  std::size_t members_held_ = 0;
};

}  // namespace taushim::trace
