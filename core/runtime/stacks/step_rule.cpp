// libunwind takes microseconds for a step, and its local form needs a pipe and a lock. So we let its remote
// form take one step over made-up registers and stack words, see which of them it uses, and keep that as a
// rule.
#include "core/runtime/stacks/step_rule.hpp"

#include <dlfcn.h>
#include <libunwind.h>
#include <link.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>
#include <span>
#include <stdexcept>

#include "core/runtime/stacks/loaded_modules.hpp"
#include "core/runtime/stacks/own_thread.hpp"

#define TAUSHIM_QUOTED(name) #name
#define TAUSHIM_EXPANDED(name) TAUSHIM_QUOTED(name)

// The prefix that scripts/tarball gives to the symbols of its bundled libunwind.
#ifdef TAUSHIM_OWN_LIBUNWIND
#define TAUSHIM_UNWIND_SYMBOL "taushim"
#else
#define TAUSHIM_UNWIND_SYMBOL
#endif

namespace taushim {
namespace {

#if defined(__x86_64__)
constexpr unw_regnum_t kSp = UNW_X86_64_RSP, kFp = UNW_X86_64_RBP, kIp = UNW_X86_64_RIP, kLink = -1;
#else
constexpr unw_regnum_t kSp = UNW_AARCH64_SP, kFp = UNW_AARCH64_X29, kIp = UNW_AARCH64_PC,
                       kLink = UNW_AARCH64_X30;
#endif

struct Libunwind {
  decltype(&unw_init_remote) begin = nullptr;
  decltype(&unw_step) step = nullptr;
  decltype(&unw_get_reg) read_register = nullptr;
  int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t*, unw_proc_info_t*, int, void*) = nullptr;
  unw_addr_space_t space = nullptr;
  /// Too large for an application thread's stack. The loader's lock guards it.
  unw_cursor_t cursor{};
};

constinit std::atomic<Libunwind*> libunwind = nullptr;

// A made-up value lies far from any real address, and encodes the register or load that it came from.
constexpr unw_word_t kMadeUp = unw_word_t{0x5A} << 56;
constexpr int kSourceShift = 32;
constexpr std::int64_t kLargestOffset = (1 << 27) - 1;

unw_word_t made_up(std::uint32_t source) { return kMadeUp + (unw_word_t{source} << kSourceShift); }

StepRule::Term term_of(unw_word_t value) {
  const unw_word_t source = (value - kMadeUp + (unw_word_t{1} << (kSourceShift - 1))) >> kSourceShift;
  if (source >= StepRule::unknown) return {};
  const auto offset = static_cast<std::int64_t>(value - made_up(static_cast<std::uint32_t>(source)));
  if (std::abs(offset) > kLargestOffset) return {};
  return {static_cast<std::int32_t>(offset), static_cast<std::uint32_t>(source)};
}

struct Probe {
  const dl_phdr_info& module;
  unw_word_t ip;
  StepRule rule{};

  [[nodiscard]] std::span<const ElfW(Phdr)> segments() const { return {module.dlpi_phdr, module.dlpi_phnum}; }

  [[gnu::no_sanitize_address]] bool read_module(unw_word_t address, unw_word_t& value) const {
    const bool is_inside = std::ranges::any_of(segments(), [&](const ElfW(Phdr) & segment) {
      const unw_word_t first = module.dlpi_addr + segment.p_vaddr;
      return segment.p_type == PT_LOAD && (segment.p_flags & PF_R) != 0 && address % sizeof value == 0 &&
             address + sizeof value > first && address < first + segment.p_memsz;
    });
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (is_inside) value = *reinterpret_cast<const volatile unw_word_t*>(address);
    return is_inside;
  }
};

int read_memory(unw_addr_space_t /*space*/, unw_word_t address, unw_word_t* value, int writes,
                void* argument) {
  Probe& probe = *static_cast<Probe*>(argument);
  if (writes != 0) return -UNW_EINVAL;
  const StepRule::Term term = term_of(address);
  if (term.source == StepRule::unknown) {
    // On AArch64 libunwind reads the code, to see whether this is a signal frame.
    if (address == probe.ip) return *value = 0, 0;
    return probe.read_module(address, *value) ? 0 : -UNW_EINVAL;
  }
  StepRule& rule = probe.rule;
  // To evaluate a DWARF expression, libunwind reads the same word once for each byte.
  std::uint8_t load = 0;
  while (load < rule.load_count &&
         (rule.loads[load].source != term.source || rule.loads[load].offset != term.offset))
    ++load;
  if (load == StepRule::kMostLoads) return -UNW_EINVAL;
  if (load == rule.load_count) rule.loads[rule.load_count++] = term;
  *value = made_up(StepRule::first_load + load);
  return 0;
}

int read_register(unw_addr_space_t /*space*/, unw_regnum_t number, unw_word_t* value, int writes,
                  void* argument) {
  if (writes != 0) return -UNW_EINVAL;
  *value = number == kIp ? static_cast<Probe*>(argument)->ip
                         : made_up(number == kSp     ? StepRule::stack_pointer
                                   : number == kFp   ? StepRule::frame_pointer
                                   : number == kLink ? StepRule::link_register
                                                     : StepRule::unknown);
  return 0;
}

// Fails with UNW_EINVAL, never with UNW_ENOINFO, after which libunwind would guess.
int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t* found, int needs_rules,
                   void* argument) {
  // .eh_frame_hdr as every linker writes it: version 1, a 4-byte pointer and count, and pairs of 4-byte
  // offsets.
  struct TableHeader {
    std::array<std::uint8_t, 4> encodings;
    std::int32_t frames;
    std::uint32_t entries;
  };
  constexpr std::array<std::uint8_t, 4> kUsualEncodings = {1, 0x1b, 0x03, 0x3b};

  const Probe& probe = *static_cast<Probe*>(argument);
  const auto segments = probe.segments();
  const auto table = std::ranges::find(segments, ElfW(Word){PT_GNU_EH_FRAME}, &ElfW(Phdr)::p_type);
  if (table == segments.end() || table->p_memsz < sizeof(TableHeader)) return -UNW_EINVAL;
  const unw_word_t start = probe.module.dlpi_addr + table->p_vaddr;
  TableHeader header{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
  std::memcpy(&header, reinterpret_cast<const void*>(start), sizeof header);
  if (header.encodings != kUsualEncodings) return -UNW_EINVAL;

  unw_dyn_info_t info{.start_ip = ip, .end_ip = ip + 1, .format = UNW_INFO_FORMAT_REMOTE_TABLE};
  info.u.rti = {.segbase = start, .table_len = header.entries, .table_data = start + sizeof header};
  return libunwind.load()->search_table(space, ip, &info, found, needs_rules, argument) < 0 ? -UNW_EINVAL : 0;
}

template <class Function>
void look_up(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(library == nullptr ? nullptr : dlsym(library, name));
  if (function != nullptr) return;
  const char* const cause = dlerror();
  throw std::runtime_error(std::string("cannot load libunwind: ") +
                           (cause != nullptr ? cause : "out of memory"));
}

}  // namespace

