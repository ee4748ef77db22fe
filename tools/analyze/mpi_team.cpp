#include "tools/analyze/mpi_team.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <stdexcept>

#include "core/base/environment.hpp"
#include "core/base/files.hpp"

namespace taushim {
namespace {

// Hydra and Slurm's PMI-2 set PMI_RANK, and serve MPICH's family. Without a launcher any library will do.
std::vector<std::string> libraries_for(const Environment& environment) {
  if (environment.contains("OMPI_COMM_WORLD_SIZE")) return {"libmpi.so.40"};
  if (environment.contains("PMI_RANK")) return {"libmpi.so.12", "libmpich.so.12"};
  return {"libmpi.so.40", "libmpi.so.12", "libmpich.so.12"};
}

void* open_mpi_library(const std::vector<std::string>& names) {
  std::string cause;
  for (const std::string& name : names) {
    if (void* const library = dlopen(name.c_str(), RTLD_NOW | RTLD_GLOBAL)) return library;
    if (cause.empty()) cause = dlerror();
  }
  throw std::runtime_error(
      fmt::format("cannot load MPI: {}; name your launcher's library with --mpi", cause));
}

const taushim_team_calls* calls_of(void* library) {
  const char* const abi = dlsym(library, "ompi_mpi_comm_world") != nullptr ? "openmpi"
                          : dlsym(library, "MPIR_Dup_fn") != nullptr       ? "mpich"
                                                                           : nullptr;
  if (abi == nullptr)
    throw std::runtime_error("the library of --mpi is neither Open MPI nor of the MPICH ABI");
  const Path tree = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  void* const module =
      dlopen((tree / "lib" / "taushim" / fmt::format("analyze-{}.so", abi)).c_str(), RTLD_NOW);
  const void* const calls = module != nullptr ? dlsym(module, "taushim_team") : nullptr;
  if (calls == nullptr) throw std::runtime_error(dlerror());
  return static_cast<const taushim_team_calls*>(calls);
}

}  // namespace

MpiTeam::MpiTeam(const std::string& library)
    : calls_(calls_of(
          open_mpi_library(library.empty() ? libraries_for(current_environment()) : std::vector{library}))) {
  calls_->start(&number_, &size_);
}

std::vector<std::string> MpiTeam::exchange(std::vector<std::string> to_each) {
  const std::size_t count = to_each.size();
  std::vector<std::uint64_t> sizes_to(count), sizes_from(count);
  std::vector<char*> sent(count), received(count);
  for (std::size_t i = 0; i < count; ++i) {
    sizes_to[i] = to_each[i].size();
    sent[i] = to_each[i].data();
  }
  calls_->exchange_sizes(sizes_to.data(), sizes_from.data());
  std::vector<std::string> from_each(count);
  for (std::size_t i = 0; i < count; ++i) {
    from_each[i].resize(sizes_from[i]);
    received[i] = from_each[i].data();
  }
  calls_->exchange(sent.data(), sizes_to.data(), received.data(), sizes_from.data());
  return from_each;
}

std::string MpiTeam::broadcast(std::string bytes) {
  std::uint64_t size = bytes.size();
  calls_->broadcast(&size, sizeof size);
  bytes.resize(size);
  calls_->broadcast(bytes.data(), size);
  return bytes;
}

std::string MpiTeam::receive() {
  std::string bytes(kLongestSingle, '\0');
  bytes.resize(static_cast<std::size_t>(calls_->receive(bytes.data(), kLongestSingle)));
  return bytes;
}

}  // namespace taushim
