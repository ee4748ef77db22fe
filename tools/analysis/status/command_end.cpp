#include "tools/analysis/status/command_end.hpp"

#include <nlohmann/json.hpp>

#include "core/base/guest.hpp"
#include "core/base/output.hpp"
#include "core/format/folder/run_layout.hpp"

namespace taushim::status {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CommandEnd, time, status, signal_received, is_launcher, saw_oom_kill,
                                   is_out_of_time)

void CommandEnd::save(const Path& run) const {
  write_file(layout::command_file(run), nlohmann::json(*this).dump() + "\n");
}

std::optional<CommandEnd> CommandEnd::of(const Path& run) {
  const std::optional<std::string> text = try_read_file(layout::command_file(run));
  return text ? unless_it_throws([&] { return nlohmann::json::parse(*text).get<CommandEnd>(); })
              : std::nullopt;
}

}  // namespace taushim::status
