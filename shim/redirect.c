#include "shim/redirect.h"

#include <stddef.h>

#include "shim/api.h"
#include "shim/entries.h"
#include "shim/lookup.h"
#include "shim/modules.h"
#include "shim/notice.h"

enum { pmpi_entries = TAUSHIM_CALLS, fortran_entries = 2 * TAUSHIM_CALLS, libc_entries = TAUSHIM_ENTRIES };

static void* definitions[entry_count];
static const struct link_map* owners[entry_count];
static uint32_t hashes[entry_count];
static bool shadowed[TAUSHIM_CALLS];
static bool has_new_wrapper;
static bool has_fortran;
static bool was_refused;

/* The first library that defines PMPI_Init. */
static struct module mpi;
/* Files up to this one came with the program, so every caller sees their names and none is ever unloaded. */
static const struct link_map* last_at_start;

/* A hash table, by definition address, of the entries (plus one) whose callers' slots are still to patch. */
static uint16_t fresh[8192];
enum { fresh_size = sizeof fresh / sizeof *fresh };
_Static_assert(fresh_size > 2 * entry_count, "the table must stay half empty");
static bool has_fresh;

void* definition_of_entry(unsigned entry) { return definitions[entry]; }
const void* library_of_entry(unsigned entry) { return owners[entry]; }
bool is_shadowed(unsigned call) { return shadowed[call]; }
bool was_redirection_refused(void) { return was_refused; }

/* Returns the entry whose stub is at `address`, or `entry_count` if there is none. */
static unsigned entry_at(const void* address) {
  const bool is_stub = (uintptr_t)address - (uintptr_t)taushim_stubs <= taushim_entries[entry_count - 1].stub;
  unsigned entry = is_stub ? 0 : entry_count;
  while (entry < entry_count && entry_stub(entry) != address) ++entry;
  return entry;
}

void* past_entry(void* address) {
  const unsigned entry = entry_at(address);
  return entry < entry_count ? definitions[entry] : address;
}

/* Replaces dladdr, so that programs which ask it about an MPI function still find MPI's file. */
static int describe_address(void* address, Dl_info* place) {
  const unsigned entry = entry_at(address);
  int (*const real)(const void*, Dl_info*) = definitions[libc_entries + TAUSHIM_DLADDR_ENTRY];
  const int is_found = real(past_entry(address), place);
  if (is_found == 0 || entry == entry_count) return is_found;
  place->dli_sname = entry_name(entry);
  place->dli_saddr = address;
  return is_found;
}

static size_t bucket_of(const void* address) {
  return ((uintptr_t)address * 0x9E3779B97F4A7C15U >> 40) % fresh_size;
}

static bool is_loaded(const struct link_map* wanted) {
  for (const struct link_map* map = first_module(); wanted != NULL && map != NULL; map = map->l_next) {
    if (map == wanted) return true;
  }
  return false;
}

/* Until its first call, an entry's library may be unloaded, and another may come in its place. */
static bool is_redirected(unsigned entry) {
  if (!is_loaded(owners[entry])) return false;
  const struct module owner = module_of(owners[entry]);
  return definition_in(&owner, entry_name(entry)) == entry_stub(entry);
}

static bool may_change(const void* address) {
  const bool may = unprotect_page(address);
  was_refused |= !may;
  return may;
}

/* Another thread may be calling through the slot. */
static void change_slot(void** slot, void* address) {
  if (may_change(slot)) __atomic_store_n(slot, address, __ATOMIC_RELEASE);
}

static void redirect(const struct module* module, unsigned entry, ElfW(Sym) * symbol) {
  /* Skip indirect functions, whose symbol is the address of their resolver. */
  const unsigned type = ELF64_ST_TYPE(symbol->st_info);
  if (type != STT_FUNC && type != STT_NOTYPE) return;
  const ElfW(Addr) value = symbol->st_value;
  definitions[entry] = address_of(module, symbol);
  owners[entry] = module->map;
  if (entry >= libc_entries)
    taushim_slots[entry] =
        entry == libc_entries + TAUSHIM_DLADDR_ENTRY ? (void*)describe_address : definitions[entry];
  for (; symbol != NULL; symbol = next_definition(module, entry_name(entry), hashes[entry], symbol)) {
    if (symbol->st_value == value && may_change(&symbol->st_value))
      __atomic_store_n(&symbol->st_value, (uintptr_t)entry_stub(entry) - module->map->l_addr,
                       __ATOMIC_RELEASE);
  }
  size_t bucket = bucket_of(definitions[entry]);
  while (fresh[bucket] != 0) bucket = (bucket + 1) % fresh_size;
  fresh[bucket] = (uint16_t)(entry + 1);
  has_fresh = true;
}

