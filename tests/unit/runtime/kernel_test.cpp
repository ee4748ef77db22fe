#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "core/base/guest.hpp"
#include "core/runtime/observe/kernel/hardware_counters.hpp"
#include "core/runtime/observe/kernel/kernel_work.hpp"
#include "tests/unit/support.hpp"

namespace taushim {
namespace {

// Many machines have no hardware counters, so two software events stand in for them.
TEST(HardwareCounters, CountTheEventsOfOneThread) {
  HardwareCounters counters(kernel_thread_id(), {{{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
                                                  {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK}}});
  const auto before = counters.read();
  if (!before) GTEST_SKIP() << "the kernel refuses perf_event_open";
  constexpr std::size_t kPages = 300;
  for (std::size_t i = 0; i < kPages; ++i) {
    void* const page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *static_cast<volatile char*>(page) = 1;
    munmap(page, 1);
  }
  const auto after = counters.read().value();
  EXPECT_NEAR(after[0] - (*before)[0], kPages, 0.15 * kPages);
  EXPECT_GT(after[1], (*before)[1]);
}

TEST(HardwareCounters, GiveNothingIfTheKernelLacksOneEvent) {
  HardwareCounters counters(kernel_thread_id(),
                            {{{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS}, {PERF_TYPE_SOFTWARE, 9999}}});
  EXPECT_FALSE(counters.read());
}

struct KernelWorkTest : testing::Test {
  std::map<std::string, double> seconds() {
    work.give_up_waiting();
    std::map<std::string, double> by_name;
    for (const KernelTimeData& time : data_of(recorder).kernel_times)
      by_name[std::string(time.name())] += time.seconds;
    return by_name;
  }

  Recorder recorder{{}};
  KernelTimes times{recorder.block()};
  KernelWork work{times};
};

TEST_F(KernelWorkTest, LeavesOutTheKernelsTimeInsideMpiAndFileCalls) {
  recorder.block().header().world_size = 1;
  work.add_return(0, SYS_getppid, 0.01);
  work.settle({.system = 0.9,
               .in_mpi = 1,
               .in_file_calls = 0.3,
               .elsewhere = 1,
               .sampled_in_mpi = 0.4,
               .sampled_elsewhere = 1},
              0.01);
  EXPECT_TRUE(seconds().empty());
}

TEST_F(KernelWorkTest, WeighsFaultsAgainstCallsByWhatEachCostAlone) {
  recorder.block().header().world_size = 1;
  work.add_faults(0, 2e6);
  work.settle({.system = 10, .elsewhere = 10}, 0.01);
  work.add_return(0, SYS_getppid, 5);
  work.settle({.system = 20, .elsewhere = 20}, 0.01);
  work.add_faults(0, 6e5);
  work.add_return(0, SYS_getppid, 0.5);
  work.settle({.system = 24, .elsewhere = 24}, 0.01);
  EXPECT_NEAR(seconds()["page faults"], 13, 0.01);
  EXPECT_NEAR(seconds()["getppid"], 11, 0.01);
}

TEST_F(KernelWorkTest, TakesAFewSlowFaultsForHugePagesIfTheMemoryGrows) {
  recorder.block().header().world_size = 1;
  work.settle({.system = 1, .page_faults = 100, .elsewhere = 1, .resident_bytes = 200e6}, 0.01);
  work.add_faults(0, 100);
  work.settle({.system = 2, .page_faults = 200, .elsewhere = 2, .resident_bytes = 400e6}, 0.01);
  work.settle({.system = 5, .page_faults = 300, .elsewhere = 5, .resident_bytes = 400e6}, 0.01);
  EXPECT_NEAR(seconds()["page faults"], 2, 0.01);
  EXPECT_NEAR(seconds()["system calls"], 3, 0.01);
}

}  // namespace
}  // namespace taushim
