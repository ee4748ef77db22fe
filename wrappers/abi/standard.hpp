#pragma once

// The standard ABI of MPI 5, as MPICH and the libraries made from it implement it. Included by library.hpp;
// each header in this folder defines the same names.
//
// The standard leaves the private part of a status, and the sharing of requests, to each maker. So
// shim/identify.c chooses this back end for MPICH's family alone.
namespace taushim {

/// Whether MPI_Isendrecv's request gives the status of its receive.
constexpr bool kIsendrecvHasStatus = false;

// The private part holds the same two words as a status of MPICH's own ABI.
inline std::uint64_t bytes_in(const MPI_Status& status) {
  const std::uint64_t high = static_cast<std::uint32_t>(status.MPI_internal[1]) >> 1;
  return high << 32 | static_cast<std::uint32_t>(status.MPI_internal[0]);
}
inline bool was_cancelled(const MPI_Status& status) { return (status.MPI_internal[1] & 1) != 0; }

/// The standard keeps handles below this for its constants.
constexpr std::uintptr_t kFirstObject = 4096;

/// False for the null request, and for handles that many complete operations share. Any other handle points
/// to an object that begins with MPICH's own handle, whose top two bits are 1 for a built-in. The library
/// reads the same word without a check, and keeps freed objects in a pool.
inline bool is_distinct(MPI_Request request) {
  return key_of(request) >= kFirstObject && *reinterpret_cast<const std::uint32_t*>(request) >> 30 > 1;
}

inline bool is_predefined(MPI_Datatype type) { return key_of(type) < kFirstObject; }

MPI_Request empty_request(auto /*find_variable*/) { return MPI_REQUEST_NULL; }

}  // namespace taushim
