#include "tools/render/page/page.hpp"

#include "core/base/text.hpp"
#include "page_template.hpp"

namespace taushim {

void write_page(Output& out, const Json& data) {
  constexpr std::string_view kMark = "PAGE_DATA";
  const std::string_view page = page_template();
  const std::size_t mark = page.find(kMark);
  out.write(page.substr(0, mark));
  // Only `<` can end a script element, and JSON has it only inside strings.
  out.print("{}", fmt::join(split(json_text(data), '<'), "\\u003c"));
  out.write(page.substr(mark + kMark.size()));
}

}  // namespace taushim
