#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/base/numbering.hpp"
#include "core/format/place.hpp"

namespace taushim {

/// A job has few modules, so the offset alone tells most addresses apart.
struct FrameHash {
  std::size_t operator()(const Frame& address) const noexcept {
    return address.offset * 31 + address.module.size();
  }
};

/// Numbers a job's places and sites, the same way for every rank. Ranks repeat the same few addresses, so
/// each is looked up and formatted once.
class SiteIndex {
 public:
  std::uint32_t place_id(const Frame& address, const SymbolTable& symbols);
  std::uint32_t site_id(const SiteData& site, const SymbolTable& symbols);
  std::uint32_t site_id(const CallSite& site) { return sites_.id_of(site); }

  [[nodiscard]] const Place& place(std::uint32_t id) const { return places_[id]; }
  [[nodiscard]] const CallSite& site(std::uint32_t id) const { return sites_[id]; }
  [[nodiscard]] std::uint32_t sites() const { return sites_.size(); }

 private:
  Numbering<Place> places_;
  Numbering<CallSite> sites_;
  std::unordered_map<Frame, std::uint32_t, FrameHash> place_by_address_;
  /// Nearly every place calls one function.
  std::vector<std::vector<std::uint32_t>> sites_by_place_;
};

}  // namespace taushim
