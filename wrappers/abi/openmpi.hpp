#pragma once

// Open MPI 4 and 5. Included by library.hpp; each header in this folder defines the same names.
namespace taushim {

/// Whether MPI_Isendrecv's request gives the status of its receive.
constexpr bool kIsendrecvHasStatus = true;

// The fields of a status are part of the ABI. Reading them is exact past 2 GiB and costs no call.
inline std::uint64_t bytes_in(const MPI_Status& status) { return status._ucount; }
inline bool was_cancelled(const MPI_Status& status) { return status._cancelled != 0; }

/// False for the null request, and for handles that many complete operations share.
inline bool is_distinct(MPI_Request request) {
  return request != mpi.request_null && request != mpi.request_empty;
}

inline bool is_predefined(MPI_Datatype type) {
  int integers = 0, addresses = 0, types = 0, combiner = 0;
  return mpi.Type_get_envelope(type, &integers, &addresses, &types, &combiner) == MPI_SUCCESS &&
         combiner == MPI_COMBINER_NAMED;
}

// Predefined handles are the addresses of variables, which mpi.h takes through this macro. We link no MPI
// library, so they have to be looked up. Only `load_library` has a `find_variable`.
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, variable) static_cast<type>(find_variable(#variable))

MPI_Request empty_request(auto find_variable) {
  return OMPI_PREDEFINED_GLOBAL(MPI_Request, ompi_request_empty);
}

}  // namespace taushim
