#include "core/record/loaded_modules.hpp"

#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <cstring>
#include <exception>
#include <functional>
#include <optional>
#include <span>

#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace taushim {
namespace {

using Segment = ElfW(Phdr);

std::span<const Segment> segments_of(const dl_phdr_info& module) {
  return {module.dlpi_phdr, module.dlpi_phnum};
}

template <class Item>
const Item* at_address(std::uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives integers.
  return reinterpret_cast<const Item*>(address);
}

bool holds(const dl_phdr_info& module, const void* address) {
  const auto segments = segments_of(module);
  return std::any_of(segments.begin(), segments.end(), [&](const Segment& segment) {
    return segment.p_type == PT_LOAD &&
           AddressRange{module.dlpi_addr + segment.p_vaddr, segment.p_memsz}.contains(address);
  });
}

// Runs `visit` while the loader's lock keeps the module loaded. No exception may pass through the loader.
void visit_module_holding(const void* address, const std::function<void(const dl_phdr_info&)>& visit) {
  struct Search {
    const void* address;
    const std::function<void(const dl_phdr_info&)>& visit;
    std::exception_ptr failure;
  } search{address, visit, nullptr};
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t, void* argument) {
        auto& wanted = *static_cast<Search*>(argument);
        if (!holds(*module, wanted.address)) return 0;
        try {
          wanted.visit(*module);
        } catch (const std::exception&) {
          wanted.failure = std::current_exception();
        }
        return 1;
      },
      &search);
  if (search.failure) std::rethrow_exception(search.failure);
}

std::string build_id_of(const dl_phdr_info& module) {
  for (const Segment& segment : segments_of(module)) {
    if (segment.p_type != PT_NOTE) continue;
    const std::size_t alignment = std::max<std::size_t>(segment.p_align, 4);
    const auto padded = [&](std::size_t size) { return (size + alignment - 1) / alignment * alignment; };
    const auto* notes = at_address<unsigned char>(module.dlpi_addr + segment.p_vaddr);
    for (std::size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
      ElfW(Nhdr) note{};
      std::memcpy(&note, notes + at, sizeof note);
      const std::size_t contents = padded(at + sizeof note + note.n_namesz);
      if (contents + note.n_descsz > segment.p_memsz) break;
      if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
          std::memcmp(notes + at + sizeof note, "GNU", 4) == 0) {
        return fmt::format("{:02x}", fmt::join(notes + contents, notes + contents + note.n_descsz, ""));
      }
      at = padded(contents + note.n_descsz);
    }
  }
  return {};
}

// The kernel knows the true path even after a chdir, and of a program started through the loader.
std::string path_of(const dl_phdr_info& module) {
  if (module.dlpi_name[0] == '/') return module.dlpi_name;
  const auto segments = segments_of(module);
  const auto first =
      std::find_if(segments.begin(), segments.end(), [](auto& s) { return s.p_type == PT_LOAD; });
  const std::string start =
      fmt::format("\n{:08x}-", (module.dlpi_addr + first->p_vaddr) & ~std::uintptr_t{0xfff});
  const std::string maps = "\n" + try_read_file("/proc/self/maps").value_or("");
  const std::size_t line = maps.find(start);
  if (line == std::string::npos) return module.dlpi_name;
  const std::size_t end = maps.find('\n', line + 1);
  const std::size_t path = maps.find('/', line);
  return path < end ? replace_all(maps.substr(path, end - path), "\\012", "\n") : module.dlpi_name;
}

}  // namespace

CodeAddress locate_code(const void* address) {
  CodeAddress code{"", "", reinterpret_cast<std::uintptr_t>(address)};
  visit_module_holding(address, [&](const dl_phdr_info& module) {
    // The program has no name in the loader's list, and is asked for most. The loader's lock guards this.
    static const std::string* program = nullptr;
    const bool is_program = module.dlpi_name[0] == '\0';
    if (is_program && program == nullptr) program = new std::string(path_of(module));
    code = {is_program ? *program : path_of(module), build_id_of(module), code.offset - module.dlpi_addr};
  });
  return code;
}

AddressRange extent_of_module(const void* address) {
  AddressRange extent;
  visit_module_holding(address, [&](const dl_phdr_info& module) {
    for (const Segment& segment : segments_of(module)) {
      if (segment.p_type != PT_LOAD) continue;
      if (extent.size == 0) extent.first = module.dlpi_addr + segment.p_vaddr;
      extent.size = module.dlpi_addr + segment.p_vaddr + segment.p_memsz - extent.first;
    }
  });
  return extent;
}

bool module_refers_to(const void* address, std::string_view symbol) {
  // It stays valid afterwards: code that is on the stack cannot be unloaded.
  std::optional<dl_phdr_info> module;
  visit_module_holding(address, [&](const dl_phdr_info& found) { module = found; });
  if (!module) return false;
  const auto segments = segments_of(*module);
  const auto dynamic =
      std::find_if(segments.begin(), segments.end(), [](auto& s) { return s.p_type == PT_DYNAMIC; });
  if (dynamic == segments.end()) return false;
  const auto tag = [&](ElfW(Sxword) wanted) -> std::uintptr_t {
    for (auto* entry = at_address<ElfW(Dyn)>(module->dlpi_addr + dynamic->p_vaddr); entry->d_tag != DT_NULL;
         ++entry) {
      if (entry->d_tag == wanted) return entry->d_un.d_val;
    }
    return 0;
  };
  // glibc relocates the addresses in the dynamic section in place.
  const auto* symbols = at_address<ElfW(Sym)>(tag(DT_SYMTAB));
  const auto* names = at_address<char>(tag(DT_STRTAB));
  const auto refers_in = [&](ElfW(Sxword) table, ElfW(Sxword) size) {
    const std::span relocations(at_address<ElfW(Rela)>(tag(table)), tag(size) / sizeof(ElfW(Rela)));
    return std::any_of(relocations.begin(), relocations.end(), [&](const ElfW(Rela) & relocation) {
      return names + symbols[ELF64_R_SYM(relocation.r_info)].st_name == symbol;
    });
  };
  return refers_in(DT_JMPREL, DT_PLTRELSZ) || refers_in(DT_RELA, DT_RELASZ);
}

}  // namespace taushim
