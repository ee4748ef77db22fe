#pragma once

// MPICH and the libraries that share its ABI. Included by library.hpp; each header in this folder defines the
// same names.
namespace taushim {

/// Whether MPI_Isendrecv's request gives the status of its receive.
constexpr bool kIsendrecvHasStatus = false;

// The fields of a status are part of the ABI. Reading them is exact past 2 GiB and costs no call.
inline std::uint64_t bytes_in(const MPI_Status& status) {
  const std::uint64_t high = static_cast<std::uint32_t>(status.count_hi_and_cancelled) >> 1;
  return high << 32 | static_cast<std::uint32_t>(status.count_lo);
}
inline bool was_cancelled(const MPI_Status& status) { return (status.count_hi_and_cancelled & 1) != 0; }

/// False for the null request, and for handles that many complete operations share. The top two bits of a
/// handle are 0 for null and 1 for a built-in.
inline bool is_distinct(MPI_Request request) { return static_cast<std::uint32_t>(request) >> 30 > 1; }

/// Reads the handle, since MPI_Type_get_envelope would raise an error on a type made with large counts.
inline bool is_predefined(MPI_Datatype type) { return static_cast<std::uint32_t>(type) >> 30 == 1; }

MPI_Request empty_request(auto /*find_variable*/) { return MPI_REQUEST_NULL; }

}  // namespace taushim
