#include <gtest/gtest.h>

#include "core/summary/own_code.hpp"
#include "tools/render/findings/subject.hpp"

namespace taushim {
namespace {

TEST(CodeNames, AFunctionsNameIsBrief) {
  EXPECT_EQ(brief_name({.caller = "std::pair<int, int> mesh::split<double, 3>"}), "mesh::split<...>");
  EXPECT_EQ(brief_name({.caller = "operator new"}), "operator new");
  EXPECT_EQ(brief_name({.caller = "<module>", .file = "a.py"}), "<module>");
}

TEST(CodeNames, AnEmbeddedInterpreterIsNotTheProgramsOwnCode) {
  using Origin = PathStep::Origin;
  const auto step = [](const char* function, const char* file, Origin origin) {
    return PathStep{{.caller = function, .address = file}, origin};
  };
  CallPath path = {step("main", "mpb+0x10", Origin::program),
                   step("scm_call_n", "libguile.so+0x20", Origin::library)};
  EXPECT_EQ(own_step(path), 1U);
  path.push_back(step("mpb+0x30", "mpb+0x30", Origin::program));
  EXPECT_EQ(own_step(path), 0U);
}

}  // namespace
}  // namespace taushim
