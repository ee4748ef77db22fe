#include "core/format/folder/launch_file.hpp"

#include <charconv>

#include "core/base/text.hpp"
#include "core/format/folder/run_layout.hpp"

namespace taushim {

std::string LaunchFile::text() const {
  return fmt::format("{}\n{}\n{:016x}\n{}", launch_id, start, run_id,
                     command_id.empty() ? "" : command_id + "\n");
}

LaunchFile LaunchFile::parse(std::string_view text) {
  std::vector<std::string_view> lines = split(text, '\n');
  lines.resize(4, "");
  LaunchFile launch{.launch_id = std::string(lines[0]), .command_id = std::string(lines[3])};
  std::from_chars(lines[1].begin(), lines[1].end(), launch.start);
  std::from_chars(lines[2].begin(), lines[2].end(), launch.run_id, 16);
  return launch;
}

LaunchFile LaunchFile::of(const Path& run) {
  return parse(try_read_file(layout::launch_file(run)).value_or(""));
}

}  // namespace taushim
