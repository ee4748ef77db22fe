#pragma once

#include <optional>

#include "core/format/rank_data.hpp"

// No two MPI libraries say in the same way how they move messages, so we look at what the process does.
namespace taushim {

/// The pair `MPI Channels`: the kinds of shared memory and network devices that the process has mapped.
Metadata mpi_channels();

/// The bytes sent so far on the calling thread's open TCP sockets.
double tcp_bytes_sent();

/// The pair `MPI Transport`, from the channels and the part of MPI's bytes that TCP carried. Empty if the
/// rank sent too little to tell. If it is TCP, `Fabric Devices` names the faster devices that the host has.
Metadata mpi_transport(const RankData& rank);

}  // namespace taushim
