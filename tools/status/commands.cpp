#include "tools/commands.hpp"

namespace taushim {

void add_status_command(CLI::App& /*app*/) {}

}  // namespace taushim
