#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include "core/runtime/helpers/helper_program.hpp"

namespace taushim {
namespace {

using std::chrono::milliseconds;

TEST(JobHelper, GivesWhatItSaidAndLeavesNoChild) {
  const std::string input(1 << 20, 'x');
  const HelperOutput done =
      run_helper({"/bin/sh", "-c", "/bin/cat; echo \"said$HOME\" >&2"}, milliseconds(60000), input);
  EXPECT_EQ(done.errors, "said\n");
  EXPECT_TRUE(done.output == input);
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG | __WALL), -1);
}

TEST(JobHelper, OneThatIsStuckIsStopped) {
  EXPECT_THAT(
      [] {
        run_helper({"/bin/sleep", "1000"}, milliseconds(20));
      },
      testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("took too long")));
}

}  // namespace
}  // namespace taushim
