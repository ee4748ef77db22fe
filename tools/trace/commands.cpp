#include "tools/commands.hpp"

namespace taushim {

void add_trace_commands(CLI::App& /*app*/) {}

}  // namespace taushim
