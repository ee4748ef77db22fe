/* Reading and changing the loader's tables. Nothing here calls dlopen or dlsym: inside a dlopen that is under
 * way, those would run constructors out of order. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* A loaded file, and its dynamic symbols. */
struct module {
  const struct link_map* map;
  ElfW(Sym) * symbols;
  const char* names;
  const uint32_t* gnu_hash;
  const uint32_t* old_hash;
  ElfW(Half) * versions;
};

/* The program, which is first in the loader's list. Null if the loader is not glibc's. */
const struct link_map* first_module(void);
const struct link_map* this_module(void);
struct module module_of(const struct link_map* map);
/* Runs `work` with the list of loaded files locked. `loads` counts all files ever loaded. */
void with_list_locked(void (*work)(unsigned long long loads));

const char* file_name(const char* path);
bool starts_with(const char* text, const char* prefix);
bool is_same_text(const char* one, const char* other);
uint32_t hash_of_name(const char* name);

/* The module's next definition of `name` after `previous`, which is null for the first. A name has one for
 * each of its versions. */
ElfW(Sym) *
    next_definition(const struct module* module, const char* name, uint32_t hash, const ElfW(Sym) * previous);
/* The address of the module's first definition of `name`, or null. */
void* definition_in(const struct module* module, const char* name);
void* address_of(const struct module* module, const ElfW(Sym) * symbol);
/* Whether the module has an undefined reference to `name`. */
bool imports(const struct module* module, const char* name);
/* Whether `library` is among those that `module` was linked with. */
bool needs(const struct module* module, const struct module* library);

/* Calls `visit` with each of the module's relocated words that holds a symbol's address, and its name. */
void visit_slots(const struct module* module, void (*visit)(void** slot, const char* name));

/* Makes the page that holds `address` writable until `protect_pages`. False if the system forbids that. */
bool unprotect_page(const void* address);
void protect_pages(void);