static ElfW(Sym) * symbol_of_entry(const struct module* module, unsigned entry) {
  return next_definition(module, entry_name(entry), hashes[entry], NULL);
}

static bool comes_before(const struct link_map* one, const struct link_map* other) {
  while (one != NULL && one->l_next != other) one = one->l_next;
  return one != NULL && other != NULL;
}

static bool has_profiling_name(const struct module* module, unsigned call) {
  return symbol_of_entry(module, pmpi_entries + call) != NULL ||
         imports(module, entry_name(pmpi_entries + call));
}

/* Detects a serial imitation of MPI, as MUMPS has. Its handles are not MPI's and must not reach a wrapper. */
static bool is_serial_stand_in(const struct module* module) {
  const bool starts_mpi =
      symbol_of_entry(module, TAUSHIM_CALL_INIT) != NULL || definition_in(module, "mpi_init_") != NULL;
  return starts_mpi && !has_profiling_name(module, TAUSHIM_CALL_INIT) && !needs(module, &mpi);
}

/* True for the MPI library, its language bindings, and tools preloaded or linked ahead of it. A plugin's own
 * MPI wrappers serve only its scope, so we keep intercepting the library's definitions instead. */
static bool belongs_to_mpi(const struct module* module) {
  const struct link_map* map = module->map;
  if (map == mpi.map) return true;
  const bool came_at_start = !comes_before(last_at_start, map);
  if (map == first_module() || !(came_at_start || starts_with(file_name(map->l_name), "libmpi")))
    return false;
  const bool is_in_between = came_at_start && comes_before(this_module(), map) && comes_before(map, mpi.map);
  return (is_in_between || needs(module, &mpi) || needs(&mpi, module)) && !is_serial_stand_in(module);
}

static void redirect_mpi_names(const struct module* module) {
  /* A tool ahead of the shim that does not forward to the PMPI_ name will reach us through RTLD_NEXT. */
  const bool is_ahead = comes_before(module->map, this_module());
  for (unsigned entry = 0; entry < libc_entries; ++entry) {
    if (entry == pmpi_entries) entry = fortran_entries;
    ElfW(Sym)* symbol = symbol_of_entry(module, entry);
    if (symbol == NULL || is_redirected(entry) ||
        (is_ahead && entry < pmpi_entries && !has_profiling_name(module, entry)))
      continue;
    redirect(module, entry, symbol);
    has_fortran |= entry >= fortran_entries;
  }
}

static void note_wrappers(const struct module* module) {
  for (unsigned call = 0; call < TAUSHIM_CALLS; ++call) {
    if (symbol_of_entry(module, call) != NULL && imports(module, entry_name(pmpi_entries + call)))
      shadowed[call] = has_new_wrapper = true;
  }
}

/* A PMPI_ name is redirected only if it starts or ends MPI, or if calls that we must count arrive through it:
 * from the Fortran bindings, or from a wrapper that we cannot intercept. */
static void redirect_profiling_names(const struct module* module) {
  for (unsigned call = 0; call < TAUSHIM_CALLS; ++call) {
    const unsigned entry = pmpi_entries + call;
    const bool is_needed = has_fortran || shadowed[call] || TAUSHIM_STARTS_OR_ENDS_MPI(call);
    ElfW(Sym)* symbol = is_needed ? symbol_of_entry(module, entry) : NULL;
    if (symbol != NULL && !is_redirected(entry)) redirect(module, entry, symbol);
  }
}

/* Calls `for_mpi` or `for_others` on each file from `first` on, by whether it belongs to MPI. */
static void visit_modules(const struct link_map* first, void (*for_mpi)(const struct module*),
                          void (*for_others)(const struct module*)) {
  for (const struct link_map* map = first; map != NULL; map = map->l_next) {
    const struct module module = module_of(map);
    void (*const visit)(const struct module*) = belongs_to_mpi(&module) ? for_mpi : for_others;
    if (visit != NULL) visit(&module);
  }
}

