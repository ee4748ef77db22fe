#pragma once

#include <cstdint>
#include <string_view>

namespace taushim {

/// What an MPI function needs of other ranks before it can end.
enum class CallKind : std::uint8_t {
  all_to_all,      ///< Every member needs every other, as in a barrier.
  all_to_one,      ///< The root needs the others.
  one_to_all,      ///< The others need the root.
  prefix,          ///< A member needs those before it.
  neighbors,       ///< A member needs its neighbours in the topology.
  point_to_point,  ///< It may block for a peer or for a request.
  poll,
  file,
  local,
};

/// A nonblocking or persistent collective has the kind of its blocking form.
CallKind kind_of_call(std::string_view function);

/// Whether it is the nonblocking or persistent form of a collective, which itself waits for nobody.
bool only_starts_a_collective(std::string_view function);

}  // namespace taushim
