#include <stdexcept>

#include "tools/formats/otf2/export.hpp"

namespace taushim::trace {

void write_otf2(Excerpt& /*excerpt*/, const Path& /*anchor*/) {
  throw std::runtime_error(
      "this taushim was built without OTF2; install OTF2 3.0 or later and build it again");
}

}  // namespace taushim::trace