/* stdio reaches the stream entries through a table of pointers, whose relocations name no symbol. */
static void redirect_streams(const char* table_name) {
  enum { first = libc_entries + TAUSHIM_FIRST_STREAM_ENTRY };
  if (owners[first] == NULL) return;
  const struct module libc = module_of(owners[first]);
  const ElfW(Sym)* table = next_definition(&libc, table_name, hash_of_name(table_name), NULL);
  void** slots = address_of(&libc, table);
  for (size_t index = 0; table != NULL && index < table->st_size / sizeof *slots; ++index) {
    for (unsigned entry = first; entry < entry_count; ++entry) {
      if (slots[index] != NULL && slots[index] == definitions[entry])
        change_slot(&slots[index], entry_stub(entry));
    }
  }
}

/* Redirects each name's first definition after the shim, which is the one that a preload would override. */
static void redirect_libc_names(void) {
  for (const struct link_map* map = this_module(); comes_before(map, last_at_start);) {
    map = map->l_next;
    const struct module module = module_of(map);
    for (unsigned entry = libc_entries; entry < entry_count; ++entry) {
      ElfW(Sym)* symbol = owners[entry] == NULL ? symbol_of_entry(&module, entry) : NULL;
      if (symbol != NULL) redirect(&module, entry, symbol);
    }
  }
  redirect_streams("_IO_file_jumps");
  redirect_streams("_IO_wfile_jumps");
}

static void redirect_slot(void** slot, const char* name) {
  void* const address = *slot;
  if (address == NULL) {
    void* const offered = offered_tool_function(name);
    if (offered != NULL) change_slot(slot, offered);
    return;
  }
  for (size_t bucket = bucket_of(address); fresh[bucket] != 0; bucket = (bucket + 1) % fresh_size) {
    const unsigned entry = fresh[bucket] - 1U;
    if (definitions[entry] == address && is_same_text(entry_name(entry), name))
      change_slot(slot, entry_stub(entry));
  }
}

static void redirect_slots(void) {
  for (const struct link_map* map = first_module(); map != NULL; map = map->l_next) {
    const struct module module = module_of(map);
    visit_slots(&module, redirect_slot);
  }
  for (size_t bucket = 0; bucket < fresh_size; ++bucket) fresh[bucket] = 0;
  has_fresh = false;
}

static bool defines_mpi(const struct link_map* map) {
  const struct module module = module_of(map);
  return definition_in(&module, "PMPI_Init") != NULL;
}

static bool still_has_mpi(void) {
  return is_loaded(mpi.map) && is_redirected(pmpi_entries + TAUSHIM_CALL_INIT) &&
         owners[pmpi_entries + TAUSHIM_CALL_INIT] == mpi.map;
}

/* Returns whether one of the files from `map` on is an MPI library that is to be measured. */
static bool find_mpi(const struct link_map* map) {
  mpi.map = NULL;
  /* The program's own definitions are called directly, as when MPI is linked statically. */
  if (map == first_module()) map = map->l_next;
  while (map != NULL && !defines_mpi(map)) map = map->l_next;
  if (map == NULL || is_disabled() || !can_load_parts()) return false;
  mpi = module_of(map);
  for (unsigned entry = 0; entry < entry_count; ++entry) hashes[entry] = hash_of_name(entry_name(entry));
  note_error_stream();
  return true;
}

/* New files are at the end of the list. If some were unloaded again, the result includes older ones too. */
static const struct link_map* first_new_module(unsigned long long loads) {
  static unsigned long long loads_seen;
  if (loads == loads_seen) return NULL;
  const struct link_map* map = first_module();
  while (map->l_next != NULL) map = map->l_next;
  if (last_at_start == NULL) last_at_start = map;
  for (unsigned long long count = loads - loads_seen; count > 1 && map->l_prev != NULL; --count)
    map = map->l_prev;
  loads_seen = loads;
  return map;
}

static void redirect_if_new(unsigned long long loads) {
  const struct link_map* first_new = first_new_module(loads);
  if (first_new == NULL) return;
  if (!still_has_mpi()) {
    if (!find_mpi(first_new)) return;
    redirect_libc_names();
    offer_tool_functions();
    first_new = first_module();
  }
  has_new_wrapper = false;
  visit_modules(first_new, redirect_mpi_names, note_wrappers);
  if (has_fresh || has_new_wrapper) visit_modules(first_module(), redirect_profiling_names, NULL);
  if (has_fresh) redirect_slots();
  protect_pages();
}

/* At the program's start the loader holds no lock, and a constructor may have started a thread that loads
 * files. */
void redirect_new_modules(void) {
  if (first_module() != NULL) with_list_locked(redirect_if_new);
}
