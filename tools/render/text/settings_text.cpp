#include "tools/render/text/settings_text.hpp"

#include "core/base/text.hpp"

namespace taushim {

void write_settings(Output& out, const Settings& settings) {
  for (const Setting& setting : setting_table()) {
    const std::string value = setting.show(settings);
    const std::string usual = setting.show(Settings{});
    out.print("{}={}", setting.name, printable(value));
    if (value != usual) out.print("  (default: {})", usual.empty() ? "not set" : usual);
    out.print("\n    {}\n", setting.meaning);
  }
}

void write_settings_reference(Output& out) {
  out.write("| Variable | Default | Meaning |\n|---|---|---|\n");
  for (const Setting& setting : setting_table()) {
    const std::string usual = setting.show(Settings{});
    out.print("| `{}` | {} | {} |\n", setting.name, usual.empty() ? "not set" : fmt::format("`{}`", usual),
              setting.meaning);
  }
}

}  // namespace taushim
