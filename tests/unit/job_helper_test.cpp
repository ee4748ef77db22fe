#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include "core/job/job_trace_helper.hpp"

namespace taushim {
namespace {

using std::chrono::milliseconds;

TEST(JobHelper, GivesWhatItSaidAndLeavesNoChild) {
  EXPECT_EQ(run_helper({"/bin/sh", "-c", "echo ignored; echo \"said$HOME\" >&2"}, milliseconds(60000)),
            "said\n");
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
