#pragma once

#include <compare>
#include <string>

#include "core/base/fields.hpp"
#include "core/format/rank_data.hpp"

namespace taushim {

/// A place in the program as reports name it. Addresses on one source line are one place.
struct Place {
  /// The function, or failing that the same as `address`.
  std::string caller;
  std::string file;
  std::uint32_t line = 0;
  /// `libfoo.so+0x1234`; empty where the line is known.
  std::string address;
  auto operator<=>(const Place&) const = default;

  /// `solve (solver.c:88)`, `solve (libfoo.so+0x1234)` or `libfoo.so+0x1234`, without C++ parameters.
  [[nodiscard]] std::string brief() const;
  /// The function without parameters. Addresses without a symbol are grouped by file, as `[libfoo.so]`.
  [[nodiscard]] std::string function() const;
  /// `solver.c:88`, or failing that the function, or the address.
  [[nodiscard]] std::string where() const;
};
TAUSHIM_FIELDS(Place, caller, file, line, address)

/// One function, called from one place.
struct CallSite {
  std::string function;
  /// Empty in a TAU profile without call sites.
  Place place;
  auto operator<=>(const CallSite&) const = default;

  /// `MPI_Send in solve (solver.c:88)`
  [[nodiscard]] std::string brief() const;
  /// `MPI_Send at solver.c:88`
  [[nodiscard]] std::string where() const;
};
TAUSHIM_FIELDS(CallSite, function, place)

std::string_view without_parameters(std::string_view function);

/// The note for a program or library whose names cannot be looked up, since its file is no longer the same.
std::string note_on_changed_file(const std::string& path);

Place place_of(const Frame& address, const SymbolTable& symbols);

/// The place of the site's innermost frame.
Place place_of(const SiteData& site, const SymbolTable& symbols);

}  // namespace taushim
