#include "tools/analysis/symbols/source_lines.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace taushim {
namespace {

// Only source files are quoted. The path comes from a run that someone else may have made, and the lines go
// into a page that gets passed on, so any other file could leak.
bool has_source_suffix(const Path& file) {
  constexpr std::string_view kSuffixes =
      " .C .CC .CPP .CXX .C++ .H .HH .HPP .HXX .H++ .INC .INL .IPP .TCC .TPP .CU .CUH .HIP .F .FOR .FPP .FTN "
      ".F77 .F90 "
      ".F95 .F03 .F08 .F18 .PY .PYX .RS .JL .GO .ZIG .D .CHPL ";
  return kSuffixes.find(" " + upper_case(file.extension().native()) + " ") != std::string_view::npos;
}

}  // namespace

std::optional<SourceLines> source_around(const Path& file, std::size_t line) {
  constexpr std::size_t kBefore = 5, kAfter = 2, kLongestLine = 240;
  struct stat status {};
  if (line == 0 || !has_source_suffix(file) || stat(file.c_str(), &status) != 0) return std::nullopt;
  const std::string text = try_read_file(file).value_or("");
  std::vector<std::string_view> all = split(text, '\n');
  if (!all.empty() && all.back().empty()) all.pop_back();
  if (line > all.size()) return std::nullopt;
  SourceLines source{line - std::min(line - 1, kBefore), {}, static_cast<double>(status.st_mtim.tv_sec)};
  for (std::size_t number = source.first; number <= std::min(line + kAfter, all.size()); ++number) {
    std::string_view own = all[number - 1];
    if (own.ends_with('\r')) own.remove_suffix(1);
    source.lines.push_back(std::string(own.substr(0, kLongestLine)) +
                           (own.size() > kLongestLine ? "..." : ""));
  }
  return source;
}

}  // namespace taushim
