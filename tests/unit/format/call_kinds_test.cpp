#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/format/call_kinds.hpp"
#include "core/format/tau/names.hpp"

namespace taushim {
namespace {

TEST(CallKinds, ACollectiveHasItsShapeInEveryForm) {
  for (const char* function : {"MPI_Allreduce", "MPI_Iallreduce_c", "MPIX_Allreduce_init", "MPI_ALLREDUCE",
                               "MPI_Reduce_scatter", "MPI_Comm_split"})
    EXPECT_EQ(kind_of_call(function).shape(), CallShape::all_to_all) << function;
  EXPECT_EQ(kind_of_call("MPI_Igatherv").shape(), CallShape::all_to_one);
  EXPECT_EQ(kind_of_call("MPI_Scatter_init_c").shape(), CallShape::one_to_all);
  EXPECT_EQ(kind_of_call("MPI_Exscan").shape(), CallShape::prefix);
  EXPECT_EQ(kind_of_call("MPI_Neighbor_alltoallw").shape(), CallShape::neighbors);
  EXPECT_EQ(kind_of_call("MPI_Ibcast").mode, CallMode::starts);
  EXPECT_EQ(kind_of_call("MPI_Bcast_c").name, "MPI_Bcast");
}

TEST(CallKinds, OnlyWhatMayWaitForAnotherRankIsNotLocal) {
  for (const char* function : {"MPI_Isend", "MPI_Bsend", "MPI_Recv_init", "MPI_Init", "MPI_Reduce_local",
                               "MPI_Test_cancelled", "MPI_Put", "MPI_Zzz", ""})
    EXPECT_EQ(kind_of_call(function).shape(), CallShape::local) << function;
  for (const char* function : {"MPI_Ssend", "MPI_Recv_c", "MPI_Waitsome", "MPI_Mprobe", "MPI_Win_wait"})
    EXPECT_EQ(kind_of_call(function).shape(), CallShape::point_to_point) << function;
  for (const char* function : {"MPI_Iprobe", "MPI_Testall", "MPI_Parrived"})
    EXPECT_EQ(kind_of_call(function).shape(), CallShape::poll) << function;
  EXPECT_EQ(kind_of_call("MPI_File_sync").shape(), CallShape::file);
}

TEST(CallKinds, SynchronizeOnlyIfEveryMemberNeedsEveryOther) {
  for (const char* function : {"MPI_Barrier", "MPI_Allgather_c", "MPI_Comm_split_type"})
    EXPECT_TRUE(kind_of_call(function).synchronizes()) << function;
  for (const char* function : {"MPI_Ibarrier", "MPI_Allgatherv", "MPI_Bcast", "MPI_Comm_dup"})
    EXPECT_FALSE(kind_of_call(function).synchronizes()) << function;
}

TEST(CallKinds, GiveTausNamesForSizes) {
  EXPECT_EQ(tau::collective_event_name("MPI_Allgatherv_c"), "Message size for all-gather");
  EXPECT_EQ(tau::collective_event_name("MPI_Iallgatherv"), "Message size for iall-gatherv");
  EXPECT_EQ(tau::collective_event_name("MPI_Bcast_init"), std::nullopt);
  EXPECT_EQ(tau::collective_event_name("MPI_Barrier"), std::nullopt);
}

}  // namespace

}  // namespace taushim
