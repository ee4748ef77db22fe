#include "shim/modules.h"

#include <linux/futex.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* musl has neither. */
#pragma weak _r_debug
extern const char* gnu_get_libc_version(void) __attribute__((weak));

/* NOLINTBEGIN(performance-no-int-to-ptr): the loader gives integers. */

const struct link_map* first_module(void) {
  return &_r_debug != NULL && gnu_get_libc_version != NULL ? _r_debug.r_map : NULL;
}

const struct link_map* this_module(void) {
  const struct link_map* map = first_module();
  while (map != NULL && map->l_ld != _DYNAMIC) map = map->l_next;
  return map;
}

static uintptr_t value_of_tag(const struct link_map* map, ElfW(Sxword) tag) {
  for (const ElfW(Dyn)* entry = map->l_ld; entry != NULL && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

/* glibc turns these offsets into addresses, unless the dynamic section is read-only. */
static void* table_of(const struct link_map* map, ElfW(Sxword) tag) {
  const uintptr_t value = value_of_tag(map, tag);
  return (void*)(value != 0 && value < map->l_addr ? map->l_addr + value : value);
}

struct module module_of(const struct link_map* map) {
  const uint32_t* gnu_hash = table_of(map, DT_GNU_HASH);
  return (struct module){map,      table_of(map, DT_SYMTAB), table_of(map, DT_STRTAB),
                         gnu_hash, table_of(map, DT_HASH),   table_of(map, DT_VERSYM)};
}

static int run_locked(struct dl_phdr_info* module, size_t size, void* work) {
  (void)size;
  ((void (*)(unsigned long long))work)(module->dlpi_adds);
  return 1;
}

void with_list_locked(void (*work)(unsigned long long loads)) { dl_iterate_phdr(run_locked, (void*)work); }

/* Our own string functions, since a sanitizer's versions of libc's do not work before it has started. */

const char* file_name(const char* path) {
  const char* name = path;
  for (; *path != '\0'; ++path) {
    if (*path == '/') name = path + 1;
  }
  return name;
}

bool starts_with(const char* text, const char* prefix) {
  while (*prefix != '\0' && *text == *prefix) ++text, ++prefix;
  return *prefix == '\0';
}

bool is_same_text(const char* one, const char* other) {
  while (*one != '\0' && *one == *other) ++one, ++other;
  return *one == *other;
}

uint32_t hash_of_name(const char* name) {
  uint32_t hash = 5381;
  for (; *name != '\0'; ++name) hash = hash * 33 + (unsigned char)*name;
  return hash;
}

static bool defines(const struct module* module, uint32_t index, const char* name) {
  const ElfW(Sym)* symbol = &module->symbols[index];
  return symbol->st_shndx != SHN_UNDEF && is_same_text(module->names + symbol->st_name, name);
}

/* The table begins with the number of buckets, the first hashed symbol, and the size and shift of a filter.
 */
static uint32_t next_by_gnu_hash(const struct module* module, const char* name, uint32_t hash,
                                 uint32_t previous) {
  const uint32_t* header = module->gnu_hash;
  if (header[0] == 0) return 0;
  const uint32_t* buckets = header + 4 + header[2] * (sizeof(ElfW(Addr)) / sizeof *header);
  const uint32_t* chain = buckets + header[0];
  for (uint32_t index = buckets[hash % header[0]]; index != 0; ++index) {
    const uint32_t link = chain[index - header[1]];
    if (index > previous && (link | 1) == (hash | 1) && defines(module, index, name)) return index;
    if ((link & 1) != 0) break;
  }
  return 0;
}

/* The System V table begins with the numbers of buckets and of symbols. */
static uint32_t next_by_old_hash(const struct module* module, const char* name, uint32_t previous) {
  const uint32_t* buckets = module->old_hash + 2;
  const uint32_t count = module->old_hash[0];
  if (count == 0) return 0;
  uint32_t hash = 0;
  for (const char* letter = name; *letter != '\0'; ++letter) {
    hash = (hash << 4) + (unsigned char)*letter;
    hash = (hash ^ (hash & 0xf0000000) >> 24) & 0x0fffffff;
  }
  uint32_t index = previous == 0 ? buckets[hash % count] : buckets[count + previous];
  while (index != 0 && !defines(module, index, name)) index = buckets[count + index];
  return index;
}

ElfW(Sym) * next_definition(const struct module* module, const char* name, uint32_t hash,
                            const ElfW(Sym) * previous) {
  const uint32_t after = previous == NULL ? 0 : (uint32_t)(previous - module->symbols);
  const uint32_t index = module->gnu_hash != NULL   ? next_by_gnu_hash(module, name, hash, after)
                         : module->old_hash != NULL ? next_by_old_hash(module, name, after)
                                                    : 0;
  return index == 0 ? NULL : &module->symbols[index];
}

void* address_of(const struct module* module, const ElfW(Sym) * symbol) {
  return symbol == NULL ? NULL : (void*)(module->map->l_addr + symbol->st_value);
}

void* definition_in(const struct module* module, const char* name) {
  return address_of(module, next_definition(module, name, hash_of_name(name), NULL));
}

bool imports(const struct module* module, const char* name) {
  /* A GNU hash table leaves the imports out, and they come first. */
  const uint32_t count = module->gnu_hash != NULL   ? module->gnu_hash[1]
                         : module->old_hash != NULL ? module->old_hash[1]
                                                    : 0;
  for (uint32_t index = 1; index < count; ++index) {
    const ElfW(Sym)* symbol = &module->symbols[index];
    if (symbol->st_shndx == SHN_UNDEF && is_same_text(module->names + symbol->st_name, name)) return true;
  }
  return false;
}

bool needs(const struct module* module, const struct module* library) {
  const uintptr_t own_name = value_of_tag(library->map, DT_SONAME);
  for (const ElfW(Dyn)* entry = module->map->l_ld; entry != NULL && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag != DT_NEEDED) continue;
    const char* needed = file_name(module->names + entry->d_un.d_val);
    if (is_same_text(needed, file_name(library->map->l_name)) ||
        (own_name != 0 && is_same_text(needed, library->names + own_name)))
      return true;
  }
  return false;
}

static bool holds_an_address(const ElfW(Rela) * relocation) {
  const ElfW(Xword) type = ELF64_R_TYPE(relocation->r_info);
#if defined(__x86_64__)
  const bool is_whole_word = type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
#else
  const bool is_whole_word =
      type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_ABS64;
#endif
  return is_whole_word && relocation->r_addend == 0 && relocation->r_offset % sizeof(void*) == 0;
}

static void visit_table(const struct module* module, const ElfW(Rela) * table, size_t first, size_t bytes,
                        void (*visit)(void**, const char*)) {
  for (size_t index = first; table != NULL && index < bytes / sizeof *table; ++index) {
    if (!holds_an_address(&table[index])) continue;
    visit((void**)(module->map->l_addr + table[index].r_offset),
          module->names + module->symbols[ELF64_R_SYM(table[index].r_info)].st_name);
  }
}

void visit_slots(const struct module* module, void (*visit)(void** slot, const char* name)) {
  const struct link_map* map = module->map;
  visit_table(module, table_of(map, DT_JMPREL), 0, value_of_tag(map, DT_PLTRELSZ), visit);
  /* The first DT_RELACOUNT relocations are relative and name no symbol. */
  visit_table(module, table_of(map, DT_RELA), value_of_tag(map, DT_RELACOUNT), value_of_tag(map, DT_RELASZ),
              visit);
}

struct page {
  uintptr_t start;
  int protection;
};

static struct page open_pages[64];
static size_t open_page_count;

/* On entry `start` is an address in the page. */
static int find_protection(struct dl_phdr_info* module, size_t size, void* wanted) {
  (void)size;
  struct page* page = wanted;
  for (const ElfW(Phdr)* segment = module->dlpi_phdr; segment != module->dlpi_phdr + module->dlpi_phnum;
       ++segment) {
    if (segment->p_type != PT_LOAD ||
        page->start - (module->dlpi_addr + segment->p_vaddr) >= segment->p_memsz)
      continue;
    *page = (struct page){page->start & ~((uintptr_t)getpagesize() - 1),
                          PROT_READ | ((segment->p_flags & PF_X) != 0 ? PROT_EXEC : 0)};
    return 1;
  }
  return 0;
}

/* The ELF headers cannot tell, since tools that patch tables leave pages writable and rely on that. This
 * futex operation adds zero to the word and wakes nobody. */
static bool is_writable(const void* address) {
  uint32_t unwatched = 0;
  return syscall(SYS_futex, &unwatched, FUTEX_WAKE_OP_PRIVATE, 0, 0, (uintptr_t)address & ~(uintptr_t)3,
                 FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 1)) >= 0;
}

bool unprotect_page(const void* address) {
  const size_t size = (size_t)getpagesize();
  for (size_t index = 0; index < open_page_count; ++index) {
    if ((uintptr_t)address - open_pages[index].start < size) return true;
  }
  if (is_writable(address)) return true;
  if (open_page_count == sizeof open_pages / sizeof *open_pages) protect_pages();
  struct page page = {(uintptr_t)address, PROT_NONE};
  if (dl_iterate_phdr(find_protection, &page) == 0 ||
      mprotect((void*)page.start, size, page.protection | PROT_WRITE) != 0)
    return false;
  open_pages[open_page_count++] = page;
  return true;
}

void protect_pages(void) {
  for (; open_page_count != 0; --open_page_count) {
    const struct page page = open_pages[open_page_count - 1];
    mprotect((void*)page.start, (size_t)getpagesize(), page.protection);
  }
}

/* NOLINTEND(performance-no-int-to-ptr) */
