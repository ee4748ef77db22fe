#include "core/runtime/job/end/other_tau.hpp"

#include <dlfcn.h>
#include <fcntl.h>

#include "core/base/files.hpp"
#include "core/runtime/stacks/loaded_modules.hpp"

namespace taushim {
namespace {

// A program that is linked with TAU statically exports none of its names. Its file still has the first of
// these unless it is stripped, and the second in any case.
bool holds_code_of_tau(const Path& program) {
  constexpr std::array<std::string_view, 2> kMarks = {"Tau_init_initializeTAU", "tauprofile.xml"};
  constexpr std::size_t kPiece = std::size_t{1} << 20, kOverlap = 64;
  File file(program, O_RDONLY);
  std::string text(kOverlap + kPiece, '\0');
  for (std::size_t got = kPiece; got == kPiece; text.replace(0, kOverlap, text, kPiece, kOverlap)) {
    got = file.read(text.data() + kOverlap, kPiece);
    for (const std::string_view mark : kMarks) {
      if (std::string_view(text).substr(0, kOverlap + got).find(mark) != std::string_view::npos) return true;
    }
  }
  return false;
}

}  // namespace

bool has_real_tau() {
  const bool is_exported = dlsym(RTLD_DEFAULT, "Tau_init_initializeTAU") != nullptr;
  const void* const init = dlsym(RTLD_DEFAULT, "MPI_Init");
  dlerror();  // The application must not find our failed look-ups.
  if (is_exported ||
      has_module([](std::string_view path) { return path.find("/libTAU") != std::string_view::npos; }))
    return true;
  const Path wrapper_of_init = locate_code(init).module;
  std::error_code ignored;
  return !wrapper_of_init.empty() &&
         wrapper_of_init == std::filesystem::read_symlink("/proc/self/exe", ignored) &&
         holds_code_of_tau(wrapper_of_init);
}

}  // namespace taushim