void load_libunwind() {
  if (libunwind != nullptr) return;
  // libunwind is opened with RTLD_LOCAL, so that nothing binds to its `_Unwind_*` symbols.
  std::string name = "libunwind-" TAUSHIM_EXPANDED(UNW_TARGET) ".so.8";
#ifdef TAUSHIM_OWN_LIBUNWIND
  // Both of its files lie beside this library, and the second needs the first.
  const Path folder = Path(locate_code(reinterpret_cast<const void*>(&load_libunwind)).module).parent_path();
  dlopen((folder / "taushim-libunwind.so.8").c_str(), RTLD_NOW | RTLD_LOCAL);
  name = folder / ("taushim-" + name);
#endif
  void* const library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  auto loaded = std::make_unique<Libunwind>();
  decltype(&unw_create_addr_space) create_space = nullptr;
  decltype(&unw_get_accessors) initialize = nullptr;
  look_up(library, TAUSHIM_UNWIND_SYMBOL TAUSHIM_EXPANDED(unw_create_addr_space), create_space);
  look_up(library, TAUSHIM_UNWIND_SYMBOL TAUSHIM_EXPANDED(unw_get_accessors), initialize);
  look_up(library, TAUSHIM_UNWIND_SYMBOL TAUSHIM_EXPANDED(unw_init_remote), loaded->begin);
  look_up(library, TAUSHIM_UNWIND_SYMBOL TAUSHIM_EXPANDED(unw_step), loaded->step);
  look_up(library, TAUSHIM_UNWIND_SYMBOL TAUSHIM_EXPANDED(unw_get_reg), loaded->read_register);
  look_up(library, TAUSHIM_UNWIND_SYMBOL TAUSHIM_EXPANDED(UNW_OBJ(dwarf_search_unwind_table)),
          loaded->search_table);

  unw_accessors_t accessors{
      .find_proc_info = find_procedure,
      .put_unwind_info = [](unw_addr_space_t, unw_proc_info_t*, void*) {},
      .get_dyn_info_list_addr = [](unw_addr_space_t, unw_word_t*, void*) -> int { return -UNW_ENOINFO; },
      .access_mem = read_memory,
      .access_reg = read_register};
  loaded->space = create_space(&accessors, 0);
  if (loaded->space == nullptr) throw std::bad_alloc();
  // libunwind's first use opens a pipe that we do not need. A short-lived thread takes it along when it ends.
  const OwnThread first_use([&] { initialize(loaded->space); });
  first_use.join();
  libunwind = loaded.release();
}

StepRule find_step_rule(std::uintptr_t address) {
  StepRule rule;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  visit_module_holding(reinterpret_cast<const void*>(address), [&](const dl_phdr_info& module) {
    Libunwind& unwinder = *libunwind;
    Probe probe{module, address};
    if (unwinder.begin(&unwinder.cursor, unwinder.space, &probe) < 0) return;
    const int result = unwinder.step(&unwinder.cursor);
    rule.is_outermost = result == 0;
    if (result <= 0) return;
    const auto term_for = [&](unw_regnum_t number) {
      unw_word_t value = 0;
      return unwinder.read_register(&unwinder.cursor, number, &value) < 0 ? StepRule::Term() : term_of(value);
    };
    probe.rule.ip = term_for(UNW_REG_IP);
    probe.rule.sp = term_for(UNW_REG_SP);
    probe.rule.fp = term_for(kFp);
    rule = probe.rule;
  });
  return rule;
}

std::uintptr_t find_function_start(std::uintptr_t address) {
  unw_proc_info_t function{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  visit_module_holding(reinterpret_cast<const void*>(address), [&](const dl_phdr_info& module) {
    Probe probe{module, address};
    if (find_procedure(libunwind.load()->space, address, &function, 0, &probe) < 0) function = {};
  });
  return function.start_ip;
}

}  // namespace taushim
