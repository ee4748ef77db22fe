#include "wrappers/datatypes.hpp"

namespace taushim::type_cache {

constinit std::array<std::atomic<std::uint64_t>, 512> words{};

std::uint64_t ask_library(MPI_Datatype type) noexcept {
  MPI_Count answer = 0;
  if (mpi.Type_size_x(type, &answer) != MPI_SUCCESS || answer < 0) return 0;
  const auto size = static_cast<std::uint64_t>(answer);
  std::atomic<std::uint64_t>& word = word_for(key_of(type));
  // A handle that was a derived type's can be reused, but only for another derived type.
  if (word.load(std::memory_order_relaxed) >> kSizeBits != key_of(type) &&
      key_of(type) >> (64 - kSizeBits) == 0) {
    word.store(key_of(type) << kSizeBits | (size < kDerived && is_predefined(type) ? size : kDerived),
               std::memory_order_relaxed);
  }
  return size;
}

}  // namespace taushim::type_cache
