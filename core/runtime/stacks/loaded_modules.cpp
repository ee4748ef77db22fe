#include "core/runtime/stacks/loaded_modules.hpp"

#include <fmt/format.h>
#include <link.h>

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <algorithm>
#include <atomic>
#include <cstring>
#include <exception>
#include <functional>
#include <span>

#include "core/base/files.hpp"
#include "core/base/guest.hpp"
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

AddressRange extent_of(const dl_phdr_info& module) {
  AddressRange extent;
  for (const Segment& segment : segments_of(module)) {
    if (segment.p_type != PT_LOAD) continue;
    if (extent.size == 0) extent.first = module.dlpi_addr + segment.p_vaddr;
    extent.size = module.dlpi_addr + segment.p_vaddr + segment.p_memsz - extent.first;
  }
  return extent;
}

constinit std::atomic<int> forking_threads = 0;
constinit std::atomic<int> threads_in_loader = 0;

// The wait is bounded, since the thread waited for may be this very one, interrupted by a signal.
void wait_for_none(const std::atomic<int>& threads) {
  for (int tries = 0; threads != 0 && tries < 5000; ++tries) {
    const timespec pause{0, 100'000};
    syscall(SYS_nanosleep, &pause, nullptr);  // Unlike libc's, it is no point of cancellation.
  }
}

void enter_loader() {
  ++threads_in_loader;
  for (int tries = 0; forking_threads != 0 && tries < 4; ++tries) {
    --threads_in_loader;
    wait_for_none(forking_threads);
    ++threads_in_loader;
  }
}

// Runs `visit` on each module until it returns true, while the loader's lock keeps them loaded. No exception
// may pass through the loader.
void visit_modules(const std::function<bool(const dl_phdr_info&)>& visit) {
  struct Search {
    const std::function<bool(const dl_phdr_info&)>& visit;
    std::exception_ptr failure;
  } search{visit, nullptr};
  enter_loader();
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t, void* argument) {
        auto& wanted = *static_cast<Search*>(argument);
        try {
          return wanted.visit(*module) ? 1 : 0;
        } catch (const std::exception&) {
          wanted.failure = std::current_exception();
          return 1;
        }
      },
      &search);
  --threads_in_loader;
  if (search.failure) std::rethrow_exception(search.failure);
}

// Calls `visit(symbol, slot)` for each of a module's relocations that names a symbol.
template <class Visit>
void for_each_reference(const dl_phdr_info& module, Visit visit) {
  const auto segments = segments_of(module);
  const auto dynamic = std::ranges::find(segments, ElfW(Word){PT_DYNAMIC}, &Segment::p_type);
  // glibc relocates the addresses in the dynamic section in place, if it can write there.
  if (dynamic == segments.end() || (dynamic->p_flags & PF_W) == 0) return;
  const auto tag = [&](ElfW(Sxword) wanted) -> std::uintptr_t {
    for (auto* entry = at_address<ElfW(Dyn)>(module.dlpi_addr + dynamic->p_vaddr); entry->d_tag != DT_NULL;
         ++entry) {
      if (entry->d_tag == wanted) return entry->d_un.d_val;
    }
    return 0;
  };
  const auto* symbols = at_address<ElfW(Sym)>(tag(DT_SYMTAB));
  const auto* names = at_address<char>(tag(DT_STRTAB));
  for (const auto& [table, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)}) {
    for (const ElfW(Rela) & relocation :
         std::span(at_address<ElfW(Rela)>(tag(table)), tag(size) / sizeof(ElfW(Rela)))) {
      if (const auto index = ELF64_R_SYM(relocation.r_info); index != 0)
        visit(std::string_view(names + symbols[index].st_name), module.dlpi_addr + relocation.r_offset);
    }
  }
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

// The kernel knows the true path even after a chdir, and of a program started through the loader. Once the
// first thread has ended, /proc/self shows nothing.
std::string path_of(const dl_phdr_info& module) {
  if (module.dlpi_name[0] == '/' || std::string_view(module.dlpi_name).starts_with("linux-vdso"))
    return module.dlpi_name;
  const auto segments = segments_of(module);
  const auto first =
      std::find_if(segments.begin(), segments.end(), [](auto& s) { return s.p_type == PT_LOAD; });
  const std::string start =
      fmt::format("\n{:08x}-", (module.dlpi_addr + first->p_vaddr) & ~std::uintptr_t{0xfff});
  const std::string maps = "\n" + try_read_file("/proc/thread-self/maps").value_or("");
  const std::size_t line = maps.find(start);
  if (line == std::string::npos) return module.dlpi_name;
  const std::size_t end = maps.find('\n', line + 1);
  const std::size_t path = maps.find('/', line);
  return path < end ? replace_all(maps.substr(path, end - path), "\\012", "\n") : module.dlpi_name;
}

}  // namespace

