#include "core/base/text.hpp"
#include "page_template.hpp"
#include "tools/render/page/page_data.hpp"
#include "tools/render/report_formats.hpp"

namespace taushim {

void write_html_report(Output& out, Report& report, bool with_source) {
  constexpr std::string_view kMark = "PAGE_DATA";
  const std::string_view page = page_template();
  const std::size_t mark = page.find(kMark);
  out.write(page.substr(0, mark));
  // Only `<` can end a script element, and JSON has it only inside strings.
  const std::string data = json_text(page_data_of(report, with_source));
  out.print("{}", fmt::join(split(data, '<'), "\\u003c"));
  out.write(page.substr(mark + kMark.size()));
}

}  // namespace taushim
