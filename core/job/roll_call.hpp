#pragma once

#include <cstdint>
#include <string>

#include "core/base/files.hpp"

namespace taushim {

/// Finds out, without MPI, whether every rank has the shim: our own messages would hang the job otherwise.
///
/// Each rank signs in the folder `roll` before MPI_Init. Afterwards one of them renames that folder to
/// `roll.all` or `roll.some`. Only one rename can succeed, and a rank trusts `roll.all` only if its own
/// signature is in it, so a verdict left by another launch binds nobody.
class RollCall {
 public:
  /// Signs. Throws if it cannot.
  explicit RollCall(const Path& run);

  /// After MPI_Init. Every rank that signed gets the same answer.
  bool everyone_signed(int rank, int world_size);

  enum class Verdict : std::uint8_t { open, all, some };
  static Verdict verdict_in(const Path& run);

 private:
  [[nodiscard]] bool is_open() const;
  void close(int world_size) const;

  Path run_;
  std::string signature_;
};

}  // namespace taushim
