#include "wrappers/datatypes.hpp"

namespace taushim::type_cache {

constinit std::array<std::atomic<std::uint64_t>, 512> words{};

std::uint64_t ask_library(MPI_Datatype type) noexcept {
  MPI_Count answer = 0;
  if (mpi.Type_size_x(type, &answer) != MPI_SUCCESS || answer < 0) return 0;
  const auto size = static_cast<std::uint64_t>(answer);
  // A handle that was a derived type's can be reused, but only for another derived type.
  if (word_for(key_of(type)).load(std::memory_order_relaxed) >> kSizeBits != key_of(type))
    store(type, size < kDerived && is_predefined(type) ? size : kDerived);
  return size;
}

}  // namespace taushim::type_cache
