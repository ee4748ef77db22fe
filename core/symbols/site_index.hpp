#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/symbols/place.hpp"

namespace taushim {

/// A job has few modules, so the offset alone tells most addresses apart.
struct CodeAddressHash {
  std::size_t operator()(const CodeAddress& address) const noexcept {
    return address.offset * 31 + address.module.size();
  }
};

/// Numbers distinct values from 0, in order of first sight.
template <class Value>
class Numbering {
 public:
  Numbering() = default;
  Numbering(Numbering&&) noexcept = default;
  Numbering& operator=(Numbering&&) noexcept = default;

  std::uint32_t id_of(const Value& value) {
    const auto [entry, is_new] = ids_.try_emplace(value, size());
    if (is_new) values_.push_back(&entry->first);
    return entry->second;
  }
  const Value& operator[](std::uint32_t id) const { return *values_[id]; }
  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(values_.size()); }

 private:
  std::map<Value, std::uint32_t> ids_;
  std::vector<const Value*> values_;
};

/// Gives a job's places and sites numbers that hold on every rank. Ranks repeat the same few addresses, so
/// each is looked up and spelt once.
class SiteIndex {
 public:
  std::uint32_t place_id(const CodeAddress& address, const SymbolTable& symbols);
  std::uint32_t site_id(const SiteData& site, const SymbolTable& symbols);
  std::uint32_t site_id(const CallSite& site) { return sites_.id_of(site); }

  [[nodiscard]] const Place& place(std::uint32_t id) const { return places_[id]; }
  [[nodiscard]] const CallSite& site(std::uint32_t id) const { return sites_[id]; }
  [[nodiscard]] std::uint32_t sites() const { return sites_.size(); }

 private:
  Numbering<Place> places_;
  Numbering<CallSite> sites_;
  std::unordered_map<CodeAddress, std::uint32_t, CodeAddressHash> place_by_address_;
  /// Nearly every place calls one function.
  std::vector<std::vector<std::uint32_t>> sites_by_place_;
};

}  // namespace taushim