void visit_module_holding(const void* address, const std::function<void(const dl_phdr_info&)>& visit) {
  visit_modules([&](const dl_phdr_info& module) {
    if (!holds(module, address)) return false;
    visit(module);
    return true;
  });
}

bool has_module(bool (*fits)(std::string_view)) {
  bool is_found = false;
  visit_modules([&](const dl_phdr_info& module) { return is_found = fits(module.dlpi_name); });
  return is_found;
}

std::pair<std::uint64_t, std::uint64_t> count_loads_and_unloads() {
  std::pair<std::uint64_t, std::uint64_t> counts;
  visit_modules([&](const dl_phdr_info& module) {
    return counts = {module.dlpi_adds, module.dlpi_subs}, true;
  });
  return counts;
}

std::vector<LoadedModule> loaded_modules() {
  std::vector<LoadedModule> modules;
  visit_modules([&](const dl_phdr_info& module) {
    // The program and the kernel's own code are never unloaded, and finding their paths takes long.
    if (std::strchr(module.dlpi_name, '/') == nullptr) return false;
    const AddressRange extent = extent_of(module);
    modules.push_back({extent, {path_of(module), build_id_of(module), extent.first - module.dlpi_addr}});
    return false;
  });
  return modules;
}

void keep_out_of_loader() noexcept {
  ++forking_threads;
  wait_for_none(threads_in_loader);
}

void allow_into_loader(bool is_child) noexcept {
  --forking_threads;
  if (is_child) forking_threads = threads_in_loader = 0;
}

Frame locate_code(const void* address) {
  Frame code{"", "", reinterpret_cast<std::uintptr_t>(address)};
  visit_module_holding(address, [&](const dl_phdr_info& module) {
    // The program's path is slow to find and needed most, so cache it. The loader's lock guards this.
    static const std::string* program = nullptr;
    const bool is_program = module.dlpi_name[0] == '\0';
    if (is_program && program == nullptr) program = new std::string(path_of(module));
    code = {is_program ? *program : path_of(module), build_id_of(module), code.offset - module.dlpi_addr};
  });
  return code;
}

AddressRange extent_of_module(const void* address) {
  AddressRange extent;
  visit_module_holding(address, [&](const dl_phdr_info& module) { extent = extent_of(module); });
  return extent;
}

bool module_refers_to(const void* address, std::string_view symbol) {
  bool refers = false;
  visit_module_holding(address, [&](const dl_phdr_info& module) {
    for_each_reference(module, [&](std::string_view name, std::uintptr_t) { refers |= name == symbol; });
  });
  return refers;
}

std::vector<Import> imports_of_all_modules(bool (*is_wanted)(std::string_view)) {
  std::vector<Import> imports;
  visit_modules([&](const dl_phdr_info& module) {
    for_each_reference(module, [&](std::string_view symbol, std::uintptr_t slot) {
      if (slot % sizeof(void*) == 0 && is_wanted(symbol))
        imports.push_back({module.dlpi_name, std::string(symbol), *at_address<const void*>(slot)});
    });
    return false;
  });
  return imports;
}

std::size_t thread_local_bytes() {
  std::size_t bytes = 0;
  visit_modules([&](const dl_phdr_info& module) {
    for (const Segment& segment : segments_of(module))
      bytes += segment.p_type == PT_TLS ? segment.p_memsz + segment.p_align : 0;
    return false;
  });
  return bytes;
}

void release_thread_local_zeros() noexcept {
  constexpr std::uintptr_t kPiece = std::uintptr_t{64} << 10;  // A multiple of every page size.
  const auto release = [](const dl_phdr_info& module) {
    const auto segments = segments_of(module);
    const auto data = std::ranges::find(segments, ElfW(Word){PT_TLS}, &Segment::p_type);
    if (data == segments.end() || module.dlpi_tls_data == nullptr) return false;
    const auto start = reinterpret_cast<std::uintptr_t>(module.dlpi_tls_data);
    for (std::uintptr_t at = (start + kPiece - 1) & ~(kPiece - 1); at + kPiece <= start + data->p_memsz;
         at += kPiece) {
      const std::span words(at_address<std::uint64_t>(at), kPiece / sizeof(std::uint64_t));
      if (std::ranges::all_of(words, [](std::uint64_t word) { return word == 0; }))
        syscall(SYS_madvise, at, kPiece, MADV_DONTNEED);
    }
    return false;
  };
  unless_it_throws([&] { return visit_modules(release), true; });
}

}  // namespace taushim
