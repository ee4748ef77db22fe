#include "core/format/place.hpp"

#include <fmt/format.h>

#include "core/base/files.hpp"

namespace taushim {

std::string_view without_parameters(std::string_view function) {
  int depth = 0;
  for (std::size_t at = function.rfind(')') + 1; at-- > 1;) {
    depth += function[at] == ')' ? 1 : function[at] == '(' ? -1 : 0;
    if (depth == 0) return function.substr(0, at).ends_with("operator") ? function : function.substr(0, at);
  }
  return function;
}

std::string Place::brief() const {
  if (caller == address) return address;
  return fmt::format("{} ({})", without_parameters(caller), line == 0 ? address : where());
}

std::string Place::function() const {
  if (caller != address) return std::string(without_parameters(caller));
  const std::size_t plus = address.rfind('+');
  return plus == std::string::npos ? "[unknown]" : "[" + address.substr(0, plus) + "]";
}

std::string Place::where() const {
  if (line == 0) return std::string(caller == address ? address : without_parameters(caller));
  return fmt::format("{}:{}", Path(file).filename().native(), line);
}

std::string CallSite::brief() const {
  return place.caller.empty() ? function : fmt::format("{} in {}", function, place.brief());
}

std::string CallSite::where() const {
  if (place.caller.empty()) return function;
  return fmt::format("{} {} {}", function, place.line == 0 ? "in" : "at", place.where());
}

std::string note_on_changed_file(const std::string& path) {
  return fmt::format(
      "the code of {} has no names, since that file has been rebuilt or removed, or cannot be read",
      Path(path).filename().native());
}

Place place_of(const Frame& address, const SymbolTable& symbols) {
  const SourceLine location = source_of(address, symbols);
  const std::string module = Path(address.module).filename();
  const std::string raw = fmt::format("{}{}{:#x}", module, module.empty() ? "" : "+", address.offset);
  return {location.function.empty() ? raw : location.function, location.file, location.line,
          location.line == 0 ? raw : ""};
}

Place place_of(const SiteData& site, const SymbolTable& symbols) {
  return site.frames.empty() ? Place{} : place_of(site.frames.front(), symbols);
}

}  // namespace taushim
