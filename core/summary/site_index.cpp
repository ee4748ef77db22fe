#include "core/summary/site_index.hpp"

namespace taushim {

std::uint32_t SiteIndex::place_id(const Frame& address, const SymbolTable& symbols) {
  if (const auto known = place_by_address_.find(address); known != place_by_address_.end())
    return known->second;
  return place_by_address_[address] = places_.id_of(place_of(address, symbols));
}

std::uint32_t SiteIndex::site_id(const SiteData& site, const SymbolTable& symbols) {
  const std::uint32_t place = site.frames.empty() ? places_.id_of({}) : place_id(site.frames[0], symbols);
  if (place >= sites_by_place_.size()) sites_by_place_.resize(places_.size());
  for (const std::uint32_t id : sites_by_place_[place]) {
    if (sites_[id].function == site.timer) return id;
  }
  return sites_by_place_[place].emplace_back(sites_.id_of({site.timer, places_[place]}));
}

}  // namespace taushim
