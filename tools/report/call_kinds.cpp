#include "tools/report/call_kinds.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "core/base/text.hpp"

namespace taushim {
namespace {

struct Family {
  CallKind kind;
  std::string_view members;
};

constexpr std::array<Family, 7> kFamilies = {{
    {CallKind::all_to_all,
     "BARRIER ALLREDUCE ALLGATHER ALLGATHERV ALLTOALL ALLTOALLV ALLTOALLW REDUCE_SCATTER "
     "REDUCE_SCATTER_BLOCK "
     "COMM_DUP COMM_DUP_WITH_INFO COMM_SPLIT COMM_SPLIT_TYPE COMM_CREATE CART_CREATE CART_SUB GRAPH_CREATE "
     "DIST_GRAPH_CREATE DIST_GRAPH_CREATE_ADJACENT WIN_CREATE WIN_ALLOCATE WIN_ALLOCATE_SHARED WIN_FENCE "
     "WIN_FREE"},
    {CallKind::all_to_one, "REDUCE GATHER GATHERV"},
    {CallKind::one_to_all, "BCAST SCATTER SCATTERV"},
    {CallKind::prefix, "SCAN EXSCAN"},
    {CallKind::neighbors,
     "NEIGHBOR_ALLGATHER NEIGHBOR_ALLGATHERV NEIGHBOR_ALLTOALL NEIGHBOR_ALLTOALLV NEIGHBOR_ALLTOALLW"},
    {CallKind::point_to_point,
     "SEND SSEND RECV MRECV SENDRECV SENDRECV_REPLACE PROBE MPROBE WAIT WAITALL WAITANY WAITSOME WIN_START "
     "WIN_COMPLETE WIN_WAIT"},
    {CallKind::poll, "TEST TESTALL TESTANY TESTSOME IPROBE IMPROBE REQUEST_GET_STATUS PARRIVED WIN_TEST"},
}};

CallKind kind_of_stem(std::string_view stem) {
  for (const Family& family : kFamilies) {
    const auto members = split(family.members, ' ');
    if (std::find(members.begin(), members.end(), stem) != members.end()) return family.kind;
  }
  return stem.starts_with("FILE_") ? CallKind::file : CallKind::local;
}

// `IBCAST` for MPI_Ibcast_c.
std::string stem_of(std::string_view function) {
  if (function.ends_with("_c")) function.remove_suffix(2);
  return upper_case(function.substr(function.find('_') + 1));
}

CallKind kind_started_by(std::string_view stem) {
  constexpr std::string_view kPersistent = "_INIT";
  if (stem.ends_with(kPersistent)) {
    stem.remove_suffix(kPersistent.size());
  } else if (stem.starts_with('I')) {
    stem.remove_prefix(1);
  } else {
    return CallKind::local;
  }
  const CallKind kind = kind_of_stem(stem);
  return kind <= CallKind::neighbors ? kind : CallKind::local;
}

}  // namespace

CallKind kind_of_call(std::string_view function) {
  const std::string stem = stem_of(function);
  const CallKind kind = kind_of_stem(stem);
  return kind != CallKind::local ? kind : kind_started_by(stem);
}

bool only_starts_a_collective(std::string_view function) {
  return kind_started_by(stem_of(function)) != CallKind::local;
}

}  // namespace taushim
